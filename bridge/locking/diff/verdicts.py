"""Whether two entries, of two targets' locks, hold the same."""

from contextlib import suppress
from enum import Enum
from typing import Literal, NamedTuple

from bridge.locking.changes import is_encoded_key
from bridge.locking.same_source import TargetEntry, is_same_source
from bridge.manifest.scope import Scope
from bridge.manifest.specs import SecretSpec
from bridge.model.address import SSM_PATH, fold
from bridge.model.problems import BridgeError
from bridge.resolve.value import text_and_items
from bridge.userdata.decode import decode

State = Literal["same", "differs", "unknown", "only_left", "only_right"]


class Unknown(Enum):
    """Why two entries cannot be compared. Each value is the reason as a report gives it."""

    SECRET = "a secret's value is never read, and these are two sources"
    NOT_PINNED = "the secret is not pinned, so the locks have no version"
    NO_VALUE = "a pin's value is not in the lock, and these are two sources"
    ABSENT = "neither exists"
    SCRIPT = "it may have been built from what is now secret"


class Reading(NamedTuple):
    """What the manifest has a key take from its entry."""

    json_key: str | None
    is_decoded: bool


def reading_of(scope: Scope, key: str | None) -> Reading:
    name = scope.by_folded.get(fold(key or ""), "")
    declared = scope.keys.get(name)
    if declared and isinstance(declared.spec, SecretSpec):
        return Reading(declared.spec.key and scope.expand(declared.spec.key, declared.at), False)
    # A parameter under a path is read as the path says.
    paths = (each for each in scope.keys if scope.keys[each].spec.kind == SSM_PATH and (key or "").startswith(each))
    return Reading(None, is_encoded_key(scope, name or next(paths, "")))


def reading_difference(one: Reading, other: Reading) -> str | None:
    if one.json_key != other.json_key:
        return "each takes another `key` of the secret"
    return "only one has `decode`" if one.is_decoded != other.is_decoded else None


def verdict(
    left: TargetEntry, right: TargetEntry, readings: tuple[Reading, Reading], *, is_secret: bool
) -> Literal["same", "differs"] | Unknown:
    """The entries hold no text that is secret."""
    one, other = left.entry, right.entry
    if one.is_absent or other.is_absent:
        return Unknown.ABSENT if one.is_absent and other.is_absent else "differs"
    if one.value is not None and other.value is not None:
        return "same" if _content(left, readings[0]) == _content(right, readings[1]) else "differs"
    if is_same_source(left, right):
        if readings[0] != readings[1]:
            return "differs"
        if not (one.version and other.version):
            return Unknown.NOT_PINNED
        # A parameter that is deleted and created again starts at version 1.
        is_made_again = left.address.is_parameter and one.modified != other.modified
        return "same" if one.version == other.version and not is_made_again else "differs"
    if left.address.is_user_data and right.address.is_user_data:
        return Unknown.SCRIPT
    return Unknown.SECRET if is_secret else Unknown.NO_VALUE


def _content(side: TargetEntry, reading: Reading) -> object:
    """A list's items count as well as its text, since an item may hold a comma."""
    if side.address.is_path:
        return sorted(name.removeprefix(side.address.name) for name in side.entry.value or ())
    text, items = text_and_items(side.entry)
    if reading.is_decoded:
        with suppress(BridgeError):  # a deploy reports it
            return decode(text or "").text
    return items if items and any("," in item for item in items) else text
