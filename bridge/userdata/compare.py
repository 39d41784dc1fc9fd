"""Say how user data differs, whatever it is wrapped in."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum

from bridge.model.problems import BridgeError, Problem
from bridge.userdata.credential_lines import holds_any, masked_diff
from bridge.userdata.decode import Decoded, decode
from bridge.userdata.mime import UNCLOSED
from bridge.userdata.unified_diff import line_diff

_HASH_OF_NOTHING = hashlib.sha1(b"", usedforsecurity=False).hexdigest()


class Status(str, Enum):
    """A status says how two user data differ. The values are those of the JSON report."""

    SAME = "same"
    WRAPPING = "wrapping"
    LINE_ENDS = "line-ends"
    CHANGED = "changed"
    ADDED = "added"
    REMOVED = "removed"
    OLD_HASHED = "old-hashed"
    NEW_HASHED = "new-hashed"
    UNKNOWN = "unknown"
    UNREADABLE = "unreadable"


@dataclass(frozen=True, kw_only=True, slots=True)
class Pair:
    name: str
    old: bytes | str | None  # in any wrapping; None where there is no user data
    new: bytes | str | None
    replaces: bool | None = None  # None where that is not known
    sensitive: bool = False  # its text is shown only on request
    secret: bool = False  # its text may hold a secret of the manifest, and is never shown
    credentials: frozenset[str] = frozenset()  # texts that make it sensitive, if either side holds one
    inputs: frozenset[tuple[str, str]] = frozenset()  # the parameters that a stack's user data reads, with their texts
    unknown: bool = False  # the new user data is known only once it is applied
    old_is_base64: bool = False  # see `decode`
    new_is_base64: bool = False
    placeholders: tuple[str, ...] = ()  # see `decode`


@dataclass(frozen=True, kw_only=True, slots=True)
class UserDataChange:
    name: str
    status: Status
    replaces: bool | None
    hidden: bool = False  # sensitive, so `lines` is empty
    masked: bool = False  # a mask stands in `lines` for what may be a credential
    old_encoding: str | None = None
    new_encoding: str | None = None
    line_ends: tuple[str, str] | None = None  # old and new, where they differ; `lines` leaves that out
    lines: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()  # why it is unreadable

    @property
    def differs(self) -> bool:
        """User data that is unknown or unreadable counts as different."""
        return self.status not in (Status.SAME, Status.WRAPPING)


def compare(pairs: Iterable[Pair], *, show_sensitive: bool = False) -> list[UserDataChange]:
    """Return one change for each pair. An unreadable one holds its problems, so that it does not hide the rest."""
    changes = []
    for pair in pairs:
        change = _compare(pair)
        if change.lines and pair.secret:
            change = replace(change, lines=(), hidden=True)
        elif change.lines and not show_sensitive:
            change = _without_credentials(change, pair)
        changes.append(change)
    return changes


def _without_credentials(change: UserDataChange, pair: Pair) -> UserDataChange:
    """A known credential hides the whole diff, since the other side may hold an earlier one that is not known."""
    sides = ((pair.old, pair.old_is_base64), (pair.new, pair.new_is_base64))
    texts = [decode(data, is_base64=is_base64).text for data, is_base64 in sides if data is not None]
    if pair.sensitive or any(holds_any(text, pair.credentials) for text in texts):
        return replace(change, lines=(), hidden=True)
    lines = masked_diff(change.lines, *texts)
    return replace(change, lines=lines, masked=lines != change.lines)


def _compare(pair: Pair) -> UserDataChange:
    change = UserDataChange(name=pair.name, status=Status.SAME, replaces=pair.replaces)
    if pair.unknown:
        return replace(change, status=Status.UNKNOWN)
    problems: list[Problem] = []

    def read(side: str, data: bytes | str | None, is_base64: bool) -> Decoded | None:
        if data is not None:
            try:
                return decode(data, name=f"{pair.name}, {side}", is_base64=is_base64, placeholders=pair.placeholders)
            except BridgeError as cause:
                problems.extend(cause.problems)
        return None

    old, new = read("old", pair.old, pair.old_is_base64), read("new", pair.new, pair.new_is_base64)
    if problems and pair.old == pair.new:  # an old fault must not fail every later plan
        return change
    if problems:
        return replace(change, status=Status.UNREADABLE, problems=tuple(problems))
    warnings = new.warnings if new and not new.is_hash else ()
    if old and old.is_unclosed and not (new and new.is_unclosed):  # the one old fault that can make a diff wrong
        warnings += (f"on the old side, {UNCLOSED}",)
    change = replace(
        change,
        old_encoding=old.encoding if old else None,
        new_encoding=new.encoding if new else None,
        warnings=warnings,
    )
    old, new = (None if side is None or side.sha1 == _HASH_OF_NOTHING else side for side in (old, new))
    if old and new:
        return _between(old, new, change)
    if new:
        return replace(change, status=Status.ADDED, lines=() if new.is_hash else tuple(line_diff("", new.text)))
    if old:
        return replace(change, status=Status.REMOVED, lines=() if old.is_hash else tuple(line_diff(old.text, "")))
    return change


def _between(old: Decoded, new: Decoded, change: UserDataChange) -> UserDataChange:
    if old.is_hash or new.is_hash:
        if old.sha1 in (new.sha1, *new.hashes) or new.sha1 in old.hashes:
            return change
        if new.is_hash:
            return replace(change, status=Status.NEW_HASHED)
        return replace(change, status=Status.OLD_HASHED, lines=tuple(line_diff("", new.text)))
    if old.text == new.text:
        return change if old.hashes == new.hashes else replace(change, status=Status.WRAPPING)
    before, after = (side.text.replace("\r\n", "\n") for side in (old, new))
    ends = (_line_ends(old.text), _line_ends(new.text))
    if before == after:
        return replace(change, status=Status.LINE_ENDS, line_ends=ends)
    if ends[0] != ends[1] and "\n" in before and "\n" in after:  # or else every line would seem changed
        return replace(change, status=Status.CHANGED, line_ends=ends, lines=tuple(line_diff(before, after)))
    return replace(change, status=Status.CHANGED, lines=tuple(line_diff(old.text, new.text)))


def _line_ends(text: str) -> str:
    every, windows = text.count("\n"), text.count("\r\n")
    return "LF" if not windows else "CRLF" if windows == every else "mixed"
