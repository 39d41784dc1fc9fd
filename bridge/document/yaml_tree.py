"""Build nodes from libyaml's events. Its own composer recurses in C, and deep input would crash it."""

import re
from dataclasses import replace
from pathlib import Path

import yaml

from bridge.document.nodes import MAX_DEPTH, MAX_NODES, MAX_TEXT, Duplicate, Mapping, Node, Scalar, Sequence, too_deep
from bridge.model.problems import BridgeError, Position, Problem, error

NOT_YAML = "not valid YAML"
_UNQUOTED_VARIABLE_IN_FLOW = re.compile(r"""[{\[][^"']*\$\{""")


class YamlSyntaxError(BridgeError):
    """This error holds the parser's own complaint, which never quotes the text."""

    def __init__(self, reason: str, at: Position, fix: str) -> None:
        super().__init__(Problem(at=at, message=f"{NOT_YAML}: {reason}", fix=fix))


def parse_yaml(text: str, path: Path) -> tuple[Node, list[Duplicate]]:
    builder = _YamlBuilder(text, path)
    try:
        return builder.document(), builder.duplicates
    except yaml.MarkedYAMLError as cause:
        mark = cause.problem_mark
        assert mark is not None
        at = Position(path, mark.line + 1, mark.column + 1)
        if "nesting depth" in str(cause.problem):  # some builds of libyaml have a depth limit of their own
            raise too_deep(at) from None
        line = "".join(text.splitlines()[mark.line : mark.line + 1])
        fix = "correct the YAML there"
        if _UNQUOTED_VARIABLE_IN_FLOW.search(line):
            fix = 'quote the text that holds ${...}: inside { } or [ ], YAML reads "{" as a brace'
        elif "\t" in line:
            fix = "indent with spaces: YAML does not allow tabs there"
        what = " ".join(part for part in (cause.problem, cause.context) if part)
        raise YamlSyntaxError(what, at, fix) from None
    except yaml.reader.ReaderError as cause:
        at = Position(path, text.encode()[: cause.position].count(b"\n") + 1)
        raise YamlSyntaxError(cause.reason, at, f"remove the character U+{cause.character:04X}") from None


class _YamlBuilder:
    def __init__(self, text: str, path: Path) -> None:
        self.duplicates: list[Duplicate] = []
        self._path = path
        self._events = yaml.parse(text, yaml.CBaseLoader)
        self._anchors: dict[str, tuple[Node, int, int, int]] = {}  # the node, its size, its text and its height
        self._count = 0
        self._text = 0
        self._deepest = 0

    def document(self) -> Node:
        next(self._events)
        if isinstance(next(self._events), yaml.StreamEndEvent):
            return Scalar(text="", start=0, end=0, line=1, column=1)
        root = self._node(next(self._events), 1)
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
                raise self._refuse(event, "the file holds more than one YAML document", "keep one document a file")
        return root

    def _node(self, event: yaml.Event, depth: int) -> Node:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                alias, fix = f" *{event.anchor}", "define the anchor first, and do not use it inside itself"
                (problem,) = self._refuse(event, f"the alias{alias} names no finished anchor", fix).problems
                raise BridgeError(replace(problem, quote=alias))
            aliased, size, text, height = self._anchors[event.anchor]
            self._grow(event, size, depth + height)
            self._text += text
            if self._text > MAX_TEXT:
                message = f"the file has more than {MAX_TEXT // 2**20} MiB of text, counting what its aliases stand for"
                raise self._refuse(event, message, "use fewer aliases, or split the file")
            return aliased
        assert isinstance(event, (yaml.ScalarEvent, yaml.CollectionStartEvent))
        if event.anchor is None:
            return self._content(event, depth)
        count, text, deepest, self._deepest = self._count, self._text, self._deepest, 0
        node = self._content(event, depth)
        self._anchors[event.anchor] = (node, self._count - count, self._text - text, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return node

    def _content(self, event: yaml.ScalarEvent | yaml.CollectionStartEvent, depth: int) -> Node:
        self._grow(event, 1, depth)
        assert event.start_mark is not None and event.end_mark is not None
        start, line, column = event.start_mark.index, event.start_mark.line + 1, event.start_mark.column + 1
        if isinstance(event, yaml.ScalarEvent):
            self._text += len(event.value)
            end, style = event.end_mark.index, event.style or ""
            return Scalar(text=event.value, style=style, tag=event.tag, start=start, end=end, line=line, column=column)
        children = []
        while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
            children.append(self._node(child, depth + 1))
        assert child.end_mark is not None
        end, flow = child.end_mark.index, bool(event.flow_style)
        if isinstance(event, yaml.SequenceStartEvent):
            return Sequence(items=children, flow=flow, tag=event.tag, start=start, end=end, line=line, column=column)
        mapping = Mapping(flow=flow, tag=event.tag, start=start, end=end, line=line, column=column)
        self._fill(mapping, children)
        return mapping

    def _fill(self, mapping: Mapping, children: list[Node]) -> None:
        merged: list[Node] = []
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, Scalar):
                at = Position(self._path, key.line, key.column)
                raise error("a key must be text", at=at, fix='quote a value that starts with "{" or "["')
            if key.text == "<<" and not key.style:
                merged += value.items if isinstance(value, Sequence) else [value]
                continue
            if key.text in mapping.keys:
                self.duplicates.append((mapping.keys[key.text], key))
            mapping.keys[key.text], mapping.values[key.text] = key, value
        for source in merged:
            if not isinstance(source, Mapping):
                at = Position(self._path, source.line, source.column)
                raise error("<< takes a mapping or a list of mappings", at=at, fix="merge an alias of a mapping")
            for name, value in source.values.items():
                if name not in mapping.keys:
                    mapping.keys[name], mapping.values[name] = source.keys[name], value

    def _grow(self, event: yaml.Event, size: int, depth: int) -> None:
        self._count += size
        if self._count > MAX_NODES:
            message = f"the file has more than {MAX_NODES:,} values, counting what its aliases stand for"
            raise self._refuse(event, message, "use fewer aliases, or split the file")
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_DEPTH:
                raise too_deep(self._at(event))

    def _refuse(self, event: yaml.Event, message: str, fix: str) -> BridgeError:
        return error(message, at=self._at(event), fix=fix)

    def _at(self, event: yaml.Event) -> Position:
        assert event.start_mark is not None
        return Position(self._path, event.start_mark.line + 1, event.start_mark.column + 1)
