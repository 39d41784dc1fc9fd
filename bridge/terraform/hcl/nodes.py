"""Terraform's language as a small tree, the same for native and JSON syntax."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol

from bridge.model.problems import Position


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class Expression:
    at: Position
    source: str
    operands: tuple["Expression", ...] = ()

    def walk(self) -> Iterator["Expression"]:
        yield self
        for operand in self.operands:
            yield from operand.walk()


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class Literal(Expression):
    value: str | Decimal | bool | None


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class Name(Expression):
    """The start of a reference, such as `var`."""

    name: str


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class FunctionCall(Expression):
    """A function or an operator. The conditional is `?`."""

    function: str


class StringTemplate(Expression):
    """Text made of its operands. A lone interpolation keeps its own type."""


class Access(Expression):
    """`a.b` or `a["b"]`: the operands are the collection and the key."""


class Array(Expression):
    """`[a, b]`"""


class Object(Expression):
    """`{a = b}`: the operands are keys and values in turn."""

    @property
    def pairs(self) -> Iterator[tuple[Expression, Expression]]:
        return zip(self.operands[::2], self.operands[1::2], strict=True)


class Unevaluated(Expression):
    """An expression with a form of its own. The operands hold every reference in it."""


class Unparsed(Expression):
    """An attribute's value that has a syntax error. Its module's `faults` say which.

    The operands are whatever looks like a reference in it, so that the error hides no use of a value.
    """


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class For(Unevaluated):
    """`[for names in collection : result if condition]`, or with `key => result` in braces."""

    names: tuple[str, ...]
    collection: Expression
    key: Expression | None = None
    result: Expression
    condition: Expression | None = None
    is_grouped: bool = False


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class Splat(Unevaluated):
    """`a[*].b` or `a.*.b`"""

    collection: Expression
    keys: tuple[Expression | None, ...]  # into each item; None for a further `[*]`
    later_keys: tuple[Expression, ...] = ()  # into the result, as the last of `a.*.b[0]` is


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class ExpandedCall(Unevaluated):
    """`f(a, b...)`"""

    function: str


class LazyAttributes(Mapping[str, Expression]):
    """Attributes whose expressions are built when they are first read. Asking for their names builds none."""

    def __init__(self, file: "LazyFile", spans: Mapping[str, tuple[int, int]]) -> None:
        self._file, self._spans = file, spans

    def __getitem__(self, name: str) -> Expression:
        return self._file.expression(self._spans[name])

    def __contains__(self, name: object) -> bool:
        return name in self._spans

    def __iter__(self) -> Iterator[str]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)

    def written(self, name: str) -> str:
        """The text as it is written, without its comments."""
        return self._file.written(self._spans[name])

    def only(self, name: str) -> tuple["LazyAttributes", Position]:
        """One attribute, and where its expression starts."""
        return LazyAttributes(self._file, {name: self._spans[name]}), self._file.start_of(self._spans[name])


class LazyFile(Protocol):
    def expression(self, span: tuple[int, int]) -> Expression: ...

    def written(self, span: tuple[int, int]) -> str: ...

    def start_of(self, span: tuple[int, int]) -> Position: ...


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class Block:
    """A whole file is a block with an empty kind."""

    kind: str
    labels: tuple[str, ...] = ()
    attributes: Mapping[str, Expression]
    blocks: tuple["Block", ...] = ()
    at: Position

    @property
    def address(self) -> str:
        """Its kind and labels, such as `data.aws_ami.base`."""
        return ".".join((self.kind, *self.labels))

    def of_kind(self, kind: str) -> list["Block"]:
        return [block for block in self.blocks if block.kind == kind]

    def expressions(self, *words: str, up_to: int | None = None) -> Iterator[Expression]:
        return (expression for _, expression in self.arguments(*words, up_to=up_to))

    def arguments(self, *words: str, up_to: int | None = None) -> Iterator[tuple[str, Expression]]:
        """The name and expression of each attribute, in inner blocks too.

        With `words`, it may leave out those that hold none of them or are longer than `up_to`, which spares
        building them.
        """
        attributes = self.attributes
        for name in attributes:
            written = attributes.written(name) if words and isinstance(attributes, LazyAttributes) else None
            if written is None or (len(written) <= (up_to or len(written)) and any(word in written for word in words)):
                yield name, attributes[name]
        for block in self.blocks:
            yield from block.arguments(*words, up_to=up_to)


def literal_text(expression: Expression | None) -> str | None:
    return expression.value if isinstance(expression, Literal) and isinstance(expression.value, str) else None


def split_reference(expression: Expression) -> tuple[Expression, list[Access]]:
    """`a.b.c` gives `a`, and the accesses `a.b` and `a.b.c`."""
    steps: list[Access] = []
    while isinstance(expression, Access):
        steps.insert(0, expression)
        expression = expression.operands[0]
    return expression, steps


def key_of(step: Access) -> str | Decimal | None:
    key = step.operands[1]
    return key.value if isinstance(key, Literal) and isinstance(key.value, str | Decimal) else None


def reference_path(expression: Expression) -> list[str]:
    """`var.a[0]` gives var, a and 0, and a key that is computed is empty. What is no reference gives nothing."""
    start, steps = split_reference(expression)
    keys = ("" if key is None else str(key) for key in map(key_of, steps))
    return [start.name, *keys] if isinstance(start, Name) and steps else []


def unwrapped(expression: Expression) -> Expression:
    """`"${a}"` gives `a`, which has the same value."""
    is_lone = isinstance(expression, StringTemplate) and len(expression.operands) == 1
    return expression.operands[0] if is_lone else expression
