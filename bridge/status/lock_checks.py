"""Compare a lock with AWS: is it behind, and can its versions still be deployed?"""

import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from bridge.lock import Lock
from bridge.manifest.names import child_key
from bridge.model.address import Address, Entry, fold
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import ask_all
from bridge.sources.protocol import Answer, ReadFailure
from bridge.status.fetching import answers, request_rejected
from bridge.status.report import Row, Verdict
from bridge.userdata.compose import fits_input

WRITE_AGAIN = "{}  # after writing the parameter once more, for a new number"


def check_lock(
    live: Resolver,
    lock: Lock,
    rows: Mapping[Address, Row],
    needed: Collection[Address],
    latest: Mapping[Address, Answer],
) -> dict[Address, list[Verdict]]:
    """Return the verdicts on each entry that is behind or damaged. `needed` is what the consumers ask of the lock."""
    comparable = {
        address: rows[address]
        for address, now in latest.items()
        if address in needed and rows[address].verdict.state == "ok" and not request_rejected(now)
    }
    moved = list(_moved_entries(live, lock, comparable, latest))
    found: dict[Address, list[Verdict]] = {}
    for address, verdict in (*_damaged_paths(live, lock, rows), *_edited_user_data(lock, rows), *moved):
        found.setdefault(address, []).append(verdict)
    return found


def _moved_entries(
    live: Resolver, lock: Lock, rows: Mapping[Address, Row], latest: Mapping[Address, Answer]
) -> Iterator[tuple[Address, Verdict]]:
    moved = {address: then for address in rows if (then := lock.entries.get(address))}
    moved = {address: then for address, then in moved.items() if not _is_current(then, latest[address])}
    old = {address: address.at_version(then.version) for address, then in moved.items() if then.version}
    # Only a held secret is meant to stay at a version that is no longer current.
    kept = answers(
        live, [exact for address, exact in old.items() if address in lock.held or not address.is_in_secrets_manager]
    )
    for address, then in moved.items():
        exact = kept.get(old.get(address, address))
        yield address, _moved_verdict(address, rows[address], then, latest[address], exact, live.fixes.target_flags)


def _moved_verdict(address: Address, row: Row, then: Entry, now: Answer, kept: Answer | None, flags: str) -> Verdict:
    """`then` is the lock's entry, `now` the latest, and `kept` what AWS has at the locked version."""
    fix, fault = _update_command(row, flags), _undeployable(address, then, now, kept)
    if not fault and isinstance(kept, Entry) and _is_edited(then, kept):
        note = f"the lock holds something other than version {then.version} of {address.name}"
        is_latest = isinstance(now, Entry) and now.version == then.version
        return Verdict("broken", note, fix if is_latest else f"{fix} --to {then.version}")
    if isinstance(now, ReadFailure):  # there is nothing to update to, but updating its path drops it
        fix = _update_command(row.path, flags) if row.path else now.fix or ""
        if fault := now.message if now.is_secret else fault:
            return Verdict("broken", fault, fix)
        return Verdict("behind" if now.is_absent else "unknown", now.message, fix)
    if fault:
        return Verdict("broken", fault, WRITE_AGAIN.format(fix) if now.version == then.version else fix)
    if row.is_held:
        return Verdict("behind", "it is held, and AWS has another value", f"{fix}  # to end the hold")
    return Verdict("behind", "AWS has another value", fix)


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
        if (row := rows.get(path)) is None:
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
            yield path, Verdict("broken", note, _update_command(row, live.fixes.target_flags))


def _update_command(row: Row, flags: str) -> str:
    return f"parambridge update {shlex.quote(row.keys[0] if row.keys else row.title)} {flags}"


def _is_current(locked: Entry, now: Answer) -> bool:
    if isinstance(now, ReadFailure):
        return now.is_absent and locked.is_absent
    if locked.type == "Secret":
        return locked.arn == now.arn and (locked.version is None or locked.version == now.version)
    is_same_version = (locked.type, locked.version, locked.modified) == (now.type, now.version, now.modified)
    return is_same_version and not _is_edited(locked, now)


def _is_edited(locked: Entry, stored: Entry) -> bool:
    """Whether the two disagree in what both hold. A lock leaves out the value of a pin, and of a secret."""
    types = [] if locked.is_secret or stored.is_secret else [(locked.type, stored.type)]
    pairs = [(locked.value, stored.value), (locked.arn, stored.arn), *types]
    return any(None not in pair and pair[0] != pair[1] for pair in pairs)


def _undeployable(address: Address, locked: Entry, now: Answer, kept: Answer | None) -> str | None:
    """Say why the locked version cannot be deployed, if so. `kept` is what AWS has at that version."""
    if locked.type == "Secret":
        if isinstance(now, ReadFailure):
            return now.message
        if locked.arn != now.arn:
            return "the secret was deleted and created again"
        if kept and now.version:
            return kept.message if isinstance(kept, ReadFailure) else None
        # A secret that now rotates gives no version here, and its locked one will not stay current.
        return "the locked version of the secret is no longer current" if now.version else "the secret now rotates"
    if isinstance(kept, ReadFailure):
        return f"{address.name} was deleted" if kept.is_absent and address.is_parameter else kept.message
    if kept and kept.modified != locked.modified:
        return f"{address.name} was deleted and created again, so version {locked.version} is another value"
    return None
