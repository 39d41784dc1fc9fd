"""The lines of a root's code that name a key or a variable."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from bridge.model.problems import Position
from bridge.terraform.hcl.nodes import (
    Access,
    Array,
    Block,
    Expression,
    FunctionCall,
    LazyAttributes,
    Name,
    Object,
    Splat,
    StringTemplate,
    key_of,
    literal_text,
)

_KEYS = "keys"
_WORD = re.compile(r"[\w-]+")
_LEADING_NAME = re.compile(r"[A-Za-z]\w*")  # the key of "Db.arn"
_PATTERN = re.compile(r"[\w*?]+")


class Mention(NamedTuple):
    """A name in the code, and the way in which it is written."""

    # `var.name` or its declaration; x["Name"]; x.Name, lookup(x, "Name") or a list's item; a key or glob in `keys`
    form: Literal["variable", "index", "member", "pattern"]
    name: str
    at: Position


class AttributeIndex:
    """The attributes of some blocks by the words in them, so that only those with a wanted word are parsed."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._variables: list[Block] = []
        self._attributes: list[tuple[Mapping[str, Expression], str]] = []
        self._by_word: dict[str, list[int]] = {}  # positions in `_attributes`
        for block in blocks:
            if block.kind == "variable" and block.labels:
                self._variables.append(block)
            self._add(block)

    def mentions(self, words: Collection[str]) -> Iterator[Mention]:
        """The mentions of these words, and every pattern. Other names on the same lines come too."""
        yield from (Mention("variable", block.labels[0], block.at) for block in self._variables)
        for number in sorted({number for word in (*words, _KEYS) for number in self._by_word.get(word, ())}):
            attributes, name = self._attributes[number]
            if name == _KEYS:
                yield from _patterns(attributes[name])
            yield from (mention for node in attributes[name].walk() for mention in _mentions(node))

    def _add(self, block: Block) -> None:
        attributes = block.attributes
        for name in attributes:
            # What is parsed already costs nothing to look at, so it goes under the word that is always wanted.
            written = attributes.written(name) if isinstance(attributes, LazyAttributes) else _KEYS
            for word in {name, *_WORD.findall(written)}:
                self._by_word.setdefault(word, []).append(len(self._attributes))
            self._attributes.append((attributes, name))
        for inner in block.blocks:
            self._add(inner)


def _mentions(node: Expression) -> Iterator[Mention]:
    match node:
        case Access(operands=(Name(name="var"), key)):
            yield Mention("variable", str(key_of(node)), key.at)
        case Access(operands=(_, key)):
            yield from _named("index" if key.source.startswith('"') else "member", [key])
        case Splat(keys=keys, later_keys=later):
            yield from _named("member", filter(None, (*keys, *later)))
        case Array(operands=items):
            yield from _named("index", items[:1])
            yield from _named("member", items[1:])
        case FunctionCall(function=function, operands=arguments) if function.isidentifier():
            yield from _named("member", arguments[1:])
        case Object():
            for name, value in node.pairs:
                if literal_text(name) == _KEYS:
                    yield from _patterns(value)


def _named(form: Literal["index", "member"], expressions: Iterable[Expression]) -> Iterator[Mention]:
    for expression in expressions:
        start = expression.operands[0] if isinstance(expression, StringTemplate) else expression
        if name := _LEADING_NAME.match(literal_text(start) or ""):
            yield Mention(form, name[0], expression.at)


def _patterns(value: Expression) -> Iterator[Mention]:
    for item in value.operands if isinstance(value, Array) else [value]:
        yield from (Mention("pattern", text, item.at) for text in _PATTERN.findall(literal_text(item) or ""))
