"""Constraints under which a parameter takes one text alone."""

import re
from decimal import Decimal, InvalidOperation

from bridge.cloudformation.parsing.repackaging import loses_quotes
from bridge.cloudformation.parsing.template import is_list_type
from bridge.resolve import lists

Fields = dict[str, str | tuple[str, ...]]

TAKES_A_PATTERN = ("String", "CommaDelimitedList")
_SPECIAL = re.compile(r"[\\.^$|?*+()\[\]{}]")  # to Java, whose patterns CloudFormation uses
_NOT_PRINTABLE = re.compile(r"[^ -~\U00010000-\U0010ffff]")


def allowed_texts(kind: str, text: str) -> tuple[str, ...]:
    """A list's constraint holds for each item. The whole text is allowed too, for tools that do not split it."""
    return tuple(dict.fromkeys((*lists.split_items(text), text))) if is_list_type(kind) else (text,)


def allowing_only(kind: str, text: str) -> Fields:
    """The constraint for a parameter of this type; none if the type takes none that would last."""
    allowed = allowed_texts(kind, text)
    if kind in TAKES_A_PATTERN:  # with AllowedValues, cfn-lint would report each branch for another value
        return {"AllowedPattern": _pattern_of(allowed)}
    if not any(map(loses_quotes, allowed)):
        return {"AllowedValues": allowed}
    try:
        return dict.fromkeys(("MinValue", "MaxValue"), str(Decimal(text))) if kind == "Number" else {}
    except InvalidOperation:
        return {}


def _pattern_of(allowed: tuple[str, ...]) -> str:
    r"""
    >>> print(_pattern_of(("db.example", "é")), _pattern_of(("1234e56",)))
    db\.example|\u00e9 (1234e56)
    """
    pattern = "|".join(map(escaped, allowed))
    return f"({pattern})" if loses_quotes(pattern) else pattern


def escaped(text: str) -> str:
    return _NOT_PRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", _SPECIAL.sub(r"\\\g<0>", text))
