"""Compare two targets' locks, entry by entry."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from bridge.lock import Lock
from bridge.locking.changes import diff_of, is_encoded_key
from bridge.locking.counterparts import TargetEntry, counterparts_by_place, have_one_source
from bridge.locking.moves import has_other_version
from bridge.locking.sides import Side, hidden_entries
from bridge.locking.versions import Versions
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.manifest.specs import SecretSpec
from bridge.model.address import SSM_PATH, Address, fold
from bridge.model.consumer import Publisher
from bridge.model.problems import BridgeError, Problem
from bridge.resolve.value import text_and_items
from bridge.run.session import Session
from bridge.userdata.decode import decode

State = Literal["same", "differs", "unknown", "only_left", "only_right"]


class KeyReading(NamedTuple):
    """What the manifest has a key take from its entry."""

    json_key: str | None
    is_decoded: bool


def _reading_of(scope: Scope, key: str | None) -> KeyReading:
    name = scope.by_folded.get(fold(key or ""), "")
    declared = scope.keys.get(name)
    if declared and isinstance(declared.spec, SecretSpec):
        return KeyReading(declared.spec.key and scope.expand(declared.spec.key, declared.at), False)
    # A parameter under a path is read as the path says.
    paths = (path for path in scope.keys if scope.keys[path].spec.kind == SSM_PATH and (key or "").startswith(path))
    return KeyReading(None, is_encoded_key(scope, name or next(paths, "")))


def _verdict(
    left: TargetEntry, right: TargetEntry, readings: tuple[KeyReading, KeyReading], *, is_secret: bool
) -> tuple[State, str | None]:
    """Return the state, and the reason where that is `unknown`. The entries hold no text that is secret."""
    one, other = left.entry, right.entry
    if one.is_absent or other.is_absent:
        return ("unknown", "neither exists") if one.is_absent and other.is_absent else ("differs", None)
    if one.value is not None and other.value is not None:
        is_same = _content(left, readings[0]) == _content(right, readings[1])
    elif not have_one_source(left, right):
        if left.address.is_user_data and right.address.is_user_data:
            return "unknown", "it may have been built from what is now secret"
        why = "a secret's value is never read" if is_secret else "a pin's value is not in the lock"
        return "unknown", f"{why}, and these are two sources"
    elif readings[0] != readings[1]:
        is_same = False
    elif one.version and other.version:
        is_same = not has_other_version(left.address, one, other)
    else:
        return "unknown", "the secret is not pinned, so the locks have no version"
    return "same" if is_same else "differs", None


def _reading_difference(one: KeyReading, other: KeyReading) -> str | None:
    if one.json_key != other.json_key:
        return "each takes another `key` of the secret"
    return "only one has `decode`" if one.is_decoded != other.is_decoded else None


def _content(side: TargetEntry, reading: KeyReading) -> object:
    """A list's items count as well as its text, since an item may hold a comma."""
    if side.address.is_path:
        return sorted(name.removeprefix(side.address.name) for name in side.entry.value or ())
    text, items = text_and_items(side.entry)
    if reading.is_decoded:
        with suppress(BridgeError):  # a deploy reports it
            return decode(text or "").text
    return items if items and any("," in item for item in items) else text


@dataclass(frozen=True, kw_only=True, slots=True)
class EntryPair:
    key: str | None  # None for templates' pins
    left: TargetEntry | None  # both are without their text, if that is secret
    right: TargetEntry | None
    state: State
    reason: str | None = None  # why they cannot be compared, or why they differ where the entries do not show it
    is_secret: bool
    diff: tuple[str, ...] = ()
    publishers: tuple[Publisher | None, Publisher | None]  # where a side has one, its entry is the last value seen

    @property
    def is_listed(self) -> bool:
        """What is the same gets a row only if it is held."""
        return self.state != "same" or any(side and side.is_held for side in (self.left, self.right))


@dataclass(frozen=True, kw_only=True, slots=True)
class LockPair:
    left: Target
    right: Target
    entries: list[EntryPair]
    warnings: list[Problem] = field(default_factory=list)

    @property
    def differs(self) -> bool:
        return any(entry.state not in ("same", "unknown") for entry in self.entries)

    @property
    def has_unknown(self) -> bool:
        return any(entry.state == "unknown" for entry in self.entries)


def compare_sides(session: Session, left: Side, right: Side, others: Sequence[Lock], *, shows_values: bool) -> LockPair:
    """`others` are further locks, which only tell what is secret."""
    hidden = hidden_entries(session, [left, right], others)
    pair = _lock_pair(left, right, hidden)
    if not shows_values:
        return pair
    listed = [entry for entry in pair.entries if entry.is_listed]
    left, left_secrets, left_warnings = _described(session, left, [entry.left for entry in listed])
    right, right_secrets, right_warnings = _described(session, right, [entry.right for entry in listed])
    pair = _lock_pair(left, right, hidden | left_secrets | right_secrets)
    return replace(pair, warnings=left_warnings + right_warnings)


def _described(
    session: Session, side: Side, listed: Sequence[TargetEntry | None]
) -> tuple[Side, set[Address], list[Problem]]:
    """Return the side with what AWS tells of these entries, those that turn out to be secret, and warnings."""
    versions, entries = Versions(session, side), side.lock.entries
    addresses = {each.address for each in listed if each}
    described = versions.described({(address, entries[address]) for address in addresses})
    secret = versions.hidden(entries)
    lock = replace(side.lock, entries={**entries, **{address: entry for (address, _), entry in described.items()}})
    return side._replace(lock=lock), secret, versions.warnings


def _lock_pair(left: Side, right: Side, hidden: set[Address]) -> LockPair:
    entries = [_entry_pair(left, right, key, addresses, hidden) for key, *addresses in _address_pairs(left, right)]
    return LockPair(left=left.scope.target, right=right.scope.target, entries=entries)


def _entry_pair(
    left: Side, right: Side, key: str | None, addresses: Sequence[Address | None], hidden: set[Address]
) -> EntryPair:
    is_secret = not hidden.isdisjoint(addresses)
    one, other = _locked(left.lock, addresses[0], is_secret), _locked(right.lock, addresses[1], is_secret)
    publishers = one and left.lock.publishers.get(one.address), other and right.lock.publishers.get(other.address)
    state: State = "only_left" if one else "only_right"
    pair = EntryPair(key=key, left=one, right=other, state=state, is_secret=is_secret, publishers=publishers)
    if not (one and other):
        return pair
    readings = _reading_of(left.scope, key), _reading_of(right.scope, key)
    state, reason = _verdict(one, other, readings, is_secret=is_secret)
    if state != "differs":
        return replace(pair, state=state, reason=reason)
    diff = diff_of(one.entry, other.entry, is_encoded=any(reading.is_decoded for reading in readings))
    return replace(pair, state=state, reason=_reading_difference(*readings), diff=diff)


def _locked(lock: Lock, address: Address | None, is_secret: bool) -> TargetEntry | None:
    if address is None:
        return None
    entry = lock.entries[address]
    return TargetEntry(address, replace(entry, value=None) if is_secret else entry, lock.region, address in lock.held)


def _address_pairs(left: Side, right: Side) -> Iterator[tuple[str | None, Address | None, Address | None]]:
    """Entries pair by key, then by their place in a template, then by address.

    Unlike `counterparts`, which finds the one entry to promote from, this lists every entry of both locks.
    """
    ours, theirs = (
        {fold(key): address for key, address in side.lock.keys.items() if address in side.lock.entries}
        for side in (left, right)
    )
    names = {fold(key): key for key in (*left.lock.keys, *right.lock.keys) if fold(key) in ours or fold(key) in theirs}
    yield from ((names[key], ours.get(key), theirs.get(key)) for key in sorted(names))
    by_key = {(ours.get(key), theirs.get(key)) for key in names}
    places = counterparts_by_place(left.outcomes, right.outcomes)
    by_place = {(one, other) for one, others in places.items() for other in others} - by_key
    rest_left = left.lock.entries.keys() - {one for one, _ in (*by_key, *by_place)}
    rest_right = right.lock.entries.keys() - {other for _, other in (*by_key, *by_place)}
    yield from ((None, one, other) for one, other in sorted(by_place))
    for rest in sorted(rest_left | rest_right):
        yield None, rest if rest in left.lock.entries else None, rest if rest in right.lock.entries else None
