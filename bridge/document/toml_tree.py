"""Build nodes from TOML. tomlkit, as in SAM CLI, checks the text and decodes strings, but it keeps no positions."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import tomlkit
from tomlkit.exceptions import ParseError, TOMLKitError

from bridge.document.files import Document, read_text
from bridge.document.nodes import MAX_DEPTH, Mapping, Node, Scalar, Sequence, too_deep
from bridge.model.problems import BridgeError, Position, error

MAX_TOML_BYTES = 2**20
_TOKEN = re.compile(
    r"""
        \#[^\n]*
      | "{3}(?:[^"\\]|\\.|"(?!""))*"{3,5} | '{3}.*?'{3,5}
      | "(?:[^"\\]|\\.)*" | '[^']*'
      | \d{4}-\d\d-\d\d[ ]\d\d:[^\s\]},\#]+
      | [^\s\[\]{},=\#"']+
      | \S
    """,
    re.VERBOSE | re.DOTALL,
)
_QUOTED_TEXT = re.compile(r""":? (?:['"]|at line ).*""", re.DOTALL)


def read_toml(path: Path, *, named_at: Position | None = None) -> Document:
    return parse_toml(read_text(path, named_at=named_at, limit=MAX_TOML_BYTES), path)


def parse_toml(text: str, path: Path) -> Document:
    """Parse TOML into nodes. Line ends become LF, in strings too, as they do for SAM CLI."""
    text = text.replace("\r\n", "\n")
    try:
        tomlkit.parse(text)
    except RecursionError:
        raise too_deep(Position(path)) from None
    except (TOMLKitError, ValueError) as cause:
        if not isinstance(cause, ParseError) or "already exists" in str(cause):
            with suppress(StopIteration, TOMLKitError, ValueError):
                _TomlBuilder(text, path).document()  # it knows the line of a repeated key
        at = Position(path, cause.line, cause.col + 1) if isinstance(cause, ParseError) else Position(path)
        # The rest of the complaint quotes the file, which may hold a password.
        reason = _QUOTED_TEXT.sub("", str(cause))
        raise error(f"not valid TOML: {reason[:1].lower()}{reason[1:]}", at=at, fix="correct the TOML there") from None
    root = _TomlBuilder(text, path).document()
    return Document(path=path, text=text, bom=False, is_json=False, root=root, duplicates=[])


def _tokens(text: str) -> Iterator[Scalar]:
    """Yield each token as a plain scalar of its raw text."""
    line, line_start, seen = 1, 0, 0
    for match in _TOKEN.finditer(text):
        start = match.start()
        if breaks := text.count("\n", seen, start):
            line, line_start = line + breaks, text.rindex("\n", 0, start) + 1
        seen = start
        if match[0][0] != "#":
            yield Scalar(text=match[0], start=start, end=match.end(), line=line, column=start - line_start + 1)


def _decoded(token: Scalar) -> Scalar:
    is_quoted = token.text[0] in "\"'"
    return replace(token, text=str(tomlkit.value(token.text)), style=token.text[0]) if is_quoted else token


def _table(token: Scalar) -> Mapping:
    return Mapping(start=token.start, end=token.end, line=token.line, column=token.column)


def _array(token: Scalar) -> Sequence:
    return Sequence(start=token.start, end=token.end, line=token.line, column=token.column)


class _TomlBuilder:
    def __init__(self, text: str, path: Path) -> None:
        self._path = path
        self._tokens = _tokens(text)
        self._headed: set[Node] = set()  # the tables that have had their header

    def document(self) -> Mapping:
        root = table = Mapping(start=0, end=0, line=1, column=1)
        for token in self._tokens:
            if token.text == "[":
                table = self._header(root)
            else:
                self._pair(table, token, 1)
        return root

    def _header(self, root: Mapping) -> Mapping:
        first = next(self._tokens)
        is_item = first.text == "["
        *above, key = self._key(next(self._tokens) if is_item else first, "]")
        parent = self._descend(root, above)
        if is_item:
            next(self._tokens)
            parent.keys.setdefault(key.text, key)
            if not isinstance(array := parent.values.setdefault(key.text, _array(key)), Sequence):
                raise self._repeated(key)
            array.items.append(_table(key))
        if (table := self._descend(parent, [key])) in self._headed:
            raise self._repeated(key)
        self._headed.add(table)
        return table

    def _key(self, token: Scalar, closer: str) -> list[Scalar]:
        parts = []
        while token.text != closer:
            key = _decoded(token)
            parts += [key] if key.style else [replace(key, text=part) for part in key.text.split(".") if part]
            token = next(self._tokens)
        if len(parts) > MAX_DEPTH:
            raise too_deep(self._at(token))
        return parts

    def _descend(self, table: Mapping, keys: list[Scalar]) -> Mapping:
        for key in keys:
            table.keys.setdefault(key.text, key)
            node = table.values.setdefault(key.text, _table(key))
            inner = node.items[-1] if isinstance(node, Sequence) and node.items else node
            if not isinstance(inner, Mapping):
                raise self._repeated(key)
            table = inner
        return table

    def _pair(self, table: Mapping, token: Scalar, depth: int) -> None:
        *above, key = self._key(token, "=")
        table = self._descend(table, above)
        if key.text in table.keys:
            raise self._repeated(key)
        table.keys[key.text], table.values[key.text] = key, self._value(next(self._tokens), depth + len(above))

    def _value(self, token: Scalar, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise too_deep(self._at(token))
        if token.text == "[":
            array = _array(token)
            while (first := next(self._tokens)).text != "]":
                if first.text != ",":
                    array.items.append(self._value(first, depth + 1))
            return array
        if token.text == "{":
            table = _table(token)
            while (first := next(self._tokens)).text != "}":
                if first.text != ",":
                    self._pair(table, first, depth + 1)
            return table
        return _decoded(token)

    def _at(self, token: Scalar) -> Position:
        return Position(self._path, token.line, token.column)

    def _repeated(self, key: Scalar) -> BridgeError:
        return error(f"not valid TOML: {key.text} is given twice", at=self._at(key), fix="keep one")
