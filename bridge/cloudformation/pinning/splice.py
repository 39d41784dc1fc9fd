"""Make a copy of a template that differs only where it is told to, and verify it by parsing the copy."""

import codecs
import re
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from bridge.cloudformation.parsing.source_map import SourceMap, quoted
from bridge.cloudformation.parsing.template import Template
from bridge.document import Mapping, Node, Scalar, Sequence, parse_document
from bridge.document.nodes import children_of, walk
from bridge.model.problems import BridgeError, error

_NEEDS_NO_ESCAPE = re.compile(r"[A-Za-z0-9_./:<>-]+")
_STAYS_TEXT = re.compile(r"[/{]|\A(?:String|CommaDelimitedList|(?:List<|AWS::).*)\Z")  # never a number or a boolean

Fields = dict[str, str | tuple[str, ...]]


class Edit(NamedTuple):
    """Replace `node.text[start:end]`."""

    node: Scalar
    start: int
    end: int
    text: str


class _Splice(NamedTuple):
    start: int
    end: int
    text: str
    manner: Literal["all", "part", "drop", "add"]  # this and the position decide whether the copy parses as meant


@dataclass(kw_only=True, slots=True)
class Changes:
    edits: set[Edit] = field(default_factory=set)
    replaced: dict[Node, str] = field(default_factory=dict)  # an expression, by the text that it comes to
    dropped: dict[Mapping, set[str]] = field(default_factory=dict)
    added: dict[Mapping, Fields] = field(default_factory=dict)


class Splicer:
    """Use through `template.derived`."""

    def __init__(self, template: Template) -> None:
        self._document = template.document
        self._text = template.document.text
        self._map = template.derived(SourceMap)
        self._verified: set[tuple[tuple[int, int, str], ...]] = {()}

    @cached_property
    def counts(self) -> Counter[Node]:
        """How often each node appears once aliases are written out."""
        nodes = [self._document.root]
        for node in nodes:
            nodes += children_of(node)
        return Counter(nodes)

    def stands_alone(self, node: Node) -> bool:
        """Whether nothing in it is an alias or has one, so that it can be cut out."""
        return all(self.counts[each] == 1 for each in walk(node))

    def render(self, changes: Changes) -> bytes:
        by_node: dict[Scalar, list[Edit]] = {}
        for edit in changes.edits:
            by_node.setdefault(edit.node, []).append(edit)
        splices = [splice for node, edits in by_node.items() for splice in self._scalar(node, edits)]
        splices += (
            _Splice(node.start, self._end(node), quoted(text), "all") for node, text in changes.replaced.items()
        )
        splices += (splice for node, keys in changes.dropped.items() for splice in self._drop(node, keys))
        splices += (self._add(node, fields, changes.dropped.get(node, ())) for node, fields in changes.added.items())
        splices.sort()
        parts: list[str] = []
        at = 0
        for start, end, text, _ in splices:
            parts += (self._text[at:start], text)
            at = end
        copy = "".join(parts) + self._text[at:]
        shape = tuple((start, end, manner) for start, end, _, manner in splices)
        if shape not in self._verified:
            self._verify(copy, changes, {node: edited(node.text, edits) for node, edits in by_node.items()})
            self._verified.add(shape)
        return (codecs.BOM_UTF8 if self._document.bom else b"") + copy.encode()

    def _scalar(self, node: Scalar, edits: list[Edit]) -> list[_Splice]:
        splices = [splice for edit in edits if (splice := self._in_place(edit))]
        if len(splices) == len(edits):
            return splices
        return [_Splice(*self._map.content(node), quoted(edited(node.text, edits)), "all")]

    def _in_place(self, edit: Edit) -> _Splice | None:
        node, start, end, text = edit
        first = self._map.span(node, start)
        last = self._map.span(node, end - 1) if end > start else first and (first[0], first[0])
        if first is None or last is None or not text or text != text.strip():
            return None
        if node.style == '"':
            return _Splice(first[0], last[1], quoted(text)[1:-1], "part")
        if node.style:
            fits = text.isprintable()
            text = text.replace("'", "''") if node.style == "'" else text
        else:
            whole = edited(node.text, [edit])
            fits = bool(_NEEDS_NO_ESCAPE.fullmatch(text) and _STAYS_TEXT.search(whole))
            fits = fits and (start > 0 or text[0] not in ":<>-") and (text[-1] != ":" or node.text[end:][:1] == "}")
        return _Splice(first[0], last[1], text, "part") if fits else None

    def _end(self, node: Node) -> int:
        """A block collection's own end mark lies after the comments that follow it."""
        if isinstance(node, Scalar):
            return self._map.content(node)[1]
        return node.end if node.flow else max(map(self._end, children_of(node)))

    def _drop(self, node: Mapping, keys: set[str]) -> list[_Splice]:
        order = sorted(node.keys.values(), key=lambda key: key.start)
        if not node.flow:
            return [self._drop_lines(key) for key in order if key.text in keys]
        kept = max(index for index, key in enumerate(order) if key.text not in keys)
        pairs = pairwise(order[: kept + 1])
        splices = [_Splice(key.start, after.start, "", "drop") for key, after in pairs if key.text in keys]
        if kept + 1 < len(order):
            comma = self._text.index(",", self._end(node.values[order[kept].text]))
            splices.append(_Splice(comma, len(self._text[: node.end - 1].rstrip()), "", "drop"))
        return splices

    def _drop_lines(self, key: Scalar) -> _Splice:
        indent = key.column - 1
        rest, blank = r"[^\r\n]*(?:\r\n|\r|\n|\Z)", r"[ \t]*(?:#[^\r\n]*)?(?:\r\n|\r(?!\n)|\n)"
        # The key's line, then each one that is indented further or is an item of its list.
        lines = re.compile(rf"{rest}(?:(?:{blank})* {{{indent}}}(?: +\S|-\s){rest})*")
        match = lines.match(self._text, key.start)
        assert match is not None
        return _Splice(key.start - indent, match.end(), "", "drop")

    def _add(self, node: Mapping, fields: Fields, dropped: Container[str]) -> _Splice:
        key = first_own_key(node, but=dropped)
        assert key is not None
        written = {
            name: quoted(value) if isinstance(value, str) else f"[{', '.join(map(quoted, value))}]"
            for name, value in fields.items()
        }
        if node.flow:
            text = "".join(f"{quoted(name)}: {value}, " for name, value in written.items())
        else:
            line_end = next(end for end in ("\r\n", "\n", "\r", "") if end in self._text) or "\n"
            text = "".join(f"{name}: {value}{line_end}{' ' * (key.column - 1)}" for name, value in written.items())
        return _Splice(key.start, key.start, text, "add")

    def _verify(self, copy: str, changes: Changes, texts: dict[Scalar, str]) -> None:
        try:
            wrong = _difference(self._document.root, parse_document(copy, self._document.path).root, changes, texts)
        except BridgeError:
            wrong = next(iter([*texts, *changes.replaced, *changes.dropped, *changes.added]))
        if wrong is not None:
            raise error(
                "this cannot be changed in the copy without changing what the template means",
                at=self._document.at(wrong),
                fix="write it as one double-quoted line with no anchor, or list its name under the stack's `unpinned`",
            )


def edited(text: str, edits: Iterable[Edit]) -> str:
    for _, start, end, new in sorted(edits, key=lambda edit: edit.start, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def first_own_key(node: Mapping, *, but: Container[str] = ()) -> Scalar | None:
    """The first key written in the mapping itself, and not brought in by `<<`."""
    return next((key for key in node.keys.values() if node.start <= key.start < node.end and key.text not in but), None)


def _difference(old: Node, new: Node, changes: Changes, texts: dict[Scalar, str]) -> Node | None:
    """The first node of the original that the copy does not render as intended."""
    if old in changes.replaced:
        return None if isinstance(new, Scalar) and (new.tag, new.text) == (None, changes.replaced[old]) else old
    pairs: Iterable[tuple[Node, Node]]
    if old.tag != new.tag:
        return old
    if isinstance(old, Scalar):
        return None if isinstance(new, Scalar) and new.text == texts.get(old, old.text) else old
    if isinstance(old, Sequence):
        if not isinstance(new, Sequence) or len(old.items) != len(new.items):
            return old
        pairs = zip(old.items, new.items, strict=True)
    else:
        kept = {key: value for key, value in old.values.items() if key not in changes.dropped.get(old, ())}
        kept |= {name: _node_of(value, old) for name, value in changes.added.get(old, {}).items()}
        if not isinstance(new, Mapping) or kept.keys() != new.values.keys():
            return old
        pairs = ((value, new.values[key]) for key, value in kept.items())
    return next((wrong for pair in pairs if (wrong := _difference(*pair, changes, texts))), None)


def _node_of(value: str | tuple[str, ...], at: Node) -> Node:
    if isinstance(value, str):
        return Scalar(text=value, start=at.start, end=at.end, line=at.line, column=at.column)
    items = [_node_of(item, at) for item in value]
    return Sequence(items=items, start=at.start, end=at.end, line=at.line, column=at.column)
