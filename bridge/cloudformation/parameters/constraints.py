"""Check a value as CloudFormation would: its parameter's type, its constraints, and the size limit."""

import re
from collections.abc import Iterator
from decimal import Decimal

from bridge.cloudformation.parameters.patterns import matches_pattern
from bridge.cloudformation.parsing.template import Parameter, is_list_type

MAX_VALUE_BYTES = 4096

_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,4})?")
_ID_PREFIXES = {
    "AWS::EC2::Image::Id": "ami-",
    "AWS::EC2::Instance::Id": "i-",
    "AWS::EC2::SecurityGroup::Id": "sg-",
    "AWS::EC2::Subnet::Id": "subnet-",
    "AWS::EC2::Volume::Id": "vol-",
    "AWS::EC2::VPC::Id": "vpc-",
}


def violations(parameter: Parameter, text: str, declared_type: str | None = None) -> list[str]:
    """How the text fails, each as the end of a sentence about it. None repeats the text.

    With `declared_type`, the copy declares the parameter so, without constraints.
    """
    if (size := len(text.encode(errors="replace"))) > MAX_VALUE_BYTES:
        return [f"is {size:,} bytes long, and a parameter takes at most {MAX_VALUE_BYTES:,}"]
    kind = declared_type or parameter.type
    found: list[str] = []
    for item in _items(text, kind):
        if "Number" in kind and "SSM" not in kind and not _NUMBER.fullmatch(item):
            found.append("is not a number")
        elif declared_type is None:
            found += _constraint_violations(parameter, item)
    return [f"has an item that {problem}" if is_list_type(kind) else problem for problem in dict.fromkeys(found)]


def caveat(parameter: Parameter, text: str, declared_type: str | None = None) -> str | None:
    """What could not be checked, or looks wrong though only AWS can tell."""
    kind = declared_type or parameter.type
    pattern = parameter.constraints.allowed_pattern
    items = _items(text, kind) if declared_type is None and len(text) <= MAX_VALUE_BYTES else []
    if pattern is not None and any(matches_pattern(pattern, item) is None for item in items):
        return "could not be checked against AllowedPattern here, so CloudFormation will be the first to check it"
    prefix = _ID_PREFIXES.get(kind.removeprefix("List<").removesuffix(">"))
    if prefix and not all(item.strip().startswith(prefix) for item in text.split(",")):
        return f"does not look like {kind}: ids of that type start with {prefix}"
    return None


def _items(text: str, kind: str) -> list[str]:
    return [item.strip() for item in text.split(",")] if is_list_type(kind) else [text]


def _constraint_violations(parameter: Parameter, item: str) -> Iterator[str]:
    rules = parameter.constraints
    number = _number(item) if "Number" in parameter.type else None
    allowed = rules.allowed_values
    if allowed is not None and item not in allowed and (number is None or number not in map(_number, allowed)):
        shown = ", ".join(value or '""' for value in allowed[:20]) + (", ..." if len(allowed) > 20 else "")
        yield "is not one of its AllowedValues" + ("" if parameter.no_echo else f" ({shown})")
    if number is not None:
        if (least := _number(rules.min_value)) is not None and number < least:
            yield f"is below its MinValue, {rules.min_value}"
        if (most := _number(rules.max_value)) is not None and number > most:
            yield f"is above its MaxValue, {rules.max_value}"
        return
    if rules.allowed_pattern is not None and matches_pattern(rules.allowed_pattern, item) is False:
        yield f"does not match its AllowedPattern, {rules.allowed_pattern}"
    if not parameter.is_split:
        if (least := _number(rules.min_length)) is not None and len(item) < least:
            yield f"is shorter than its MinLength, {rules.min_length}"
        if (most := _number(rules.max_length)) is not None and len(item) > most:
            yield f"is longer than its MaxLength, {rules.max_length}"


def _number(text: str | None) -> Decimal | None:
    return Decimal(text) if text is not None and _NUMBER.fullmatch(text) else None
