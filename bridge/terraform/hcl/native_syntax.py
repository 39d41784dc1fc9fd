"""Native syntax, from python-hcl2's parse tree, which alone has the positions of attributes."""

import re
import sys
from bisect import bisect_left
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from textwrap import dedent
from typing import Any

import hcl2
from lark import Token, Tree, UnexpectedInput, UnexpectedToken

from bridge.model.problems import Position, error
from bridge.terraform.hcl.nodes import (
    Access,
    Array,
    Block,
    Expression,
    FunctionCall,
    Literal,
    Name,
    Object,
    StringTemplate,
    Unevaluated,
)

_Tree = Tree[Any]
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)|\$\$\{|%%\{")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}
_TEMPLATE_MARK = re.compile(r"\$\$\{|%%\{|\$\{|%\{")
_BRACE_OR_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"|[{}]')
_DIRECTIVE_HEAD = re.compile(r"\s*(?:if\b|for\b.*?\bin\b)", re.DOTALL)
_MAX_BREAKS_IN_TEMPLATES = 200  # each costs one more parse
_KEYWORDS = {"true": True, "false": False, "null": None}


def parse_native(text: str, path: Path) -> Block:
    return _TreeReader(text.replace("\r\n", "\n"), Position(path)).file()


def parse_expression(text: str, at: Position) -> Expression:
    return _TreeReader(f"x = ({text}\n)", at).file().attributes["x"]


def parse_template(text: str, at: Position) -> Expression:
    """A heredoc's body or a JSON string: `${...}` counts, and backslashes do not."""
    parts: list[Expression] = []
    is_plain, start = True, 0
    while mark := _TEMPLATE_MARK.search(text, start):
        is_escape = len(mark[0]) == 3
        if before := text[start : mark.start()] + (mark[0][1:] if is_escape else ""):
            parts.append(Literal(value=before, at=at, source=before))
        start = mark.end()
        if is_escape:
            continue
        here = Position(at.file, (at.line or 1) + text.count("\n", 0, start))
        end = _closing_brace(text, start, here)
        inner, start = text[start:end], end + 1
        is_plain = is_plain and mark[0] == "${" and inner == inner.strip("~")
        inner = inner.strip("~")
        if mark[0] == "${":
            parts.append(parse_expression(inner, here))
        elif head := _DIRECTIVE_HEAD.match(inner):
            parts.append(parse_expression(inner[head.end() :], here))
    if text[start:]:
        parts.append(Literal(value=text[start:], at=at, source=text[start:]))
    return _joined(parts, at, text) if is_plain else Unevaluated(operands=tuple(parts), at=at, source=text)


def _closing_brace(text: str, start: int, at: Position) -> int:
    depth = 1
    for match in _BRACE_OR_STRING.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(match[0], 0)
        if depth == 0:
            return match.start()
    raise error('cannot parse this as HCL: a "${" or "%{" is never closed', at=at, fix='add the "}"')


def _joined(parts: list[Expression], at: Position, source: str) -> Expression:
    texts = [part.value for part in parts if isinstance(part, Literal) and isinstance(part.value, str)]
    if len(texts) == len(parts):
        return Literal(value="".join(texts), at=at, source=source)
    return StringTemplate(operands=tuple(parts), at=at, source=source)


def _unescape(match: re.Match[str]) -> str:
    if match[1] is None:
        return match[0][1:]
    if len(match[1]) > 1 and (code := int(match[1][1:], 16)) <= sys.maxunicode and not 0xD800 <= code <= 0xDFFF:
        return chr(code)
    return _ESCAPED.get(match[1], match[0])


def _is_in_interpolation(cause: UnexpectedInput) -> bool:
    stack = getattr(getattr(cause, "state", None), "value_stack", ())
    return any(isinstance(each, Token) and each.type == "INTERP_START" for each in stack)


def _branches(tree: _Tree) -> list[_Tree]:
    return [child for child in tree.children if isinstance(child, Tree) and child.data != "new_line_or_comment"]


def _word(tree: _Tree) -> str:
    return str(tree.children[0])


class _TreeReader:
    def __init__(self, text: str, start: Position) -> None:
        self._text, self._start = text, start
        self._breaks = [match.start() for match in re.finditer("\n", text)]

    def file(self) -> Block:
        text = self._text
        for _ in range(_MAX_BREAKS_IN_TEMPLATES):
            try:
                return self._block("", (), _branches(hcl2.parses_to_tree(text))[0], self._start)
            except UnexpectedInput as cause:
                is_end = isinstance(cause, UnexpectedToken) and cause.token.type == "$END"
                offset = len(text) if is_end else cause.pos_in_stream or 0
                if text[offset : offset + 1] != "\n" or not _is_in_interpolation(cause):
                    break
                # HCL allows a line break there and the parser does not; a space keeps every offset.
                text = f"{text[:offset]} {text[offset + 1 :]}"
        what = "the file ends too early" if is_end else "unexpected text"
        fix = "run `terraform validate`; if that passes, simplify the expression, or move it to a file of its own"
        at = self._position(min(offset, len(text.rstrip("\n"))))
        raise error(f"cannot parse this as HCL: {what}", at=at, fix=fix)

    def _block(self, kind: str, labels: tuple[str, ...], body: _Tree, at: Position) -> Block:
        attributes: dict[str, Expression] = {}
        blocks = []
        for member in _branches(body):
            head, *middle, last = _branches(member)
            if member.data == "block":
                names = tuple(self._source(label).strip('"') for label in middle)
                blocks.append(self._block(_word(head), names, last, self._at(member)))
            elif _word(head) in attributes:
                raise error(f"{_word(head)} is set twice", at=self._at(member), fix="keep one")
            else:
                attributes[_word(head)] = self._expression(last)
        return Block(kind=kind, labels=labels, attributes=attributes, blocks=tuple(blocks), at=at)

    def _expression(self, tree: _Tree) -> Expression:
        branches = _branches(tree)
        if tree.data == "expr_term":
            return self._expression(branches[0])
        at, source = self._at(tree), self._source(tree)
        match tree.data:
            case "int_lit" | "float_lit" if not source.startswith("--"):
                return Literal(value=Decimal(source), at=at, source=source)
            case "literal_value":
                return Literal(value=_KEYWORDS[source], at=at, source=source)
            case "identifier":
                return Name(name=source, at=at, source=source)
            case "string":
                return self._string(tree)
            case "heredoc_template" | "heredoc_template_trim":
                text = "".join(line + "\n" for line in source.split("\n")[1:-2])
                text = dedent(text) if tree.data == "heredoc_template_trim" else text
                return parse_template(text, Position(at.file, (at.line or 0) + 1))
            case "tuple":
                return Array(operands=self._all(branches), at=at, source=source)
            case "object":
                return Object(operands=tuple(self._pairs(branches)), at=at, source=source)
            case "get_attr_expr_term" | "index_expr_term":
                return Access(operands=(self._expression(branches[0]), self._key(branches[1])), at=at, source=source)
            case "function_call":
                name = "::".join(_word(branch) for branch in branches if branch.data == "identifier")
                arguments = branches[-1] if branches[-1].data == "arguments" else Tree("arguments", [])
                if "..." not in arguments.children:
                    return FunctionCall(function=name, operands=self._all(_branches(arguments)), at=at, source=source)
            case "conditional":
                return FunctionCall(function="?", operands=self._all(branches), at=at, source=source)
            case "unary_op":
                return FunctionCall(function=_word(tree), operands=self._all(branches), at=at, source=source)
            case "binary_op":
                operator, right = _branches(branches[1])
                sign = _word(operator).split()[-1]  # a line break before it is part of the token
                return FunctionCall(function=sign, operands=self._all([branches[0], right]), at=at, source=source)
        return Unevaluated(operands=tuple(self._terms(tree)), at=at, source=source)

    def _all(self, trees: list[_Tree]) -> tuple[Expression, ...]:
        return tuple(map(self._expression, trees))

    def _terms(self, tree: _Tree) -> Iterator[Expression]:
        for branch in _branches(tree):
            if branch.data == "expr_term":
                yield self._expression(branch)
            else:
                yield from self._terms(branch)

    def _string(self, tree: _Tree) -> Expression:
        parts: list[Expression] = []
        at, source = self._at(tree), self._source(tree)
        for part in _branches(tree):
            [content] = part.children
            if isinstance(content, Token):
                if content.type.startswith("ESCAPED") and _TEMPLATE_MARK.search(content, 3):
                    return Unevaluated(at=at, source=source)  # the parser takes `$${a ${b}}` for plain text
                parts.append(Literal(value=_ESCAPE.sub(_unescape, content), at=at, source=str(content)))
            elif content.data == "interpolation":
                parts.append(self._expression(_branches(content)[0]))
            else:
                return Unevaluated(operands=tuple(self._terms(tree)), at=at, source=source)
        return _joined(parts, at, source)

    def _pairs(self, elements: list[_Tree]) -> Iterator[Expression]:
        for element in elements:
            key, value = _branches(element)
            [inner], source = _branches(key), self._source(key)
            is_bare = inner.data == "keyword" or re.fullmatch(r"[A-Za-z_][\w-]*", source)
            yield Literal(value=source, at=self._at(key), source=source) if is_bare else self._expression(inner)
            yield self._expression(value)

    def _key(self, tree: _Tree) -> Expression:
        if tree.data == "braces_index":
            return self._expression(_branches(tree)[0])
        text = self._source(tree)[1:].strip()
        return Literal(value=Decimal(text) if tree.data == "short_index" else text, at=self._at(tree), source=text)

    def _at(self, tree: _Tree) -> Position:
        return self._position(tree.meta.start_pos)

    def _position(self, offset: int) -> Position:
        return Position(self._start.file, (self._start.line or 1) + bisect_left(self._breaks, offset))

    def _source(self, tree: _Tree) -> str:
        return self._text[tree.meta.start_pos : tree.meta.end_pos]
