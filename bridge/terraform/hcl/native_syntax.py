"""Native syntax, from python-hcl2's parse tree, which alone has the positions of attributes."""

import re
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import hcl2
from lark import Token, Tree, UnexpectedInput, UnexpectedToken

from bridge.model.problems import BridgeError, Position, error
from bridge.terraform.hcl.masking import SPACES, MaskedText, Unbalanced, mask_for_parser, mask_template
from bridge.terraform.hcl.nodes import (
    Access,
    Array,
    Block,
    ExpandedCall,
    Expression,
    For,
    FunctionCall,
    Literal,
    Name,
    Object,
    Splat,
    StringTemplate,
    Unevaluated,
)

_Tree = Tree[Any]
_KEYWORDS = {"true": True, "false": False, "null": None}
_FOLLOWS = {"else": ("if_start",), "endif": ("if_start", "else"), "endfor": ("for_start",)}
NOT_UTF8 = re.compile("[\ud800-\udfff]")
_DECLARING = {("variable",), ("variable", "type"), ("variable", "sensitive"), ("variable", "ephemeral")}
_TEMPLATE_ESCAPE = re.compile(r"\$\$\{|%%\{")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)|\$\$\{|%%\{")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}


def parse_native(text: str, path: Path, *, only_variables: bool = False) -> Block:
    """With `only_variables`, other blocks are empty, and a variable keeps its type, `sensitive` and `ephemeral`."""
    return _TreeReader(text, Position(path), _variables_alone if only_variables else mask_for_parser).file()


def parse_expression(text: str, at: Position) -> Expression:
    return _TreeReader(f"x = ({text}\n)", at, mask_for_parser).file().attributes["x"]


def parse_value(text: str, code: str, plain: str, at: Position) -> Expression:
    """What follows an attribute's `=`: as written, without its comments, and masked."""
    return _TreeReader(f"_={text}", at, lambda _: MaskedText(f"_={code}", f"_={plain}", [])).value()


def parse_template(text: str, at: Position) -> Expression:
    """A JSON string: `${...}` counts, and backslashes do not."""
    if "${" not in text and "%{" not in text:
        return Literal(value=text, at=at, source=text)
    return _TreeReader(text, at, mask_template).template(text)


def nested_too_deeply(path: Path) -> BridgeError:
    return error("an expression is nested too deeply to read", at=Position(path), fix="split it")


def _variables_alone(text: str) -> MaskedText:
    """The parser still sees every block's first line and braces, so a variable cannot hide in a broken file."""
    whole = mask_for_parser(text)
    plain = list(whole.plain)
    for path, start, end, is_block in whole.contents:
        is_outermost = len(path) == 1 or path[:1] == ("variable",)
        if path not in _DECLARING and is_outermost and whole.plain[start:end].strip():
            plain[start:end] = ("" if is_block else "1").ljust(end - start)
    return whole._replace(plain="".join(plain))


@lru_cache(maxsize=2**12)
def _shared_tree(plain: str) -> _Tree:
    """The parse tree, which is cached since many values are masked alike."""
    return hcl2.parses_to_tree(plain)


def _joined(parts: list[Expression], at: Position, source: str) -> Expression:
    texts = [part.value for part in parts if isinstance(part, Literal) and isinstance(part.value, str)]
    if len(texts) == len(parts):
        return Literal(value="".join(texts), at=at, source=source)
    return StringTemplate(operands=tuple(parts), at=at, source=source)


def _branches(tree: _Tree) -> list[_Tree]:
    return [child for child in tree.children if isinstance(child, Tree) and child.data != "new_line_or_comment"]


def _is_nested_well(marks: list[_Tree]) -> bool:
    opened: list[str] = []
    for kind in (str(mark.data).removeprefix("template_") for mark in marks):
        if kind in _FOLLOWS and (not opened or opened.pop() not in _FOLLOWS[kind]):
            return False
        if kind in ("if_start", "for_start", "else"):
            opened.append(kind)
    return not opened


class _TreeReader:
    def __init__(self, text: str, start: Position, mask: Callable[[str], MaskedText]) -> None:
        self._start, is_template = start, mask is mask_template
        # A JSON string's line breaks are escapes, on one line of the file.
        text = text if is_template else text.replace("\r\n", "\n")
        self._breaks = [] if is_template else [match.start() for match in re.finditer("\n", text)]
        self._end = len(text.rstrip("\n"))
        try:
            self._code, self._plain, _ = mask(text)
        except Unbalanced as cause:
            if "\0" in text:  # UTF-16, in which nothing would balance
                self._check_encoding(text)
            raise self._refusal(cause.reason, cause.offset) from None
        self._check_encoding(self._code)
        self._text = self._code if is_template else text

    def file(self) -> Block:
        return self._block("", (), self._body(), self._start)

    def value(self) -> Expression:
        attribute, *others = _branches(self._body(_shared_tree, early_end="unexpected text"))
        if others:
            raise self._refusal("unexpected text", others[0].meta.start_pos)
        return self._expression(_branches(attribute)[-1])

    def template(self, source: str) -> Expression:
        [attribute] = _branches(self._body())
        [string] = _branches(_branches(attribute)[-1])
        return self._string(string, source, is_bare=True)

    def _check_encoding(self, code: str) -> None:
        if match := NOT_UTF8.search(code):
            raise error("the file is not UTF-8 text", at=self._position(match.start()), fix="save it as UTF-8")

    def _body(
        self, parse: Callable[[str], _Tree] = hcl2.parses_to_tree, early_end: str = "the file ends too early"
    ) -> _Tree:
        try:
            return _branches(parse(self._plain))[0]
        except UnexpectedInput as cause:
            if isinstance(cause, UnexpectedToken) and cause.token.type == "$END":
                raise self._refusal(early_end, len(self._code)) from None
            raise self._refusal("unexpected text", cause.pos_in_stream or 0) from None

    def _refusal(self, reason: str, offset: int) -> BridgeError:
        at = self._position(min(offset, self._end))
        return error(f"cannot parse this as HCL: {reason}", at=at, fix="correct it; `terraform validate` says more")

    def _block(self, kind: str, labels: tuple[str, ...], body: _Tree, at: Position) -> Block:
        attributes: dict[str, Expression] = {}
        blocks = []
        for member in _branches(body):
            head, *middle, last = _branches(member)
            name = self._source(head)
            if member.data == "block":
                names = tuple(label_text(self._source(label)) for label in middle)
                blocks.append(self._block(name, names, last, self._at(member)))
            elif name in attributes:
                raise error(f"{name} is set twice", at=self._at(member), fix="keep one")
            else:
                attributes[name] = self._expression(last)
        return Block(kind=kind, labels=labels, attributes=attributes, blocks=tuple(blocks), at=at)

    def _expression(self, tree: _Tree) -> Expression:
        branches = _branches(tree)
        if tree.data == "expr_term":
            return self._expression(branches[0])
        at, source = self._at(tree), self._written(tree)
        match tree.data:
            case "int_lit":
                with suppress(InvalidOperation):
                    return Literal(value=Decimal(source), at=at, source=source)
            case "identifier" if source in _KEYWORDS:
                return Literal(value=_KEYWORDS[source], at=at, source=source)
            case "identifier":
                return Name(name=source, at=at, source=source)
            case "string":
                return self._string(tree, source)
            case "tuple":
                return Array(operands=self._all(branches), at=at, source=source)
            case "object":
                return Object(operands=tuple(self._pairs(branches)), at=at, source=source)
            case "get_attr_expr_term" | "index_expr_term":
                return Access(operands=(self._expression(branches[0]), self._key(branches[1])), at=at, source=source)
            case "function_call":
                name = "".join(self._source(branches[0]).split())
                arguments = branches[-1] if branches[-1].data == "arguments" else Tree("arguments", [])
                node = ExpandedCall if "..." in arguments.children else FunctionCall
                return node(function=name, operands=self._all(_branches(arguments)), at=at, source=source)
            case "for_tuple_expr" | "for_object_expr":
                return self._for(tree)
            case "attr_splat_expr_term" | "full_splat_expr_term":
                return self._splat(tree)
            case "conditional":
                return FunctionCall(function="?", operands=self._all(branches), at=at, source=source)
            case "unary_op":
                return self._unary(tree, branches[0])
            case "binary_op":
                operator, right = _branches(branches[1])
                sign = self._source(operator).strip()
                return FunctionCall(function=sign, operands=self._all([branches[0], right]), at=at, source=source)
        return Unevaluated(operands=tuple(self._terms(tree)), at=at, source=source)

    def _for(self, tree: _Tree) -> Expression:
        intro, *rest = _branches(tree)
        *names, over = _branches(intro)
        condition = self._expression(_branches(rest.pop())[0]) if rest[-1].data == "for_cond" else None
        collection, results = self._expression(over), self._all(rest)
        return For(
            names=tuple(map(self._source, names)),
            collection=collection,
            key=results[0] if len(results) > 1 else None,
            result=results[-1],
            condition=condition,
            is_grouped="..." in tree.children,
            operands=(collection, *results, *filter(None, [condition])),
            at=self._at(tree),
            source=self._written(tree),
        )

    def _splat(self, tree: _Tree) -> Expression:
        term, splat = _branches(tree)
        collection, steps = self._expression(term), _branches(splat)
        keys = tuple(map(self._key, steps))
        indexes = [number for number, step in enumerate(steps) if step.data == "braces_index"]
        operands, at, source = (collection, *(keys[number] for number in indexes)), self._at(tree), self._written(tree)
        splat_of = partial(Splat, operands=operands, at=at, source=source)
        # The parser ends a splat at the next one, where Terraform puts that one inside it.
        before = _branches(term)[0].data if self._plain[term.meta.end_pos - 1] != ")" else ""
        if before not in ("attr_splat_expr_term", "full_splat_expr_term"):
            end = indexes[0] if indexes and splat.data == "attr_splat" else len(keys)
            return splat_of(collection=collection, keys=keys[:end], later_keys=keys[end:])
        if isinstance(collection, Splat) and before == tree.data == "full_splat_expr_term":
            return splat_of(collection=collection.collection, keys=(*collection.keys, None, *keys))
        return Unevaluated(operands=operands, at=at, source=source)

    def _unary(self, tree: _Tree, operand: _Tree) -> Expression:
        result, at, source = self._expression(operand), self._at(tree), self._written(tree)
        for sign in reversed("".join(self._code[tree.meta.start_pos : operand.meta.start_pos].split())):
            if sign == "-" and isinstance(result, Literal) and isinstance(result.value, Decimal):
                result = Literal(value=result.value.copy_negate(), at=at, source=source)
            else:
                result = FunctionCall(function=sign, operands=(result,), at=at, source=source)
        return result

    def _all(self, trees: list[_Tree]) -> tuple[Expression, ...]:
        return tuple(map(self._expression, trees))

    def _terms(self, tree: _Tree) -> Iterator[Expression]:
        for branch in _branches(tree):
            if branch.data == "expr_term":
                yield self._expression(branch)
            else:
                yield from self._terms(branch)

    def _string(self, tree: _Tree, source: str, *, is_bare: bool = False) -> Expression:
        at = self._at(tree)
        inner = [child for part in _branches(tree) for child in part.children if not isinstance(child, Token)]
        marks = [self._source(mark) for mark in inner]
        is_quoted = not is_bare and source.startswith('"')
        strips = any(mark[2] == "~" or mark[-2] == "~" for mark in marks)
        if (strips and not is_quoted) or not _is_nested_well(inner):
            return Unevaluated(operands=tuple(self._terms(tree)), at=at, source=source)
        # One text before each interpolation, and one after the last.
        edges = [tree.meta.start_pos, *(edge for mark in inner for edge in (mark.meta.start_pos, mark.meta.end_pos))]
        written = [self._code[a:b] for a, b in zip(edges[::2], [*edges[1::2], tree.meta.end_pos], strict=True)]
        if is_quoted or is_bare:
            written[0] = written[0][1:]
            written[-1] = written[-1][:-1]
            texts = list(map(quoted_text if is_quoted else template_text, written))
        else:
            texts = heredoc_texts(written)
        parts: list[Expression] = []
        opened: list[tuple[_Tree, list[Expression]]] = []  # each open directive, and the parts before it
        for number, text in enumerate(texts):
            if text:
                text = text.lstrip(SPACES) if number and marks[number - 1][-2] == "~" else text
                text = text.rstrip(SPACES) if number < len(marks) and marks[number][2] == "~" else text
                parts.append(Literal(value=text, at=at, source=written[number]))
            if number == len(inner):
                break
            if inner[number].data == "interpolation":
                parts.append(self._expression(_branches(inner[number])[0]))
            elif inner[number].data in ("template_endif", "template_endfor"):
                bodies = [opened.pop()[1], parts] if opened[-1][0].data == "template_else" else [parts, []]
                opening, parts = opened.pop()
                parts.append(self._directive(opening, bodies))
            else:
                opened.append((inner[number], parts))
                parts = []
        return _joined(parts, at, source)

    def _directive(self, opening: _Tree, bodies: list[list[Expression]]) -> Expression:
        """`%{if}` as a conditional, and `%{for}` as a `join` of a `for`."""
        at, source = self._at(opening), self._written(opening)
        *names, subject = _branches(opening)
        head, empty = self._expression(subject), Literal(value="", at=at, source="")
        body, otherwise = (_joined([empty, *parts], at, source) for parts in bodies)
        if opening.data == "template_if_start":
            return FunctionCall(function="?", operands=(head, body, otherwise), at=at, source=source)
        bound = tuple(map(self._source, names))
        loop = For(names=bound, collection=head, result=body, operands=(head, body), at=at, source=source)
        return FunctionCall(function="join", operands=(empty, loop), at=at, source=source)

    def _pairs(self, elements: list[_Tree]) -> Iterator[Expression]:
        for element in elements:
            key, value = _branches(element)
            [inner], source = _branches(key), self._source(key)
            is_bare = not self._plain[key.meta.start_pos : key.meta.end_pos].strip("_")
            yield Literal(value=source, at=self._at(key), source=source) if is_bare else self._expression(inner)
            yield self._expression(value)

    def _key(self, tree: _Tree) -> Expression:
        if tree.data == "braces_index":
            return self._expression(_branches(tree)[0])
        text = self._source(tree)[1:].strip()
        return Literal(value=Decimal(text) if text.isdecimal() else text, at=self._at(tree), source=text)

    def _at(self, tree: _Tree) -> Position:
        return self._position(tree.meta.start_pos)

    def _position(self, offset: int) -> Position:
        return Position(self._start.file, (self._start.line or 1) + bisect_left(self._breaks, offset))

    def _written(self, tree: _Tree) -> str:
        """The parser takes the line breaks after an operation for part of it."""
        start = tree.meta.start_pos
        return self._text[start : start + len(self._plain[start : tree.meta.end_pos].rstrip())]

    def _source(self, tree: _Tree) -> str:
        """The text as it is written, without its comments."""
        return self._code[tree.meta.start_pos : tree.meta.end_pos]


def quoted_text(written: str) -> str:
    return _ESCAPE.sub(_unescape, written)


def label_text(written: str) -> str:
    return quoted_text(written.removeprefix('"').removesuffix('"'))


def template_text(written: str) -> str:
    """Outside quotes, a backslash is itself."""
    return _TEMPLATE_ESCAPE.sub(lambda match: match[0][1:], written)


def heredoc_texts(written: Sequence[str]) -> list[str]:
    """`written` is the whole heredoc, markers included, cut at its interpolations."""
    lines = [text.split("\n") for text in written]
    opening, lines[0][0], lines[-1][-1] = lines[0][0], "", ""
    if opening.startswith("<<-"):
        # A blank line neither counts nor changes. What follows an interpolation does not start a line.
        starts = [
            (line, number)
            for line in lines
            for number in range(1, len(line))
            if line[number].strip(SPACES) or (number == len(line) - 1 and line is not lines[-1])
        ]
        indent = min((len(piece[n]) - len(piece[n].lstrip(SPACES)) for piece, n in starts), default=0)
        for piece, number in starts:
            piece[number] = piece[number][indent:]
    return [template_text("\n".join(piece)) for piece in (lines[0][1:], *lines[1:])]


def _unescape(match: re.Match[str]) -> str:
    if match[1] is None:
        return match[0][1:]
    if len(match[1]) > 1 and (code := int(match[1][1:], 16)) <= sys.maxunicode and not 0xD800 <= code <= 0xDFFF:
        return chr(code)
    return _ESCAPED.get(match[1], match[0])
