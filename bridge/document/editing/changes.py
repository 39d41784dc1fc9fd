"""How a copy is to differ from its original, and the tree that this comes to."""

import re
from collections.abc import Iterable
from collections.abc import Mapping as MappingOf
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bridge.document import Mapping, Node, Scalar, Sequence
from bridge.document.editing.source_map import quoted

_NEEDS_NO_QUOTES = re.compile(r"[+-]?[A-Za-z0-9_.][A-Za-z0-9_.+-]*")


class Edit(NamedTuple):
    """An edit replaces `node.text[start:end]`."""

    node: Scalar
    start: int
    end: int
    text: str


@dataclass(frozen=True, slots=True)
class TextOf:
    """A scalar's text with its edits, and without its tag."""

    node: Scalar


# New content. A node of the original in it keeps its own changes.
Data = str | bool | tuple["Data", ...] | dict[str, "Data"] | Node | TextOf


@dataclass(kw_only=True, slots=True)
class Changes:
    """The edits of scalars, and the nodes and members to replace, drop, add or rename, in one document."""

    edits: set[Edit] = field(default_factory=set)
    replaced: dict[Node, Data] = field(default_factory=dict)  # the data may hold the node itself, to wrap it
    dropped: dict[Mapping, set[str]] = field(default_factory=dict)
    added: dict[Mapping, dict[str, Data]] = field(default_factory=dict)
    appended: dict[Sequence, Data] = field(default_factory=dict)
    renamed: dict[Mapping, dict[str, str]] = field(default_factory=dict)  # the new keys, by the old ones

    def add(self, mapping: Mapping, path: tuple[str, ...], data: Data) -> None:
        """Add a member, inside new mappings for all but the last key of the path."""
        fields = self.added.setdefault(mapping, {})
        for key in path[:-1]:
            inner = fields.setdefault(key, {})
            assert isinstance(inner, dict)
            fields = inner
        fields[path[-1]] = data

    def redeclare(self, mapping: Mapping, fields: MappingOf[str, Data]) -> None:
        """Add members, in place of any that have the same keys."""
        if written := fields.keys() & mapping.values.keys():
            self.dropped.setdefault(mapping, set()).update(written)
        self.added.setdefault(mapping, {}).update(fields)

    def with_members(self, other: "Changes") -> "Changes":
        """These changes, with the members that the other drops and adds."""
        dropped = {node: self.dropped.get(node, set()) | keys for node, keys in other.dropped.items()}
        added = {node: self.added.get(node, {}) | fields for node, fields in other.added.items()}
        return replace(self, dropped=self.dropped | dropped, added=self.added | added)

    def kept(self, mapping: Mapping) -> dict[str, Node]:
        """The members of the original that the copy has too, under their keys there."""
        dropped, renamed = self.dropped.get(mapping, ()), self.renamed.get(mapping, {})
        return {renamed.get(key, key): value for key, value in mapping.values.items() if key not in dropped}

    def edits_by_node(self) -> dict[Scalar, list[Edit]]:
        by_node: dict[Scalar, list[Edit]] = {}
        for edit in self.edits:
            by_node.setdefault(edit.node, []).append(edit)
        return by_node

    def tree_of(self, data: Data, at: Node) -> Node:
        """The data as the copy should hold it. New nodes take the position of `at`."""
        return self._tree(data, at, wrapping=at)

    def _tree(self, data: Data, at: Node, wrapping: Node | None) -> Node:
        start, end, line, column = at.start, at.end, at.line, at.column
        if isinstance(data, TextOf):
            data = self._text(data.node)
        if isinstance(data, bool):
            return Scalar(text=str(data).lower(), start=start, end=end, line=line, column=column)
        if isinstance(data, str):
            return Scalar(text=data, style='"', start=start, end=end, line=line, column=column)
        if isinstance(data, tuple):
            items = [self._tree(item, at, wrapping) for item in data]
            return Sequence(items=items, start=start, end=end, line=line, column=column)
        if isinstance(data, dict):
            values = {key: self._tree(value, at, wrapping) for key, value in data.items()}
            return Mapping(values=values, start=start, end=end, line=line, column=column)
        if data in self.replaced and data is not wrapping:
            return self.tree_of(self.replaced[data], data)
        if isinstance(data, Scalar):
            text = self._text(data)
            return data if text == data.text else replace(data, text=text, style='"')
        if isinstance(data, Sequence):
            more = [self.appended[data]] if data in self.appended else []
            return replace(data, items=[self._tree(item, data, None) for item in (*data.items, *more)])
        members = {**self.kept(data), **self.added.get(data, {})}
        return replace(data, values={key: self._tree(value, data, None) for key, value in members.items()})

    def _text(self, node: Scalar) -> str:
        return edited(node.text, (edit for edit in self.edits if edit.node is node))


def edited(text: str, edits: Iterable[Edit]) -> str:
    for _, start, end, new in sorted(edits, key=lambda edit: edit.start, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def flow_text(node: Node) -> str:
    """The node on one line. That is JSON, unless the node comes from YAML."""
    tag = "" if node.tag is None else f"{node.tag} " if node.tag.startswith("!") else f"!<{node.tag}> "
    if isinstance(node, Scalar):
        # A number or a boolean stays one.
        is_bare = not node.style and _NEEDS_NO_QUOTES.fullmatch(node.text)
        return tag + (node.text if is_bare else quoted(node.text))
    if isinstance(node, Sequence):
        return f"{tag}[{', '.join(map(flow_text, node.items))}]"
    return f"{tag}{{{', '.join(f'{quoted(key)}: {flow_text(value)}' for key, value in node.values.items())}}}"
