"""Recognise intrinsic functions in either spelling, and see what an expression mentions without evaluating it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from bridge.cloudformation.parsing.template import Template, text_of
from bridge.document import Mapping, Node, Scalar, Sequence
from bridge.document.nodes import children_of, members

# Wider than a reference's opening, which Join or Sub may put together from parts.
MARK = re.compile(r"resolve\s*:|\{\{\s*resolve", re.IGNORECASE)
LOOP = "Fn::ForEach::"
_VARIABLE = re.compile(r"\$\{([^}]*)\}")

Location = tuple[str | int, ...]  # keys and indexes, from a template's root
Loop = tuple[str, Node]  # the variable and the collection of an Fn::ForEach


class IntrinsicCall(NamedTuple):
    """One call of an intrinsic function, such as `!Sub ...` or `{Fn::Sub: ...}`."""

    name: str  # without "Fn::"
    argument: Node
    short: bool  # written as a tag, so the argument is the tagged node itself

    @property
    def items(self) -> list[Node]:
        """The arguments, where they are written as a list."""
        node = self.argument
        return node.items if isinstance(node, Sequence) and (self.short or not is_tagged(node)) else []

    @property
    def scalar(self) -> Scalar | None:
        node = self.argument
        return node if isinstance(node, Scalar) and (self.short or not is_tagged(node)) else None


class Looped(NamedTuple):
    """A node, and the Fn::ForEach loops around it."""

    node: Node
    loops: tuple[Loop, ...] = ()


class Mentions(NamedTuple):
    """What is written in a node and below it: part of a dynamic reference, and names of parameters."""

    marked: bool  # some of a reference is written in it, or in a mapping that it reads
    parameters: frozenset[str]


def is_tagged(node: Node) -> bool:
    return node.tag is not None and node.tag.startswith("!") and node.tag != "!"


def call_of(node: Node) -> IntrinsicCall | None:
    """The function that a node calls, in either spelling."""
    if is_tagged(node):
        return IntrinsicCall((node.tag or "")[1:], node, True)
    return long_call_of(node)


def long_call_of(node: Node) -> IntrinsicCall | None:
    """The function that a mapping with one key calls, whatever tag the mapping has."""
    if isinstance(node, Mapping) and len(node.values) == 1:
        ((key, argument),) = node.values.items()
        if key == "Ref" or (key.startswith("Fn::") and not key.startswith(LOOP)):
            return IntrinsicCall(key.removeprefix("Fn::"), argument, False)
    return None


def ref_name(node: Node) -> str:
    """The name that a Ref takes; empty for any other node."""
    call = call_of(node)
    return call.scalar.text if call and call.name == "Ref" and call.scalar else ""


def loop_of(key: str, node: Node) -> tuple[Loop, Node] | None:
    """The loop and its body, if this member of a mapping is an Fn::ForEach."""
    if not (key.startswith(LOOP) and isinstance(node, Sequence) and len(node.items) == 3):
        return None
    variable, collection, body = node.items
    return (text_of(variable) or "", collection), body


def looped_members(parent: Looped) -> Iterator[tuple[str, Looped]]:
    """A mapping's members, with those of each loop's body in the loop's place."""
    for key, node in members(parent.node).items():
        if found := loop_of(key, node):
            loop, body = found
            yield from looped_members(Looped(body, (*parent.loops, loop)))
        else:
            yield key, Looped(node, parent.loops)


def node_at(root: Node, location: Location) -> Node | None:
    node: Node | None = root
    for step in location:
        if isinstance(step, str):
            node = members(node).get(step)
        else:
            node = node.items[step] if isinstance(node, Sequence) and step < len(node.items) else None
    return node


def locations(template: Template) -> dict[Node, Location]:
    """The location of each node; of an aliased one, the nearest to the root. Use through `template.derived`."""
    found: dict[Node, Location] = {template.document.root: ()}
    waiting = [template.document.root]
    for node in waiting:
        for step, child in enumerate(node.items) if isinstance(node, Sequence) else members(node).items():
            if child not in found:
                found[child] = (*found[node], step)
                waiting.append(child)
    return found


@lru_cache(maxsize=4096)
def sub_parts(text: str) -> tuple[tuple[int, str, bool], ...]:
    """The parts of a Sub string: offset, text, and whether the text is a variable's name."""
    parts, at = [], 0
    for match in _VARIABLE.finditer(text, 0, text.rfind("}") + 1):  # or each unclosed ${ would scan to the end
        if match[1].startswith("!"):
            parts.append((at, text[at : match.start(1)], False))
            at = match.start(1) + 1
        else:
            parts += [(at, text[at : match.start()], False), (match.start(), match[1].strip(), True)]
            at = match.end()
    parts.append((at, text[at:], False))
    return tuple(part for part in parts if part[1] or part[2])


_NOTHING, _ONLY_MARKED = Mentions(False, frozenset()), Mentions(True, frozenset())


class MentionIndex:
    """What each node mentions. Use through `template.derived`."""

    def __init__(self, template: Template) -> None:
        self._parameters = template.parameters
        self._seen: dict[Node, Mentions] = {}
        self._marked_maps: set[str] = set()
        self._marked_maps = {name for name, node in template.section("Mappings").items() if self.of(node).marked}

    def of(self, node: Node) -> Mentions:
        if node.tag is None and isinstance(node, Scalar):  # most nodes, and not worth remembering
            return _ONLY_MARKED if MARK.search(node.text) else _NOTHING
        if node not in self._seen:
            self._seen[node] = self._read(node)
        return self._seen[node]

    def _read(self, node: Node) -> Mentions:
        inside = [found for child in children_of(node) if (found := self.of(child)) is not _NOTHING]
        marked = (
            bool(MARK.search(node.text)) if isinstance(node, Scalar) else any(mentions.marked for mentions in inside)
        )
        names: list[str] = []
        for call in (call_of(node), long_call_of(node) if node.tag else None):
            if call is None:
                continue
            first = call.items[0] if call.items else call.scalar
            if call.name == "Ref" and call.scalar:
                names.append(call.scalar.text)
            elif call.name == "Sub" and isinstance(first, Scalar):
                names += (text for _, text, is_variable in sub_parts(first.text) if is_variable)
            elif call.name == "FindInMap" and first:
                name = text_of(first)
                marked = marked or (name in self._marked_maps if name else bool(self._marked_maps))
        own = frozenset(name for name in names if name in self._parameters)
        if not (marked or own or inside):
            return _NOTHING
        return _shared_mentions(marked, own.union(*(mentions.parameters for mentions in inside)))


@lru_cache(maxsize=4096)
def _shared_mentions(marked: bool, parameters: frozenset[str]) -> Mentions:
    """One object for all the nodes that mention the same, to save memory."""
    return Mentions(marked, parameters)


def defaults_with_references(template: Template) -> dict[str, Scalar]:
    """Each Default that holds a reference, or part of one, by its parameter's name."""
    defaults = ((name, parameter.default_node) for name, parameter in template.parameters.items())
    return {name: node for name, node in defaults if node and MARK.search(node.text)}
