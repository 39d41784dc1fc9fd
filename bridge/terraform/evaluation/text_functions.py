"""Terraform's functions over text."""

import re
from collections.abc import Callable
from decimal import Decimal
from types import EllipsisType

from bridge.terraform.evaluation import patterns
from bridge.terraform.evaluation.values import (
    MAX_LENGTH,
    CallingScope,
    HclValue,
    InvalidValue,
    ListValue,
    as_integer,
    as_text,
    known,
    unsupported,
)
from bridge.terraform.hcl.masking import SPACES

_CHANGES: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "upper": str.upper,
    "trimspace": lambda text: text.strip(SPACES),
    "title": lambda text: re.sub(r"\b[a-z]", lambda letter: letter[0].upper(), text),
    "chomp": lambda text: text.rstrip("\r\n"),
}
_TESTS: dict[str, Callable[[str, str], bool]] = {
    "startswith": str.startswith,
    "endswith": str.endswith,
    "strcontains": str.__contains__,
}
_TRIMS: dict[str, Callable[[str, str], str]] = {
    "trim": str.strip,
    "trimprefix": str.removeprefix,
    "trimsuffix": str.removesuffix,
}
_VERB = re.compile(r"%(?:%|(?P<flag>[-0]?)(?P<width>[1-9][0-9]?)?(?:\[(?P<index>[1-9])\])?(?P<verb>.?))", re.DOTALL)


def call(function: str, arguments: list[HclValue], context: CallingScope) -> HclValue | EllipsisType:
    filled = context.filled
    match function, arguments:
        case "format", [str(pattern), *values]:
            return _format(pattern, values, context)
        case "formatlist", [str(pattern), *values]:
            return _format_list(pattern, values, context)
        case "join", [str(separator), list(items)]:
            context.spend(len(items) * (1 + len(separator) // 100))
            return as_text(separator.join(map(as_text, items)))
        case "split", [str(separator), text] if separator:
            return ListValue(filled(text).split(filled(separator)))
        case "length", [str(text)]:
            return Decimal(len(_characters(text, context)))
        case "substr", [text, offset, length]:
            return _kept(text, _substring(_characters(text, context), as_integer(offset), as_integer(length)), context)
        case "replace", [text, old, new]:
            return _kept(text, _replaced(filled(text), filled(old), filled(new), context), context)
        case "regex", [pattern, text]:
            if match := patterns.first_match(filled(pattern), filled(text), context):
                return patterns.captured(match)
            raise InvalidValue("a regular expression does not match")
        case "regexall", [pattern, text]:
            return patterns.all_captured(filled(pattern), filled(text), context)
        case _, [text] if function in _CHANGES and filled(text).isascii():
            return _kept(text, _CHANGES[function](filled(text)), context)
        case _, [text, part] if function in _TESTS:
            return _TESTS[function](filled(text), filled(part))
        case _, [text, part] if function in _TRIMS:
            return _kept(text, _TRIMS[function](filled(text), filled(part)), context)
    return ...


def _kept(before: HclValue, after: str, context: CallingScope) -> str:
    """Text that did not change keeps its placeholders."""
    return as_text(before if after == context.filled(before) else after)


def _characters(value: HclValue, context: CallingScope) -> str:
    """Terraform counts what a reader takes for one character, which CRLF is too."""
    if not (text := context.filled(value)).isascii() or "\r\n" in text:
        raise unsupported("the characters of a text that is not ASCII")
    return text


def _substring(text: str, offset: int, length: int) -> str:
    if offset < -len(text) or (offset < 0 and length == 0):
        raise unsupported("substr() and an unusual offset")
    return text[offset:] if length < 0 else text[offset:][:length]


def _replaced(text: str, old: str, new: str, context: CallingScope) -> str:
    if len(old) > 1 and old[0] == old[-1] == "/":
        return patterns.replaced(text, old[1:-1], new, context)
    if text.count(old) * len(new) > MAX_LENGTH:
        raise unsupported("too long a text")
    return text.replace(old, new)


def _format(pattern: str, values: list[HclValue], context: CallingScope) -> str:
    used = [0]

    def fill(verb: re.Match[str]) -> str:
        if verb[0] == "%%":
            return "%"
        context.spend()
        used.append(int(verb["index"] or used[-1] + 1))
        if used[-1] > len(values):
            raise unsupported("format() and too few values")
        return _formatted(known(values[used[-1] - 1]), verb, context)

    text = _VERB.sub(fill, pattern)
    if max(used) < len(values):
        raise unsupported("format() and too many values")
    return as_text(text)


def _formatted(value: HclValue, verb: re.Match[str], context: CallingScope) -> str:
    width, flag = int(verb["width"] or 0), verb["flag"]
    match verb["verb"], value:
        case ("s", _) | ("v", str()) if flag != "0":
            text = _characters(value, context) if width else as_text(value)
        case "v", bool() if not width:
            text = as_text(value)
        case "v", Decimal() if not width and abs(as_integer(value)) < 10**5:  # larger ones may get an exponent
            text = as_text(value)
        case "d", _:
            text = str(as_integer(value))
        case _:
            raise unsupported(f"format() and {verb[0]}")
    return text.zfill(width) if flag == "0" else text.ljust(width) if flag == "-" else text.rjust(width)


def _format_list(pattern: str, values: list[HclValue], context: CallingScope) -> HclValue:
    lengths = {len(value) for value in values if isinstance(value, list)} or {1}
    if len(lengths) > 1 or None in values:
        raise unsupported("formatlist() and lists of different lengths")
    rows = ([value[row] if isinstance(value, list) else value for value in values] for row in range(lengths.pop()))
    return ListValue(_format(pattern, row, context) for row in rows)
