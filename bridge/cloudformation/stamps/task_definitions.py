"""Lock what the containers under `restart` read when they start, and stamp them so that a move makes a revision."""

from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from bridge.cloudformation.built_stack import StartupValue
from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.evaluator import Variables
from bridge.cloudformation.evaluation.text import Text, UnknownKind
from bridge.cloudformation.parsing.intrinsics import MARK, call_of
from bridge.cloudformation.parsing.resources import WrittenResource, task_definitions
from bridge.cloudformation.parsing.template import text_of
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope, TemplateCopy, shown_as
from bridge.cloudformation.references.skip_reasons import Skip, SkipReason
from bridge.cloudformation.references.uses import rounds_of
from bridge.cloudformation.stamps.stamp import VARIABLE, as_item, as_member, input_of, names_of, stamp_of
from bridge.document import Node
from bridge.document.nodes import children_of, members, walk
from bridge.manifest.specs import SsmSpec
from bridge.model.address import SECRET, SSM, bare_parameter_name
from bridge.model.problems import Position, Problem
from bridge.resolve import Unresolved, Value, Values

_LABEL = "parambridge.stamp"
_ARN_PARTS = 7

_Read = tuple[StackScope, WrittenResource, Value, Position]


def stamp_task_definitions(build: StackBuild) -> None:
    # The rounds of a loop, and nested stacks that share a copy, share its stamps too.
    reads: dict[tuple[TemplateCopy, Node], list[_Read]] = {}
    for scope in build.scopes if build.stack.restart else ():
        for task in task_definitions(scope.template):
            if any(fnmatchcase(task.name, glob) for glob in build.stack.restart):
                with suppress(Unresolved), scope.reading(_switches(scope, task)):
                    for container, value, at in _values(scope, task):
                        reads.setdefault((scope.copy, container), []).append((scope, task, value, at))
    for (_, container), of_container in reads.items():
        _stamp(container, of_container)


def _switches(scope: StackScope, task: WrittenResource) -> texts.Dependencies:
    """What decides the conditions of the task and of its parts. It matters only while a value waits."""
    if task.condition:
        scope.conditions.get(task.condition)  # it may be the first to read such a value
    if not scope.build.values.usage.waits:
        return texts.NO_DEPENDENCIES
    calls = (call for node in walk(task.node) if (call := call_of(node)) and call.name == "If" and call.items)
    names = filter(None, (task.condition, *(text_of(call.items[0]) for call in calls)))
    return texts.NO_DEPENDENCIES.union(*(scope.conditions.get(name).needs for name in names))


def _values(scope: StackScope, task: WrittenResource) -> Iterator[tuple[Node, Value, Position]]:
    for variables in rounds_of(task.loops, scope):
        if not scope.conditions.allows(task.condition, variables):
            continue
        for container in _items(scope, task, task.get("ContainerDefinitions"), variables):
            fields = members(container)
            lists = (fields.get("Secrets"), members(fields.get("LogConfiguration")).get("SecretOptions"))
            for secret in (item for listed in lists for item in _items(scope, task, listed, variables)):
                for node in scope.conditions.branches(members(secret).get("ValueFrom"), variables):
                    at = scope.template.document.at(node)
                    with suppress(Unresolved):
                        if value := _value(scope, _name(scope, node, variables), at):
                            yield container, value, at


def _items(scope: StackScope, task: WrittenResource, node: Node | None, variables: Variables) -> Iterator[Node]:
    """The items of a list that a deploy may have."""
    for side in scope.conditions.branches(node, variables):
        items = (item for child in children_of(side) for item in scope.conditions.branches(child, variables))
        for item in [side] if call_of(side) else items:
            if call_of(item):
                what = f"the secrets of {task.name}"
                scope.report_skip(scope.template.document.at(item), what, Skip(SkipReason.NOT_WRITTEN_OUT))
            else:
                yield item


def _name(scope: StackScope, node: Node, variables: Variables) -> Text:
    text = texts.pieces_in(scope.evaluate_apart(node, variables, fetching=False))
    # A fetch could put a NoEcho value in the lock, as part of an export's name.
    is_private = not scope.build.private.isdisjoint(texts.dependencies_of(text))
    return text if is_private else texts.pieces_in(scope.evaluate_apart(node, variables))


def _value(scope: StackScope, text: Text, at: Position) -> Value | None:
    """The value that a ValueFrom names; None if it is skipped, or has a version of its own."""
    values, written = scope.build.values, texts.flat(text)
    if texts.is_deferred(text):
        raise Unresolved
    parts = written.split(":")
    is_secret = parts[0] == "arn" and parts[2:3] == ["secretsmanager"]
    name = ":".join(parts[:_ARN_PARTS]) if is_secret else written
    _, stage, version, *_ = (*parts[_ARN_PARTS:], "", "", "")
    if is_secret and version:
        return None
    if skip := _skip(scope, text, SECRET if is_secret else SSM, name):
        scope.report_skip(at, f"ValueFrom {texts.readable(text)}", skip)
        return None
    scope.build.needs |= texts.dependencies_of(text)
    if is_secret:
        return shown_as(values.secret_for_restart(name, stage=stage or None, at=at), text)
    return shown_as(values.parameter(_parameter_name(name, values), at=at), text)


def _skip(scope: StackScope, text: Text, kind: str, name: str) -> Skip | None:
    build, needs = scope.build, texts.dependencies_of(text)
    short = name.split(":", _ARN_PARTS - 1)[-1] if kind == SECRET else f"/{bare_parameter_name(name)}"
    if any(map(build.is_unpinned, (name, short, texts.readable(text)))):
        return Skip(SkipReason.UNPINNED)
    if not build.private.isdisjoint(needs):
        return Skip(SkipReason.PRIVATE_NAME)
    if unknown := next((piece.unknown for piece in text if piece.unknown), None):
        if unknown.kind is UnknownKind.RESOURCE:
            return Skip(SkipReason.CREATED_BY_STACK, unknown.name)
        return Skip(SkipReason.DEPLOY_TIME_NAME, str(unknown))
    if MARK.search(name):
        return Skip(SkipReason.DEPLOY_TIME_NAME, "another reference")
    if ambiguous := texts.ambiguous_in(needs):
        return Skip(SkipReason.BARE_SCALAR, ambiguous[0].shown)
    return build.skip_if_made(kind, name)


def _parameter_name(written: str, values: Values) -> str:
    """A parameter of the target's own account and region goes by its name, as its key spells it if it has one."""
    if not written.startswith("arn:") or written.split(":")[3:5] != [values.target.region, values.account()]:
        return written
    bare, addresses = bare_parameter_name(written), values.scope.addresses()
    keyed = (addresses[key.name].name for key in values.scope.of_kind(SsmSpec) if key.name in addresses)
    return next((name for name in keyed if name.lstrip("/") == bare), f"/{bare}" if "/" in bare else bare)


def _stamp(container: Node, reads: list[_Read]) -> None:
    scope, task, _, _ = reads[0]
    inputs = [found for _, _, value, _ in reads if (found := input_of(value))]
    stamp, names = stamp_of(inputs), names_of(inputs)
    in_variable = as_item(scope, container, "Environment", {"Name": VARIABLE, "Value": stamp})
    if (step := in_variable or as_member(scope, container, ("DockerLabels", _LABEL), stamp)) is None:
        message = f"{task.name} is under `restart`, but an alias shares this container, so the copy cannot stamp it"
        scope.report.refuse(scope.template.document.at(container), message, "write the container out")
        return
    step()
    scope.copy.is_stamped = True
    where = VARIABLE if in_variable else f"the label {_LABEL}"
    message = f"{task.name}, in {where}: a move of {names} makes a new revision"
    scope.report.stamped.append(Problem(at=scope.template.document.at(container), message=message))
    scope.report.startup_values += (
        StartupValue(at=at, address=value.address, path=reader.path, task=task.name, stamp=stamp)
        for reader, _, value, at in reads
        if value.address
    )
