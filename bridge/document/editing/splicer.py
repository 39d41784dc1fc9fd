"""Make a copy of a YAML or JSON file that differs only where it is told to, and verify it by parsing the copy."""

import codecs
import re
from collections import Counter
from collections.abc import Container, Iterable
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple, TypeGuard

from bridge.document import Document, Mapping, Node, Scalar, Sequence, parse_document
from bridge.document.editing.changes import Changes, Data, Edit, edited, flow_text
from bridge.document.editing.source_map import SourceMap, quoted
from bridge.document.nodes import children_of, walk
from bridge.model.problems import BridgeError, Position, error

_NEEDS_NO_ESCAPE = re.compile(r"[A-Za-z0-9_./:<>-]+")
_ANCHOR = re.compile(r"&([^\s,\[\]{}]+)")
_DASH = re.compile(r"(?m)^( *)-(?:\s|\Z)")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_NO_CHANGES = Changes()


class _Splice(NamedTuple):
    start: int
    end: int
    text: str
    manner: Literal["all", "part", "drop", "add"]  # this and the position decide whether the copy parses as meant


class Splicer:
    """Renders one document with changes. It verifies each pattern of changes once, so keep it for later copies."""

    def __init__(self, document: Document, source_map: SourceMap | None = None) -> None:
        self._document, self._text = document, document.text
        self._map = source_map or SourceMap(document)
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
        return all(self.counts[inner] == 1 for inner in walk(node))

    def can_add_to(self, node: Node | None) -> TypeGuard[Mapping]:
        """Whether it is a mapping that no alias shares."""
        if not isinstance(node, Mapping) or self.counts[node] > 1:
            return False
        # `<<` takes a mapping's members and leaves no trace of the mapping itself.
        if (anchor := _ANCHOR.match(self._text, node.start)) and f"*{anchor[1]}" in self._text:
            return False
        return not node.values or first_own_key(node) is not None

    def can_rename(self, node: Node | None, name: str) -> TypeGuard[Mapping]:
        """Whether the key is written in this mapping alone, with no anchor."""
        if not (isinstance(node, Mapping) and name in node.values and self.can_add_to(node)):
            return False
        key = node.keys[name]
        return node.start <= key.start < node.end and self._text[key.start] not in "&*"

    def render(self, changes: Changes) -> bytes:
        """The changed file. BridgeError means that it would not parse as intended."""
        by_node = changes.edits_by_node()
        # What a replaced node holds is written with it, or is gone.
        whole = {inner for node in changes.replaced for inner in walk(node)}
        inside = {inner for node in changes.replaced for child in children_of(node) for inner in walk(child)}
        dropped = (node.values[key] for node, keys in changes.dropped.items() for key in keys)
        gone = whole | {inner for node in dropped for inner in walk(node) if self.counts[inner] == 1}
        splices = [
            splice for node, edits in by_node.items() if node not in gone for splice in self._scalar(node, edits)
        ]
        splices += (
            _Splice(node.start, self._end(node), flow_text(changes.tree_of(data, node)), "all")
            for node, data in changes.replaced.items()
            if node not in inside
        )
        splices += (splice for node, keys in changes.dropped.items() for splice in self._drop(node, keys))
        splices += (self._add(node, changes) for node in changes.added if node not in whole)
        splices += (self._append(node, data, changes) for node, data in changes.appended.items())
        for node, names in changes.renamed.items():
            if node not in whole:
                splices += (self._rename(node.keys[old], new) for old, new in names.items())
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

    def _stays_text(self, plain: str) -> bool:
        """Whether no reader takes this for a number or a boolean when it has no quotes."""
        return "/" in plain or "{" in plain

    def _refusal(self, at: Position) -> BridgeError:
        message = "this cannot be changed without changing what the rest of the file means"
        return error(message, at=at, fix="write it as one double-quoted line with no anchor")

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
            fits = bool(_NEEDS_NO_ESCAPE.fullmatch(text) and self._stays_text(whole))
            fits = fits and (start > 0 or text[0] not in ":<>-") and (text[-1] != ":" or node.text[end:][:1] == "}")
        return _Splice(first[0], last[1], text, "part") if fits else None

    def _rename(self, key: Scalar, name: str) -> _Splice:
        is_plain = not key.style and _NEEDS_NO_ESCAPE.fullmatch(name) and self._stays_text(name)
        return _Splice(*self._map.content(key), name if is_plain else quoted(name), "all")

    def _end(self, node: Node) -> int:
        """Where the node's own text ends. A block collection's end mark lies after the comments that follow it."""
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

    def _add(self, node: Mapping, changes: Changes) -> _Splice:
        written = {name: flow_text(changes.tree_of(data, node)) for name, data in changes.added[node].items()}
        key = first_own_key(node, but=changes.dropped.get(node, ()))
        if key is None:
            assert node.flow and not node.values
            text = ", ".join(f"{quoted(name)}: {value}" for name, value in written.items())
            return _Splice(node.end - 1, node.end - 1, text, "add")
        # A quoted first key would make a YAML file look like JSON.
        has_quotes = node.flow and (key.style or node is not self._document.root)
        after = ", " if node.flow else self._line_end + " " * (key.column - 1)
        text = "".join(f"{quoted(name) if has_quotes else name}: {value}{after}" for name, value in written.items())
        return _Splice(key.start, key.start, text, "add")

    def _append(self, node: Sequence, data: Data, changes: Changes) -> _Splice:
        text = flow_text(changes.tree_of(data, node))
        if node.flow:
            at = self._end(node.items[-1]) if node.items else node.end - 1
            return _Splice(at, at, f", {text}" if node.items else text, "add")
        dash = _DASH.search(self._text, self._text.rfind("\n", 0, node.start) + 1)
        rest = _REST_OF_LINE.match(self._text, self._end(node))
        assert dash and rest
        return _Splice(rest.end(), rest.end(), f"{self._line_end}{dash[1]}- {text}", "add")

    @cached_property
    def _line_end(self) -> str:
        return next((end for end in ("\r\n", "\n", "\r") if end in self._text), "\n")

    def _verify(self, copy: str, changes: Changes, texts: dict[Scalar, str]) -> None:
        try:
            wrong = _difference(self._document.root, parse_document(copy, self._document.path).root, changes, texts)
        except BridgeError:
            parents: list[Node] = [*changes.dropped, *changes.added, *changes.appended, *changes.renamed]
            wrong = next(iter([*texts, *changes.replaced, *parents]))
        if wrong is not None:
            raise self._refusal(self._document.at(wrong))


def first_own_key(node: Mapping, *, but: Container[str] = ()) -> Scalar | None:
    """The first key written in the mapping itself, and not brought in by `<<`."""
    return next((key for key in node.keys.values() if node.start <= key.start < node.end and key.text not in but), None)


def _difference(old: Node, new: Node, changes: Changes, texts: dict[Scalar, str]) -> Node | None:
    """The first node of the original that the copy does not render as intended."""
    if old in changes.replaced:
        return _difference(changes.tree_of(changes.replaced[old], old), new, _NO_CHANGES, {}) and old
    pairs: Iterable[tuple[Node, Node]]
    if old.tag != new.tag:
        return old
    if isinstance(old, Scalar):
        return None if isinstance(new, Scalar) and new.text == texts.get(old, old.text) else old
    if isinstance(old, Sequence):
        items = [*old.items, changes.tree_of(changes.appended[old], old)] if old in changes.appended else old.items
        if not isinstance(new, Sequence) or len(items) != len(new.items):
            return old
        pairs = zip(items, new.items, strict=True)
    else:
        kept = changes.kept(old)
        kept |= {name: changes.tree_of(value, old) for name, value in changes.added.get(old, {}).items()}
        if not isinstance(new, Mapping) or kept.keys() != new.values.keys():
            return old
        pairs = ((value, new.values[key]) for key, value in kept.items())
    return next((wrong for pair in pairs if (wrong := _difference(*pair, changes, texts))), None)
