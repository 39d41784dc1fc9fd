"""What the containers of an ECS task read when they start: each ValueFrom of `Secrets` and `SecretOptions`."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.conditions import Conditions
from bridge.cloudformation.evaluation.evaluator import Variables
from bridge.cloudformation.evaluation.text import Text, UnknownKind
from bridge.cloudformation.parsing.intrinsics import MARK, call_of
from bridge.cloudformation.parsing.resources import WrittenResource
from bridge.cloudformation.pinning.stack_scope import StackScope, shown_as
from bridge.cloudformation.references.skip_reasons import Skip, SkipReason
from bridge.document import Node
from bridge.document.nodes import children_of, members
from bridge.manifest.scope import entry_of
from bridge.manifest.specs import SsmSpec
from bridge.model.address import SECRET, SSM, Address, bare_parameter_name
from bridge.model.problems import Position, Problem
from bridge.resolve import Unresolved, Value, Values, Waiting

_ARN_PARTS = 7


class Source(NamedTuple):
    """What a ValueFrom names."""

    kind: str
    name: str
    stage: str | None


def containers_of(task: WrittenResource, conditions: Conditions, variables: Variables) -> Iterator[Node]:
    """The containers that a deploy may have. One that a function gives is that function."""
    return _items(task.get("ContainerDefinitions"), conditions, variables)


def value_froms(container: Node, conditions: Conditions, variables: Variables) -> Iterator[Node | Skip]:
    """Each ValueFrom that a deploy may have, and a Skip if some cannot be listed."""
    fields = members(container)
    logs = conditions.branches(fields.get("LogConfiguration"), variables)
    lists = (fields.get("Secrets"), *(members(side).get("SecretOptions") for side in logs))
    for item in [container, *(item for listed in lists for item in _items(listed, conditions, variables))]:
        if call_of(item):
            yield Skip(SkipReason.NOT_WRITTEN_OUT)
        else:
            yield from conditions.branches(members(item).get("ValueFrom"), variables)


def source_in(text: Text) -> Source | None:
    """None for a ValueFrom that is empty, or that has a version of its own."""
    parts = (written := texts.flat(text)).split(":")
    if parts[0] != "arn" or parts[2:3] != ["secretsmanager"]:
        return Source(SSM, written, None) if written else None
    _, stage, version, *_ = (*parts[_ARN_PARTS:], "", "", "")
    return None if version else Source(SECRET, ":".join(parts[:_ARN_PARTS]), stage or None)


def is_unpinned(scope: StackScope, text: Text, source: Source) -> bool:
    kind, name, _ = source
    short = name.split(":", _ARN_PARTS - 1)[-1] if kind == SECRET else f"/{bare_parameter_name(name)}"
    return any(map(scope.build.is_unpinned, (name, short, texts.readable(text))))


def read_value_from(scope: StackScope, node: Node, variables: Variables) -> Value | None:
    """The value that a ValueFrom names, with its version; None if it is skipped, or needs no stamp."""
    values, text, at = scope.build.values, _name(scope, node, variables), scope.template.document.at(node)
    if texts.is_deferred(text):
        raise Unresolved
    if (source := source_in(text)) is None:
        return None
    if skip := _skip(scope, text, source):
        scope.report_skip(at, f"ValueFrom {texts.readable(text)}", skip)
        return None
    scope.build.needs |= texts.dependencies_of(text)
    with scope.naming(texts.dependencies_of(text)):
        if source.kind == SECRET:
            return shown_as(values.for_stamp(values.any_secret(source.name, stage=source.stage, at=at)), text)
        return shown_as(_parameter(scope, _parameter_name(source.name, values), text, at), text)


def _items(node: Node | None, conditions: Conditions, variables: Variables) -> Iterator[Node]:
    for side in conditions.branches(node, variables):
        items = (item for child in children_of(side) for item in conditions.branches(child, variables))
        yield from [side] if call_of(side) else items


def _name(scope: StackScope, node: Node, variables: Variables) -> Text:
    text = texts.pieces_in(scope.evaluate_apart(node, variables, fetching=False))
    # A fetch could put a NoEcho value in the lock, as part of an export's name.
    is_private = not scope.build.private.isdisjoint(texts.dependencies_of(text))
    return text if is_private else texts.pieces_in(scope.evaluate_apart(node, variables))


def _skip(scope: StackScope, text: Text, source: Source) -> Skip | None:
    build, needs = scope.build, texts.dependencies_of(text)
    if is_unpinned(scope, text, source):
        return Skip(SkipReason.UNPINNED)
    if not build.private.isdisjoint(needs):
        return Skip(SkipReason.PRIVATE_NAME)
    if unknown := next((piece.unknown for piece in text if piece.unknown), None):
        if unknown.kind is UnknownKind.RESOURCE:
            return Skip(SkipReason.CREATED_BY_STACK, unknown.name)
        return Skip(SkipReason.DEPLOY_TIME_NAME, str(unknown))
    if MARK.search(source.name):
        return Skip(SkipReason.DEPLOY_TIME_NAME, "another reference")
    if ambiguous := texts.ambiguous_in(needs):
        return Skip(SkipReason.BARE_SCALAR, ambiguous[0].shown)
    return build.skip_if_made(source.kind, source.name)


def _parameter(scope: StackScope, name: str, text: Text, at: Position) -> Value:
    """The task's role may read a parameter that ours cannot. One of another account may then seem not to exist."""
    values, address = scope.build.values, Address(SSM, name)
    try:
        return values.parameter(name, at=at)
    except Waiting:
        raise
    except Unresolved:
        is_unread = not values.stops_at_gaps and values.peek(address) is None
        if is_unread and (name.startswith("arn:") or values.is_denied(address)):
            entry, shown = entry_of(scope.build.stack.key), texts.readable(text)
            listed = json.dumps([*values.scope.manifest.stacks[entry].spec.unpinned, shown], ensure_ascii=False)
            fix = f"to leave it out of the stamp, give stack {entry} `unpinned: {listed}`"
            problem = Problem(at=at, message=f"a task's stamp needs the version of {shown}", fix=fix)
            values.usage.problems[problem] = address if address in values.usage.problems.values() else None
        raise


def _parameter_name(written: str, values: Values) -> str:
    """A parameter of the target's own account and region goes by its name, as its key spells it if it has one."""
    if not written.startswith("arn:") or written.split(":")[3:5] != [values.target.region, values.account()]:
        return written
    bare, addresses = bare_parameter_name(written), values.scope.addresses()
    keyed = (addresses[key.name].name for key in values.scope.of_kind(SsmSpec) if key.name in addresses)
    return next((name for name in keyed if name.lstrip("/") == bare), f"/{bare}" if "/" in bare else bare)
