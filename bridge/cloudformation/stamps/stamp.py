"""The stamp, a short digest that changes exactly when a value moves, and the places where a copy can take one."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import NamedTuple

from bridge.cloudformation.built_stack import FloatingResource, StampedResource
from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.parsing.intrinsics import call_of, ref_name
from bridge.cloudformation.parsing.resources import WrittenResource
from bridge.cloudformation.parsing.splicing import TemplateSplicer
from bridge.cloudformation.parsing.template import text_of
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.document import Node, Sequence
from bridge.document.editing.changes import Data
from bridge.document.nodes import members
from bridge.model.address import Address
from bridge.model.problems import Problem
from bridge.resolve import Value

VARIABLE = "PARAMBRIDGE_STAMP"
TURNED_OFF = "the stack has `stamp: false`"
_LISTED = 5
Step = Callable[[], None]  # puts a stamp in its place. A place with no room gives None
_LONGEST_DESCRIPTION = 256


class StampInput(NamedTuple):
    """One value that goes into a stamp."""

    name: str  # as messages give it
    state: tuple[str, ...]  # never text that may be a credential: a short digest lets anyone test guesses
    source: Address | str | None = None  # an address, or a `value:` key


def input_of(value: Value) -> StampInput | None:
    """What a stamp takes of a value: its version and time, or else its text. An unpinned secret has neither."""
    if value.address and value.version:
        # A parameter that is made again starts at 1. A secret's id is unique, and only a lock has its time.
        state = (value.version, "" if value.type == "Secret" else value.modified or "")
        # SAM publishes a version when a pin gives way to its text or comes back, and fails if nothing else changed.
        return StampInput(value.key, (*state, "text") if value.recreated else state, value.address)
    if value.secret or value.text is None:
        return None
    return StampInput(value.key, (value.text,), value.address or value.key)


def stamp_of(inputs: Iterable[StampInput]) -> str:
    """The digest. It starts with a letter, so that no tool that rewrites the template reads a number.

    >>> stamp_of([StampInput("Host", ("/app/host", "3", ""))])
    'v6bc26b0a9f32'
    """
    states = sorted(state for _, state in {(read.source, read.state) for read in inputs})
    return "v" + hashlib.sha256(json.dumps(states).encode()).hexdigest()[:12]


def names_of(inputs: Iterable[StampInput]) -> str:
    names = sorted({read.name for read in inputs})
    more = len(names) - _LISTED
    return ", ".join(names) if more < 2 else f"{', '.join(names[:_LISTED])} and {more} more"


def report_stamp(
    scope: StackScope, resource: WrittenResource, inputs: Collection[StampInput], *, holder: str, message: str
) -> None:
    """Record that the copy holds the stamp of these inputs. `generate-params` lists the message."""
    stamp, sources = stamp_of(inputs), _sources_of(inputs)
    scope.copy.is_stamped = True
    scope.report.stamped.append(Problem(at=resource.at, message=message))
    scope.report.stamped_resources += (
        StampedResource(path=sharer.path, name=resource.name, stamp=stamp, sources=sources, holder=holder)
        for sharer in scope.build.scopes
        if sharer.copy is scope.copy
    )


def report_floating(
    scope: StackScope, resource: WrittenResource, inputs: Collection[StampInput], *, holder: str, why: str
) -> None:
    """Record that no stamp carries these inputs to `holder`, such as "the stage of Api"."""
    floating = FloatingResource(
        at=resource.at,
        name=resource.name,
        sources=_sources_of(inputs),
        reason=f"{holder} may keep the old value when {names_of(inputs)} moves: {why}",
        is_intended=not scope.build.stack.stamp,
    )
    scope.report.floating_resources.append(floating)


def _sources_of(inputs: Iterable[StampInput]) -> frozenset[Address | str]:
    return frozenset(read.source for read in inputs if read.source)


def as_member(scope: StackScope, top: Node | None, path: tuple[str, ...], data: Data) -> Step | None:
    """Set the value at a path of keys, and make the mappings that it lacks."""
    changes, node = scope.copy.changes, _taken(scope, top)
    if node and not path:
        return partial(changes.replaced.__setitem__, node, data) if scope.can_replace(node) else None
    if not scope.template.derived(TemplateSplicer).can_add_to(node):
        return None
    if path[0] in node.values:
        return as_member(scope, node.values[path[0]], path[1:], data)
    return partial(changes.add, node, path, data)


def as_item(scope: StackScope, parent: Node, key: str, item: Data) -> Step | None:
    """Add an item to the list under a key."""
    if key not in members(parent):
        return as_member(scope, parent, (key,), (item,))
    node = _taken(scope, members(parent)[key])
    if not isinstance(node, Sequence) or call_of(node) or not scope.can_replace(node):
        return None
    return partial(scope.copy.changes.appended.__setitem__, node, item)


def in_description(scope: StackScope, resource: WrittenResource, stamp: str) -> Step | None:
    """Add the stamp to the end of the Description."""
    node, mark = _taken(scope, resource.get("Description")), f"(parambridge {stamp})"
    if node is None and resource.get("Description"):
        return None  # an undecided Fn::If may give AWS::NoValue, which Fn::Join refuses
    if node is None or ref_name(node) == "AWS::NoValue":
        return as_member(scope, resource.own, ("Description",), mark)
    text = text_of(node) or texts.exact(scope.evaluate_apart(node, {}, fetching=False)) or ""
    if len(f"{text} {mark}") > _LONGEST_DESCRIPTION:
        return None
    described: Data = {"Fn::Join": (" ", (scope.copy.changes.replaced.get(node, node), mark))}
    if "Description" in members(resource.own):
        return as_member(scope, node, (), described)
    return as_member(scope, resource.own, ("Description",), described)


def _taken(scope: StackScope, node: Node | None) -> Node | None:
    """The side of an Fn::If that this target takes; None if that is not known."""
    node = scope.known_conditions.branch(node)
    return None if scope.known_conditions.sides(node) else node
