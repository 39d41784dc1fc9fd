"""The stamp: a short digest that changes exactly when a value moves."""

import hashlib
import json
from collections.abc import Iterable
from typing import NamedTuple

from bridge.model.address import Address
from bridge.resolve import Value

VARIABLE = "PARAMBRIDGE_STAMP"
_LISTED = 5


class StampInput(NamedTuple):
    name: str  # as messages give it
    state: tuple[str, ...]  # never text that may be a credential: a short digest lets anyone test guesses
    source: Address | str | None = None  # an address, or a `value:` key


def input_of(value: Value) -> StampInput | None:
    """A version and its time, or else the text. A secret that is not pinned has neither."""
    if value.address and value.version:
        # A parameter that is made again starts at 1. A secret's id is unique, and only a lock has its time.
        state = (value.version, "" if value.type == "Secret" else value.modified or "")
        return StampInput(value.key, state, value.address)
    return (
        None if value.secret or value.text is None else StampInput(value.key, (value.text,), value.address or value.key)
    )


def stamp_of(inputs: Iterable[StampInput]) -> str:
    """It starts with a letter, so that no tool that rewrites the template reads a number.

    >>> stamp_of([StampInput("Host", ("/app/host", "3", ""))])
    'v6bc26b0a9f32'
    """
    states = sorted(state for _, state in {(each.source, each.state) for each in inputs})
    return "v" + hashlib.sha256(json.dumps(states).encode()).hexdigest()[:12]


def names_of(inputs: Iterable[StampInput]) -> str:
    names = sorted({each.name for each in inputs})
    more = len(names) - _LISTED
    return ", ".join(names) if more < 2 else f"{', '.join(names[:_LISTED])} and {more} more"
