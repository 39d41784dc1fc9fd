"""Read a file in native syntax so that an expression is parsed only when it is read, as most never are."""

import re
from bisect import bisect_left
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from bridge.model.problems import BridgeError, Position, Problem
from bridge.terraform.hcl.masking import MaskedText, Unbalanced, mask_for_parser
from bridge.terraform.hcl.native_syntax import NOT_UTF8, label_text, nested_too_deeply, parse_expression, parse_value
from bridge.terraform.hcl.nodes import Block, Expression, LazyAttributes, Unparsed

_LABEL = re.compile(r'_+|"x*"')
_MEMBER = re.compile(
    r'[ \t\r\n]*(?:(?P<name>_+)(?:[ \t]*(?P<equals>=)|(?P<labels>(?:[ \t]+_+|[ \t]*"x*")*)[ \t]*\{)|(?P<end>\}|\Z))'
)
_REFERENCE = re.compile(r'(?<![\w.-])[A-Za-z_][\w-]*(?:\.[A-Za-z_][\w-]*|\[(?:\d+|"[\w.-]*")\]){1,8}', re.ASCII)
_MAX_DEPTH = 50
_SHALLOW_LENGTH = 200  # no shorter expression is too deep for the parser


class _Outline(NamedTuple):
    """A block or a whole file, without its expressions. Places are offsets."""

    kind: str
    labels: tuple[str, ...]
    start: int
    values: dict[str, tuple[int, int]]  # where each attribute's expression is
    blocks: list["_Outline"]


def _outline_of(masked: MaskedText) -> _Outline | None:
    """The file's blocks and attributes. None if they may have a fault."""
    code, plain, contents = masked
    ends = {span.start: span.end for span in contents if not span.is_block}
    opened, offset = [_Outline("", (), 0, {}, [])], 0
    while member := _MEMBER.match(plain, offset):
        offset = member.end()
        if member["name"] is None:
            closed = opened.pop()
            if not opened or not member["end"]:
                return None if opened or member["end"] else closed
            continue
        name = code[member.start("name") : member.end("name")]
        if member["equals"]:
            if offset not in ends or name in opened[-1].values:
                return None
            opened[-1].values[name] = offset, ends[offset]
            offset = ends[offset]
        else:
            found = _LABEL.finditer(plain, *member.span("labels"))
            labels = tuple(label_text(code[label.start() : label.end()]) for label in found)
            opened[-1].blocks.append(block := _Outline(name, labels, member.start("name"), {}, []))
            opened.append(block)
            if len(opened) > _MAX_DEPTH:
                return None
    return None


class _Content(NamedTuple):
    text: str
    code: str
    plain: str
    breaks: list[int]
    outline: _Outline


def parse_lazily(text: str, path: Path, faults: list[Problem]) -> Block | None:
    """The file's blocks, or None if they have a fault, which a full parse then reports.

    A fault within an expression is found when that is first read. It is added to `faults`.
    """
    content = _content(text)
    return content and _File(content, path, faults).block(content.outline, Position(path))


@lru_cache(maxsize=512)  # repositories hold many copies of a file
def _content(text: str) -> _Content | None:
    text = text.replace("\r\n", "\n")
    try:
        masked = mask_for_parser(text)
    except Unbalanced:
        return None
    if NOT_UTF8.search(masked.code) or not (outline := _outline_of(masked)):
        return None
    return _Content(text, masked.code, masked.plain, [found.start() for found in re.finditer("\n", text)], outline)


class _File:
    def __init__(self, content: _Content, path: Path, faults: list[Problem]) -> None:
        self._content, self._path, self._faults = content, path, faults
        self._expressions: dict[tuple[int, int], Expression] = {}

    def block(self, outline: _Outline, at: Position) -> Block:
        blocks = tuple(self.block(inner, self._position(inner.start)) for inner in outline.blocks)
        attributes = LazyAttributes(self, outline.values)
        return Block(kind=outline.kind, labels=outline.labels, attributes=attributes, blocks=blocks, at=at)

    def expression(self, span: tuple[int, int]) -> Expression:
        if span not in self._expressions:
            content, part, at = self._content, slice(*span), self._position(span[0])
            try:
                self._expressions[span] = _parsed(content.text[part], content.code[part], content.plain[part], at)
            except BridgeError as cause:
                self._faults += cause.problems
                found = _REFERENCE.finditer(content.code, *span)
                references = tuple(parse_expression(match[0], self._position(match.start())) for match in found)
                self._expressions[span] = Unparsed(at=at, source=content.text[part].strip(), operands=references)
        return self._expressions[span]

    def written(self, span: tuple[int, int]) -> str:
        return self._content.code[span[0] : span[1]]

    def start_of(self, span: tuple[int, int]) -> Position:
        written = self.written(span).lstrip()
        return self.expression(span).at if written.startswith("(") else self._position(span[1] - len(written))

    def _position(self, offset: int) -> Position:
        return Position(self._path, 1 + bisect_left(self._content.breaks, offset))


def _parsed(text: str, code: str, plain: str, at: Position) -> Expression:
    try:
        return parse_value(text, code, plain, at)
    except RecursionError:
        if len(text) < _SHALLOW_LENGTH:  # the depth is the caller's, as in a long chain of locals
            raise
        raise nested_too_deeply(at.file) from None
