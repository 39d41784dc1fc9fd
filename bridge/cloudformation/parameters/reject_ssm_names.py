"""A constraint for an SSM parameter that the copy makes plain. It rejects the name that an old file would pass."""

import re

from bridge.cloudformation.parameters.only_value import (
    TAKES_A_PATTERN,
    Fields,
    allowed_texts,
    allowing_only,
    escaped,
)
from bridge.cloudformation.parsing.intrinsics import MARK
from bridge.cloudformation.parsing.template import Parameter
from bridge.resolve import Value

_DESCRIPTION = "must come from the parameter file that was generated with this template"
_LONGEST_SPELLED = 256
_NAME_START = "/|arn:[^:]*:ssm:"


def guard_fields(parameter: Parameter, kind: str, text: str, value: Value, *, is_hidden: bool) -> Fields:
    """The fields to add to its declaration, now of type `kind`, so that it takes `text` and refuses a name."""
    allowed = allowed_texts(kind, text)
    is_plain = text.isascii() and text.isprintable() and text == text.strip() and len(text) <= _LONGEST_SPELLED
    may_spell = is_plain and not (is_hidden or value.secret or MARK.search(text))
    # Where CloudFormation wants an id or a number, it refuses a name by itself.
    fields = allowing_only(kind, text) if may_spell else {}
    if kind in TAKES_A_PATTERN and not fields:
        fields = {"AllowedPattern": _anything_but_a_name(parameter, allowed, value)}
    return fields and fields | {"ConstraintDescription": _DESCRIPTION}


def _anything_but_a_name(parameter: Parameter, allowed: tuple[str, ...], value: Value) -> str:
    names = dict.fromkeys((value.name, parameter.default, *(parameter.constraints.allowed_values or ())))
    refused = [f"{escaped(name)}(:.*)?$" for name in names if name and name.isascii() and not MARK.search(name)]
    refused = [each for each in (*refused, _NAME_START) if not any(re.match(each, item) for item in allowed)]
    return (f"(?!{'|'.join(refused)})" if refused else "") + r"[\s\S]*"
