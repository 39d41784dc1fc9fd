"""Which items a text stands for. Terraform and CloudFormation both go by this, so they get the same list."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from bridge.model.problems import Position, Problem

_SPACE = " \t\r\n"
_MEANT_AS_JSON = re.compile(
    r"""\s*(?: \{\s*["'}] | \[\s*(?: ["'\[{] | (?:[-0-9.eE+]+|true|false|null)\s*, )
        | \[ (?![0-9a-fA-F:.]*:[0-9a-fA-F:.]*\]) [^\]]* \]\s*\Z )  # in one pair of brackets, and no IPv6 address
    """,
    re.VERBOSE,
)


class NotAList(ValueError):
    """The text is meant as JSON, and is no list of texts. The message does not quote it."""


def is_meant_as_json(text: str) -> bool:
    return _MEANT_AS_JSON.match(text) is not None


def split_items(text: str) -> tuple[str, ...]:
    """The items between commas, trimmed as CloudFormation trims them.

    >>> split_items("a, b"), split_items("")
    (('a', 'b'), ())
    """
    return tuple(item.strip(_SPACE) for item in text.split(",")) if text else ()


def items_of(text: str) -> tuple[str, ...]:
    """The items that a text gives to a list parameter or variable.

    >>> items_of('["a", 1.10, true]')
    ('a', '1.10', 'true')
    """
    if not is_meant_as_json(text):
        return split_items(text)
    try:
        data = json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        raise NotAList("is not valid JSON") from None
    if not isinstance(data, list) or not all(isinstance(item, str | bool) for item in data):
        raise NotAList("is not a list of texts")
    return tuple(item if isinstance(item, str) else json.dumps(item) for item in data)


def read_string_list(stored: str) -> tuple[str, tuple[str, ...]]:
    """A StringList's text and items. Terraform's `jsonencode` stores one as JSON; any other keeps its text."""
    with suppress(NotAList):
        if is_meant_as_json(stored):
            return ",".join(items := items_of(stored)), items
    return stored, split_items(stored)


def item_with_comma(items: Sequence[str]) -> int | None:
    """The number of the first item that would come apart if the list were joined by commas."""
    return next((number for number, item in enumerate(items, 1) if "," in item), None)


def item_with_space(items: Sequence[str]) -> int | None:
    """The number of the first item that CloudFormation would trim."""
    return next((number for number, item in enumerate(items, 1) if item != item.strip(_SPACE)), None)


def empty_list_warning(name: str, source: str, at: Position) -> Problem:
    return Problem(
        at=at,
        message=f"{source} is an empty list, so {name} gets one empty item where Terraform gets none",
        fix=f"have the template test for that, as in `!Equals [!Join ['', !Ref {name}], '']`",
    )
