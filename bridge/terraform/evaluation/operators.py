"""Terraform's operators, but for those that may leave an operand out."""

import operator
from collections.abc import Callable
from decimal import Decimal
from types import EllipsisType

from bridge.terraform.evaluation.values import (
    CallingScope,
    HclValue,
    InvalidValue,
    SetValue,
    as_bool,
    as_integer,
    as_number,
    known,
    unsupported,
)

COMPARISONS: dict[str, Callable[[Decimal, Decimal], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
ARITHMETIC: dict[str, Callable[[Decimal, Decimal], Decimal]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}


def call(sign: str, operands: list[HclValue], context: CallingScope) -> HclValue | EllipsisType:
    match sign, operands:
        case "==" | "!=", [left, right]:
            return equal(left, right, context) == (sign == "==")
        case "!", [flag]:
            return not as_bool(flag)
        case "-", [number]:
            return as_number(as_number(number).copy_negate())
        case _, [left, right] if sign in COMPARISONS:
            return COMPARISONS[sign](as_number(left), as_number(right))
        case _, [left, right] if sign in ARITHMETIC:
            # Terraform's fractions are binary, so only whole numbers are sure to agree.
            first, second = as_integer(left), as_integer(right)
            if (sign in "/%" and second == 0) or (sign == "/" and first % second) or (sign == "%" and first < 0):
                raise unsupported("a division that gives no whole number")
            return as_number(ARITHMETIC[sign](Decimal(first), Decimal(second)))
    return ...


def equal(left: HclValue, right: HclValue, context: CallingScope) -> bool:
    match known(left), known(right):
        case (None, _) | (_, None):
            return left is right
        case str(), str():
            return left == right if "" in (left, right) else context.filled(left) == context.filled(right)
        case Decimal(), Decimal():
            return as_number(left) == as_number(right)
        case bool(), bool():
            return left is right
        case (list(one), list(other)) if len(one) != len(other):
            return False
        case (dict(first), dict(second)) if first.keys() != second.keys():
            return False
    # Collections are equal only if their types are, and a value from outside the code may have another type there.
    raise unsupported("a comparison of collections, or of values of different types")


def member_of(collection: HclValue, key: HclValue, context: CallingScope, source: str) -> HclValue:
    """`collection[key]`, which may be an unknown member."""
    match known(collection):
        case dict(members):
            if (name := context.filled(key)) in members:
                return members[name]
        case SetValue():
            raise unsupported("an index into a set")
        case list(items):
            if 0 <= (index := as_integer(key)) < len(items):
                return items[index]
    raise InvalidValue(f"{source} has no value")
