"""Compare a lock with AWS: is it behind, and can its versions still be deployed?"""

import shlex
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from bridge.lock import Lock
from bridge.manifest.key_names import child_key
from bridge.model.address import Address, Entry, fold
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import ask_all
from bridge.sources.context import timestamp
from bridge.sources.protocol import Answer, Failure
from bridge.status.fetching import answers
from bridge.status.report import Holding, Observed, Row, Verdict
from bridge.userdata.locked import fits_input

_NEAR_VERSIONS = 10
_WRITE_AGAIN = "{}  # after writing the parameter once more, for a new number"


def judge_lock(
    live: Resolver, rows: Mapping[Address, Row], locked: Mapping[Address, Entry], latest: Mapping[Address, Answer]
) -> None:
    moved = {a: latest[a] for a in rows if a in locked and not _is_current(locked[a], latest[a])}
    old = {address: address.at_version(version) for address in moved if (version := locked[address].version)}
    # Only a held secret is meant to stay at a version that is no longer current.
    kept = answers(live, [exact for a, exact in old.items() if rows[a].is_held or not a.is_in_secrets_manager])
    for address, now in moved.items():
        row, then = rows[address], locked[address]
        exact = kept.get(old.get(address, address))
        fix, fault = _update(row, live.fixes.target_flags), _undeployable(address, then, now, exact)
        if not fault and isinstance(exact, Entry) and _is_edited(then, exact):
            note = f"the lock holds something other than version {then.version} of {address.name}"
            is_latest = isinstance(now, Entry) and now.version == then.version
            row.verdict = Verdict("broken", note, fix if is_latest else f"{fix} --to {then.version}")
            continue
        if isinstance(now, Failure):  # there is nothing to update to, but updating its path drops it
            fix = _update(row.path, live.fixes.target_flags) if row.path else now.fix or ""
            fault = now.message if now.is_secret else fault
        elif fault and now.version == then.version:
            fix = _WRITE_AGAIN.format(fix)
        if fault:
            row.verdict = Verdict("broken", fault, fix)
        elif isinstance(now, Failure):
            row.verdict = Verdict("behind" if now.is_absent else "unknown", now.message, fix)
        elif row.is_held:
            row.verdict = Verdict("behind", "it is held, and AWS has another value", f"{fix}  # to end the hold")
        else:
            row.verdict = Verdict("behind", "AWS has another value", fix)


def judge_user_data(rows: Mapping[Address, Row], locked: Mapping[Address, Entry]) -> None:
    """User data whose text was edited in the lock is broken, not merely waiting for `lock`."""
    for address, row in rows.items():
        entry = locked.get(address)
        has_gap = address.is_user_data and row.verdict.state == "unknown"
        if has_gap and entry and entry.value is not None and not fits_input(address, entry):
            row.verdict = replace(row.verdict, state="broken")


def judge_paths(live: Resolver, rows: Mapping[Address, Row], lock: Lock) -> None:
    """A path is locked whole: each name in its list has a key and an entry, and no other does."""
    lists = {key: lock.entries[a].value or () for key, a in lock.keys.items() if a.is_path and a in lock.entries}
    listed = {child_key(key, lock.keys[key].name, name) for key, names in lists.items() for name in names}
    keyed = {key: a for key, a in lock.keys.items() if a in lock.entries and not lock.entries[a].is_absent}
    for path_key, names in lists.items():
        path = lock.keys[path_key]
        if (row := rows.get(path)) is None:
            continue
        unlisted = [
            address
            for key, address in keyed.items()
            if key not in listed and fold(key) not in live.scope.by_folded
            if address.is_under(path)
            if key == child_key(path_key, path.name, address.name)
        ]
        mismatched = [name for name in names if path.child(name) not in lock.entries]
        # An update for one consumer leaves the key of a parameter that was deleted.
        mismatched += (a.name for a, now in ask_all(live, unlisted).items() if isinstance(now, Entry))
        if mismatched:
            note = f"the lock's list of {path.name} and its entries disagree about {mismatched[0]}"
            row.verdict = Verdict("broken", note, _update(row, live.fixes.target_flags))
            row.is_compared = True


def mark_not_compared(rows: Collection[Row]) -> None:
    for row in rows:
        if row.verdict.state == "ok":
            row.is_compared = False
            row.verdict = Verdict("ok", "it has no version, and was not compared with its source")


def judge_age(holding: Holding, entries: Mapping[Address, Entry], deployed: datetime | None, flags: str) -> None:
    """A version that is younger than the deploy is not the one of that number which the stack read."""
    address = holding.subject
    if not (isinstance(address, Address) and address.is_parameter and address in entries and deployed):
        return
    # AWS's times are not all to the millisecond.
    is_younger = (entries[address].modified or "") > (timestamp(deployed + timedelta(seconds=1)) or "")
    note = f"{address.name} was created again after the deploy, and CloudFormation sees no change in the same number"
    if is_younger and holding.observed.version and holding.verdict.state == "ok":
        holding.verdict = Verdict("differs", note, _WRITE_AGAIN.format(f"parambridge update {address.name} {flags}"))


def _update(row: Row, flags: str) -> str:
    return f"parambridge update {shlex.quote(row.keys[0] if row.keys else row.title)} {flags}"


def name_versions(live: Resolver, rows: Mapping[Address, Row]) -> None:
    """A stack that takes a plain value does not say which version it was. Look for it among the nearest ones."""
    for step in range(_NEAR_VERSIONS):
        candidates = {
            address: address.at_version(v) for address, row in rows.items() if (v := _candidate(address, row, step))
        }
        found = answers(live, list(candidates.values()))
        for address, exact in candidates.items():
            if isinstance(entry := found[exact], Entry) and entry.value:
                observed = Observed.of(entry)
                for holding in rows[address].holdings.values():
                    if holding.observed == Observed(value=observed.value):
                        holding.observed = observed


def _candidate(address: Address, row: Row, step: int) -> str | None:
    unnamed = (each for each in row.holdings.values() if each.observed.value and not each.observed.version)
    if not address.is_parameter or not any(each.verdict.state == "differs" for each in unnamed):
        return None
    known = [int(observed.version) for observed in (row.lock, row.aws) if observed and observed.version]
    if not known:
        return None
    near = range(max(known[0] - _NEAR_VERSIONS, 1), min(known[0] + _NEAR_VERSIONS, max(known)) + 1)
    ordered = sorted(near, key=lambda version: abs(version - known[0]))
    return str(ordered[step]) if step < len(ordered) else None


def _is_current(locked: Entry, now: Answer) -> bool:
    if isinstance(now, Failure):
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
    """Why the locked version cannot be deployed, if so. `kept` is what AWS has at that version."""
    if locked.type == "Secret":
        if isinstance(now, Failure):
            return now.message
        if locked.arn != now.arn:
            return "the secret was deleted and created again"
        if kept and now.version:
            return kept.message if isinstance(kept, Failure) else None
        # A secret that now rotates gives no version here, and its locked one will not stay current.
        return "the locked version of the secret is no longer current" if now.version else "the secret now rotates"
    if isinstance(kept, Failure):
        return f"{address.name} was deleted" if kept.is_absent and address.is_parameter else kept.message
    if kept and kept.modified != locked.modified:
        return f"{address.name} was deleted and created again, so version {locked.version} is another value"
    return None
