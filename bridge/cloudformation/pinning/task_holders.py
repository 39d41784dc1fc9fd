"""What holds on to the revision of an ECS task definition, so that CloudFormation cannot deploy a new one."""

from collections.abc import Iterator

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.parsing.intrinsics import call_of, long_call_of, sub_parts
from bridge.cloudformation.parsing.resources import WrittenResource, written_resources
from bridge.cloudformation.parsing.template import text_of
from bridge.cloudformation.pinning.nested_stacks import NestedStackScope
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.document import Node
from bridge.document.nodes import children_of, members, scalars

CODE_DEPLOY, EXTERNAL = "CODE_DEPLOY", "EXTERNAL"


def controller_of(scope: StackScope, task: WrittenResource) -> str | None:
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
