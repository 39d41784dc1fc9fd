"""Which ECS task definitions may get a new revision: the manifest, a controller or an export can hold the old one."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from bridge.cloudformation.built_stack import UnaskedTask
from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.parsing.intrinsics import call_of, long_call_of, sub_parts
from bridge.cloudformation.parsing.resources import WrittenResource, written_resources
from bridge.cloudformation.parsing.template import text_of
from bridge.cloudformation.pinning.nested_stacks import NestedStackScope
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.document import Node
from bridge.document.nodes import children_of, members, scalars
from bridge.model.address import Address

CODE_DEPLOY, EXTERNAL = "CODE_DEPLOY", "EXTERNAL"


def is_chosen(scope: StackScope, task: WrittenResource) -> bool:
    """Whether `restart` and `stamp` let the task get a stamp, or a pin of a secret that the manifest does not name."""
    stack = scope.build.stack
    return stack.stamp if stack.restart is None else any(fnmatchcase(task.name, glob) for glob in stack.restart)


def why_held(scope: StackScope, task: WrittenResource) -> str | None:
    if task.name in (scope.build.stack.restart or ()):
        return None  # only the user knows that nothing imports an export, or that a pipeline deploys the revision
    by_name = f"to stamp it all the same, list {task.name} under `restart`"
    if scope.build.stack.restart is None:  # its name alone would take the stamps out of the other tasks
        by_name = f'to stamp it all the same, give the stack `restart: ["*", {task.name}]`'
    if controller := _controller_of(scope, task):
        return f"its service's controller is {controller}; {by_name}"
    if output := export_of(scope, task):
        return f"a new revision would change the export of {output}, which fails while it is imported; {by_name}"
    return None


def note_unasked(scope: StackScope, task: WrittenResource, *, gets_stamp: bool, pin: Address | None = None) -> None:
    paths = (sharer.path for sharer in scope.build.scopes if sharer.copy is scope.copy)
    scope.report.unasked_tasks += (UnaskedTask(path, task.name, task.at, gets_stamp, pin) for path in paths)


def _controller_of(scope: StackScope, task: WrittenResource) -> str | None:
    """The controller, other than ECS's own, of a service that may run the task, in any template of the stack."""
    for other in scope.build.scopes:
        for user in other.template.derived(written_resources).values():
            if user.type in ("AWS::ECS::Service", "AWS::ECS::TaskSet") and (controller := _controller(other, user)):
                node = user.get("TaskDefinition")
                # The CDK gives such a service the task's family.
                is_named = _texts(other, node) & _texts(scope, task.get("Family"))
                if is_named or (scope, task.name) in _resources_in(other, node):
                    return controller
    return None


def export_of(scope: StackScope, task: WrittenResource) -> str | None:
    """The output that exports the task's ARN, in any template of the stack."""
    for other in scope.build.scopes:
        for name, output in other.template.section("Outputs").items():
            fields = members(output)
            is_exported = "Export" in fields and other.known_conditions.allows(text_of(fields.get("Condition")))
            if is_exported and (scope, task.name) in _resources_in(other, fields.get("Value")):
                return name
    return None


def _controller(scope: StackScope, user: WrittenResource) -> str | None:
    if not scope.known_conditions.allows(user.condition):
        return None
    if user.type == "AWS::ECS::TaskSet":
        return EXTERNAL
    sides = scope.known_conditions.branches(user.get("DeploymentController"))
    types = {text for side in sides for text in _texts(scope, members(side).get("Type"))}
    return min(types & {CODE_DEPLOY, EXTERNAL}, default=None)


def _texts(scope: StackScope, node: Node | None) -> set[str]:
    sides = scope.known_conditions.branches(node)
    return {texts.symbolic(texts.pieces_in(scope.evaluate_apart(side, {}, fetching=False))) for side in sides}


def _resources_in(scope: StackScope, node: Node | None) -> set[tuple[StackScope, str]]:
    """The resources that a value names, also through the parameters and outputs of nested stacks."""
    found: set[tuple[StackScope, str]] = set()
    waiting = [(scope, node)]
    for where, value in waiting:
        for name, _, attribute in (written.partition(".") for written in _names(where, value)):
            further: tuple[StackScope, Node | None] | None = None
            if child := where.children.get(name):
                output = child.template.section("Outputs").get(attribute.removeprefix("Outputs."))
                further = child, members(output).get("Value")
            elif isinstance(where, NestedStackScope) and name in where.template.parameters:
                further = where.parent, where.passed_by_parent(name)
            found.add((where, name))
            if further and further not in waiting:
                waiting.append(further)
    return found


def _names(scope: StackScope, node: Node | None) -> Iterator[str]:
    for side in scope.known_conditions.branches(node):
        for call in filter(None, (call_of(side), long_call_of(side))):
            written = [scalar.text for scalar in scalars(call.argument)]
            if call.name in ("Ref", "GetAtt"):
                yield ".".join(written)
            elif call.name == "Sub" and written:
                yield from (name for _, name, is_variable in sub_parts(written[0]) if is_variable)
        for child in children_of(side):
            yield from _names(scope, child)
