"""Two targets' locks, entry by entry."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from bridge.lock import Lock
from bridge.locking.changes import diff_of
from bridge.locking.counterparts import counterparts_by_place
from bridge.locking.diff.hiding import Side, hidden_entries
from bridge.locking.diff.locks import every_lock, required_lock, side_of
from bridge.locking.diff.verdicts import State, Unknown, reading_difference, reading_of, verdict
from bridge.locking.same_source import TargetEntry
from bridge.manifest import Target
from bridge.model.address import Address, Entry, fold
from bridge.model.problems import Problem, error
from bridge.run.session import Session
from bridge.run.targets import for_each_target


class Locked(NamedTuple):
    address: Address
    entry: Entry  # without its text, if that is secret
    is_held: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class EntryPair:
    key: str | None  # None for templates' pins
    left: Locked | None
    right: Locked | None
    state: State
    reason: Unknown | None = None
    cause: str | None = None  # why they differ, where the entries do not show it
    is_secret: bool
    diff: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class LockPair:
    left: Target
    right: Target
    entries: list[EntryPair]

    @property
    def differs(self) -> bool:
        return any(each.state not in ("same", "unknown") for each in self.entries)

    @property
    def has_unknown(self) -> bool:
        return any(each.state == "unknown" for each in self.entries)


def side_by_side(session: Session, targets: Sequence[Target]) -> tuple[list[LockPair], list[Problem]]:
    """`targets` are those of two environments, or two of one. The problems are warnings."""
    pairs = _target_pairs(targets)
    paired = list(dict.fromkeys(target for pair in pairs for target in pair))
    locks = dict(zip(paired, for_each_target(session, paired, lambda each: required_lock(session, each)), strict=True))
    sides = {target: side_of(session, target, lock) for target, lock in locks.items()}
    others = every_lock(session)
    warnings = [
        Problem(message=f"{each} is left out: the other environment is not in its region", fix="choose with --region")
        for each in targets
        if each not in paired
    ]
    return [_compared(session, sides[left], sides[right], others) for left, right in pairs], warnings


def _target_pairs(targets: Sequence[Target]) -> list[tuple[Target, Target]]:
    """Each target goes with the other environment's in the same region, or else with its only one."""
    left = [each for each in targets if each.env == targets[0].env]
    if not (right := targets[len(left) :]):
        return [(left[0], left[1])]
    pairs = [(a, b) for a in left for b in right if a.region == b.region or 1 in (len(left), len(right))]
    if not pairs:
        message = f"{left[0].env} and {right[0].env} share no region, and each has several"
        raise error(message, fix=f"choose one of each, as in --region {left[0].region} --region {right[0].region}")
    return pairs


def _compared(session: Session, left: Side, right: Side, others: Sequence[Lock]) -> LockPair:
    hidden = hidden_entries(session, [left, right], others)
    locks = (left.lock, right.lock)
    entries = []
    for key, *addresses in _address_pairs(left, right):
        is_secret = not hidden.isdisjoint(addresses)
        one, other = (_locked(lock, at, is_secret=is_secret) for lock, at in zip(locks, addresses, strict=True))
        if not (one and other):
            state: State = "only_left" if one else "only_right"
            entries.append(EntryPair(key=key, left=one, right=other, state=state, is_secret=is_secret))
            continue
        readings = reading_of(left.scope, key), reading_of(right.scope, key)
        found = verdict(
            TargetEntry(one.address, one.entry, left.lock.region),
            TargetEntry(other.address, other.entry, right.lock.region),
            readings,
            is_secret=is_secret,
        )
        is_encoded = any(each.is_decoded for each in readings)
        entries.append(
            EntryPair(
                key=key,
                left=one,
                right=other,
                state="unknown" if isinstance(found, Unknown) else found,
                reason=found if isinstance(found, Unknown) else None,
                cause=reading_difference(*readings) if found == "differs" else None,
                is_secret=is_secret,
                diff=diff_of(one.entry, other.entry, is_encoded=is_encoded) if found == "differs" else (),
            )
        )
    return LockPair(left=left.scope.target, right=right.scope.target, entries=entries)


def _locked(lock: Lock, address: Address | None, *, is_secret: bool) -> Locked | None:
    if address is None:
        return None
    entry = lock.entries[address]
    return Locked(address, replace(entry, value=None) if is_secret else entry, address in lock.held)


def _address_pairs(left: Side, right: Side) -> Iterator[tuple[str | None, Address | None, Address | None]]:
    """Entries pair by key, then by their place in a template, then by address."""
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
    for each in sorted(rest_left | rest_right):
        yield None, each if each in left.lock.entries else None, each if each in right.lock.entries else None
