"""Compare a lock with AWS: is it behind, and can its versions still be deployed?"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from bridge.lock import Lock
from bridge.manifest.names import child_key
from bridge.model.address import Address, Entry, fold
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import ask_all
from bridge.run.broken_entries import Fault, broken_entries, is_current, update_command
from bridge.sources.protocol import Answer, ReadFailure, raise_failed_calls
from bridge.status.fetching import request_rejected
from bridge.status.report import Row, Verdict
from bridge.userdata.compose import fits_input

_A = TypeVar("_A", Entry, Answer)


def check_lock(
    live: Resolver,
    lock: Lock,
    rows: Mapping[Address, Row],
    needed: Collection[Address],
    latest: Mapping[Address, Answer],
) -> dict[Address, list[Verdict]]:
    """Return the verdicts on each entry that is behind or damaged. `needed` is what the consumers ask of the lock."""
    comparable = [
        address
        for address, now in latest.items()
        if address in needed and rows[address].verdict.state == "ok" and not request_rejected(now)
    ]
    moved = list(_moved_entries(live, lock, comparable, latest))
    found: dict[Address, list[Verdict]] = {}
    for address, verdict in (*_damaged_paths(live, lock, rows), *_edited_user_data(lock, rows), *moved):
        found.setdefault(address, []).append(verdict)
    return found


def _moved_entries(
    live: Resolver, lock: Lock, addresses: Collection[Address], latest: Mapping[Address, Answer]
) -> Iterator[tuple[Address, Verdict]]:
    # Only a frozen run asks about what follows. That it is old is no fault, but a parameter's version must be there.
    checked = replace(lock, publishers={a: who for a, who in lock.publishers.items() if not a.is_parameter})
    faults = broken_entries(live, checked, addresses, latest)
    raise_failed_calls(fault for fault in faults.values() if isinstance(fault, ReadFailure))
    for address in addresses:
        now, locked = latest[address], lock.entries.get(address)
        if isinstance(fault := faults.get(address), Fault):
            yield address, Verdict("broken", fault.message, fault.update or fault.advice, fault.hold)
        elif locked and not is_current(_unpublished(lock, address, locked), _unpublished(lock, address, now)):
            yield address, _behind(now, update_command(live, lock, address, now), is_held=address in lock.held)


def _unpublished(lock: Lock, path: Address, answer: _A) -> _A:
    """A path lists its published parameters whether or not they exist yet, and each has a row of its own."""
    if not (path.is_path and isinstance(answer, Entry)):
        return answer
    return replace(answer, value=tuple(name for name in answer.value or () if path.child(name) not in lock.publishers))


def _behind(now: Answer, update: str, *, is_held: bool) -> Verdict:
    if isinstance(now, ReadFailure):
        return Verdict("behind" if now.is_absent else "unknown", now.message, update or now.fix or "")
    if is_held:
        return Verdict("behind", "it is held, and AWS has another value", f"{update}  # to end the hold")
    return Verdict("behind", "AWS has another value", update)


def _edited_user_data(lock: Lock, rows: Mapping[Address, Row]) -> Iterator[tuple[Address, Verdict]]:
    """User data whose text was edited in the lock is broken, not merely waiting for `lock`."""
    for address, row in rows.items():
        entry = lock.entries.get(address)
        has_gap = address.is_user_data and row.verdict.state == "unknown"
        if has_gap and entry and entry.value is not None and not fits_input(address, entry):
            yield address, replace(row.verdict, state="broken")


def _damaged_paths(live: Resolver, lock: Lock, rows: Mapping[Address, Row]) -> Iterator[tuple[Address, Verdict]]:
    """A path is locked whole: each name in its list has a key and an entry, and no other does."""
    entered = {key: address for key, address in lock.keys.items() if address in lock.entries}
    lists = {key: lock.entries[address].value or () for key, address in entered.items() if address.is_path}
    listed = {child_key(key, lock.keys[key].name, name) for key, names in lists.items() for name in names}
    for path_key, names in lists.items():
        path = lock.keys[path_key]
        if path not in rows:
            continue
        unlisted = [
            address
            for key, address in entered.items()
            if key not in listed and fold(key) not in live.scope.by_folded
            if address.is_under(path) and not lock.entries[address].is_absent
            if key == child_key(path_key, path.name, address.name)
        ]
        mismatched = [name for name in names if path.child(name) not in lock.entries]
        # An update for one consumer leaves the key of a parameter that was deleted.
        mismatched += (address.name for address, now in ask_all(live, unlisted).items() if isinstance(now, Entry))
        if mismatched:
            note = f"the lock's list of {path.name} and its entries disagree about {mismatched[0]}"
            yield path, Verdict("broken", note, update_command(live, lock, path))
