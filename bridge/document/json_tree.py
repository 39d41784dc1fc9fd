"""Build nodes from JSON, which YAML parsers do not read in full (tabs, surrogate pairs)."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bridge.document.nodes import MAX_DEPTH, MAX_NODES, Duplicate, Mapping, Node, Scalar, Sequence, too_deep
from bridge.model.problems import BridgeError, Position, error

_TOKEN = re.compile(
    r"""[ \t\r\n]*(
        "[^"\\]*(?:\\.[^"\\]*)*"
      | -?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?
      | true | false | null | . | \Z
    )""",
    re.VERBOSE | re.DOTALL,
)
_PLAIN = re.compile(r"-?[0-9]|true|false|null")
_SURROGATE = re.compile("[\ud800-\udfff]")


class _Token(NamedTuple):
    text: str  # empty at the end of the file
    start: int
    line: int
    column: int


def parse_json(text: str, path: Path) -> tuple[Node, list[Duplicate]]:
    builder = _JsonBuilder(text, path)
    return builder.document(), builder.duplicates


def _tokens(text: str) -> Iterator[_Token]:
    line, line_start = 1, 0
    for match in _TOKEN.finditer(text):
        start = match.start(1)
        if breaks := text.count("\n", match.start(), start):
            line, line_start = line + breaks, text.rindex("\n", 0, start) + 1
        yield _Token(match[1], start, line, start - line_start + 1)


class _JsonBuilder:
    def __init__(self, text: str, path: Path) -> None:
        self.duplicates: list[Duplicate] = []
        self._path = path
        self._tokens = _tokens(text)
        self._count = 0

    def document(self) -> Node:
        root = self._node(next(self._tokens), 1)
        if (rest := next(self._tokens)).text:
            raise self._expected("the end of the file", rest)
        return root

    def _node(self, token: _Token, depth: int) -> Node:
        self._count += 1
        if depth > MAX_DEPTH:
            raise too_deep(self._at(token))
        if self._count > MAX_NODES:
            raise error(f"the file has more than {MAX_NODES:,} values", at=self._at(token), fix="split the file")
        if token.text == "[":
            sequence = Sequence(flow=True, start=token.start, end=0, line=token.line, column=token.column)
            sequence.items = [self._node(first, depth + 1) for first in self._members(sequence, "]")]
            return sequence
        if token.text == "{":
            mapping = Mapping(flow=True, start=token.start, end=0, line=token.line, column=token.column)
            for first in self._members(mapping, "}"):
                self._pair(mapping, first, depth + 1)
            return mapping
        return self._scalar(token)

    def _members(self, parent: Node, closer: str) -> Iterator[_Token]:
        """Yield the first token of each member. The caller reads the rest of it."""
        token = next(self._tokens)
        if token.text != closer:
            yield token
            while (token := next(self._tokens)).text == ",":
                yield next(self._tokens)
            if token.text != closer:
                raise self._expected(f'"," or "{closer}"', token)
        parent.end = token.start + 1

    def _pair(self, mapping: Mapping, token: _Token, depth: int) -> None:
        if not token.text.startswith('"'):
            raise self._expected("a key in double quotes", token)
        key = self._scalar(token)
        if (colon := next(self._tokens)).text != ":":
            raise self._expected('":"', colon)
        if key.text in mapping.keys:
            self.duplicates.append((mapping.keys[key.text], key))
        mapping.keys[key.text], mapping.values[key.text] = key, self._node(next(self._tokens), depth)

    def _scalar(self, token: _Token) -> Scalar:
        text, style = token.text, ""
        if text.startswith('"'):
            try:
                text, style = json.loads(text), '"'
            except ValueError:
                raise self._expected("a closed string with valid escapes and no line break", token) from None
            if _SURROGATE.search(text):
                raise self._expected("both halves of a \\u surrogate pair", token)
        elif not _PLAIN.match(text):
            raise self._expected("a value", token)
        end = token.start + len(token.text)
        return Scalar(text=text, style=style, start=token.start, end=end, line=token.line, column=token.column)

    def _at(self, token: _Token) -> Position:
        return Position(self._path, token.line, token.column)

    def _expected(self, what: str, token: _Token) -> BridgeError:
        return error(f"not valid JSON: expected {what}", at=self._at(token), fix="correct the JSON there")
