"""A constraint for an SSM parameter that the copy makes plain. It rejects the name that an old file would pass."""

import re

from bridge.cloudformation.parsing.intrinsics import MARK
from bridge.cloudformation.parsing.template import Parameter, is_list_type
from bridge.resolve import Value, lists

_DESCRIPTION = "must come from the parameter file that was generated with this template"
_LONGEST_SPELLED = 256
_SPECIAL = re.compile(r"[\\.^$|?*+()\[\]{}]")  # to Java, whose patterns CloudFormation uses
_NAME_START = "/|arn:[^:]*:ssm:"


def guard_fields(parameter: Parameter, kind: str, text: str, value: Value) -> dict[str, str | tuple[str, ...]]:
    """The fields to add to its declaration, now of type `kind`, so that it takes `text` and refuses a name."""
    # A list's constraint holds for each item. The whole text is allowed too, for tools that do not split it.
    allowed = tuple(dict.fromkeys((*lists.split_items(text), text))) if is_list_type(kind) else (text,)
    is_plain = text.isascii() and text.isprintable() and text == text.strip() and len(text) <= _LONGEST_SPELLED
    may_spell = is_plain and not (parameter.no_echo or value.secret or MARK.search(text))
    if kind not in ("String", "CommaDelimitedList"):
        # These take no pattern, and CloudFormation itself refuses a name where it wants an id or a number.
        return {"AllowedValues": allowed, "ConstraintDescription": _DESCRIPTION} if may_spell else {}
    pattern = "|".join(map(_escaped, allowed)) if may_spell else _anything_but_a_name(parameter, allowed, value)
    return {"AllowedPattern": pattern, "ConstraintDescription": _DESCRIPTION}


def _anything_but_a_name(parameter: Parameter, allowed: tuple[str, ...], value: Value) -> str:
    names = dict.fromkeys((value.name, parameter.default, *(parameter.constraints.allowed_values or ())))
    refused = [f"{_escaped(name)}(:.*)?$" for name in names if name and name.isascii() and not MARK.search(name)]
    refused = [each for each in (*refused, _NAME_START) if not any(re.match(each, item) for item in allowed)]
    return (f"(?!{'|'.join(refused)})" if refused else "") + r"[\s\S]*"


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)
