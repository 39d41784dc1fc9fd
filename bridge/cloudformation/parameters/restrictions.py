"""The constraints that a copy adds to a parameter: to take one text alone, or to reject an SSM parameter's name."""

import re
from decimal import Decimal, InvalidOperation

from bridge.cloudformation.parsing.intrinsics import MARK
from bridge.cloudformation.parsing.scalars import loses_quotes
from bridge.cloudformation.parsing.template import Parameter, is_list_type
from bridge.resolve import Value, lists

Fields = dict[str, str | tuple[str, ...]]

_TAKES_A_PATTERN = ("String", "CommaDelimitedList")
_SPECIAL = re.compile(r"[\\.^$|?*+()\[\]{}]")  # to Java, whose patterns CloudFormation uses
_NOT_PRINTABLE = re.compile(r"[^ -~\U00010000-\U0010ffff]")
_DESCRIPTION = "must come from the parameter file that was generated with this template"
_LONGEST_SPELLED = 256
_NAME_START = "/|arn:[^:]*:ssm:"


def allowed_texts(kind: str, text: str) -> tuple[str, ...]:
    """The texts that a constraint must allow: each item of a list, and the whole for tools that do not split it."""
    return tuple(dict.fromkeys((*lists.split_items(text), text))) if is_list_type(kind) else (text,)


def allowing_only(kind: str, text: str) -> Fields:
    """The constraint for a parameter of this type; none if the type takes none that would last."""
    allowed = allowed_texts(kind, text)
    if kind in _TAKES_A_PATTERN:  # with AllowedValues, cfn-lint would report each branch for another value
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
    pattern = "|".join(map(_escaped, allowed))
    return f"({pattern})" if loses_quotes(pattern) else pattern


def _escaped(text: str) -> str:
    return _NOT_PRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", _SPECIAL.sub(r"\\\g<0>", text))


def guard_fields(parameter: Parameter, kind: str, text: str, value: Value, *, is_hidden: bool) -> Fields:
    """The fields that make a parameter, retyped to `kind`, take `text` and reject the name that an old file passes."""
    allowed = allowed_texts(kind, text)
    is_plain = text.isascii() and text.isprintable() and text == text.strip() and len(text) <= _LONGEST_SPELLED
    may_spell = is_plain and not (is_hidden or value.secret or MARK.search(text))
    # Where CloudFormation wants an id or a number, it refuses a name by itself.
    fields = allowing_only(kind, text) if may_spell else {}
    if kind in _TAKES_A_PATTERN and not fields:
        fields = {"AllowedPattern": _anything_but_a_name(parameter, allowed, value)}
    return fields and fields | {"ConstraintDescription": _DESCRIPTION}


def _anything_but_a_name(parameter: Parameter, allowed: tuple[str, ...], value: Value) -> str:
    names = dict.fromkeys((value.name, parameter.default, *(parameter.constraints.allowed_values or ())))
    refused = [f"{_escaped(name)}(:.*)?$" for name in names if name and name.isascii() and not MARK.search(name)]
    refused = [pattern for pattern in (*refused, _NAME_START) if not any(re.match(pattern, item) for item in allowed)]
    return (f"(?!{'|'.join(refused)})" if refused else "") + r"[\s\S]*"
