"""Which entries of a lock must no longer be deployed. `status` and the check of what is handed out both ask here."""

import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial

from bridge.lock import Lock
from bridge.manifest.specs import spec_of
from bridge.model.address import Address, Entry
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import ask_all
from bridge.run.handout import may_go_stale
from bridge.sources.protocol import Answer, ReadFailure


@dataclass(frozen=True, slots=True)
class Fault:
    """Why an entry is broken, and the ways on. Each is empty where it would not help."""

    message: str
    update: str = ""  # the command that takes what AWS has
    hold: str = ""  # the command that accepts what the lock has
    advice: str = ""  # what to do where there is nothing to update to


def broken_entries(
    live: Resolver, lock: Lock, addresses: Collection[Address], latest: Mapping[Address, Answer] | None = None
) -> dict[Address, Fault | ReadFailure]:
    """Return the fault of each of these entries that is broken, or the failure that keeps it from being judged.

    `latest` has the sources that were read already. A sound entry costs at most one read of its source.
    """
    locked = {
        address: entry
        for address in addresses
        if (entry := lock.entries.get(address)) and may_go_stale(lock, address) and not lock.follows(address)
    }
    present = dict(latest or {})
    # A held output is plain text from the lock. Any other kind is judged by its locked version alone.
    present |= ask_all(
        live,
        [
            address
            for address in locked
            if address not in present
            if address.is_in_secrets_manager or (spec_of(address).is_output and address not in lock.held)
        ],
    )
    exact = {
        address: address.at_version(entry.version)
        for address, entry in locked.items()
        if entry.version and _is_worth_asking(live, address, entry, present.get(address))
    }
    kept = ask_all(live, set(exact.values()))
    found = {
        address: _Judge(live, lock, address).fault(present.get(address), kept.get(exact.get(address, address)))
        for address in locked
    }
    return {address: fault for address, fault in found.items() if fault}


def is_current(locked: Entry, now: Answer) -> bool:
    """Whether the source still has what the lock has."""
    if isinstance(now, ReadFailure):
        return now.is_absent and locked.is_absent
    if locked.type == "Secret":
        return locked.arn == now.arn and (locked.version is None or locked.version == now.version)
    is_same_version = (locked.type, locked.version, locked.modified) == (now.type, now.version, now.modified)
    return is_same_version and not _is_edited(locked, now)


def key_of(live: Resolver, lock: Lock, address: Address) -> str | None:
    """The key that reads an entry. A lock may still have one that the manifest has dropped."""
    keys = sorted(key for key, locked in lock.keys.items() if locked == address)
    return next((key for key in keys if key in live.scope.keys or _path_of(lock, address)), None)


def update_command(live: Resolver, lock: Lock, address: Address, now: Answer | None = None) -> str:
    """The command that moves an entry to `now`. A source that is gone has one only by its default or its path."""
    name = key_of(live, lock, address) or address.name
    has_default = name in live.scope.keys and getattr(live.scope.keys[name].spec, "default", None) is not None
    if isinstance(now, ReadFailure) and not (now.is_absent and has_default):
        return update_command(live, lock, path) if (path := _path_of(lock, address)) else ""
    return f"parambridge update {shlex.quote(name)} {live.fixes.target_flags}"


def _path_of(lock: Lock, address: Address) -> Address | None:
    return next((path for path in lock.keys.values() if path.is_path and address.is_under(path)), None)


def _is_worth_asking(live: Resolver, address: Address, locked: Entry, now: Answer | None) -> bool:
    """Whether to ask for the locked version itself."""
    if address.is_in_secrets_manager:
        return isinstance(now, Entry) and now.arn == locked.arn and _has_moved_on(live, address, locked, now)
    return now is None or not is_current(locked, now)


def _has_moved_on(live: Resolver, address: Address, locked: Entry, now: Entry) -> bool:
    """Whether a secret's locked version is handed out, and is not the current one."""
    is_pinned = locked.version is not None and live.is_pinned(address, locked)
    return is_pinned and locked.version != now.version


def _is_edited(locked: Entry, stored: Entry) -> bool:
    """Whether the two disagree in what both hold. A lock leaves out the value of a pin, and of a secret."""
    types = [] if locked.is_secret or stored.is_secret else [(locked.type, stored.type)]
    pairs = [(locked.value, stored.value), (locked.arn, stored.arn), *types]
    return any(None not in pair and pair[0] != pair[1] for pair in pairs)


class _Judge:
    """Judges one entry by `now`, which is its source's latest, and `kept`, which is AWS's at the locked version."""

    def __init__(self, live: Resolver, lock: Lock, address: Address) -> None:
        self._live, self._lock, self._address = live, lock, address
        self._locked, self._is_held = lock.entries[address], address in lock.held

    def fault(self, now: Answer | None, kept: Answer | None) -> Fault | ReadFailure | None:
        if isinstance(now, ReadFailure) and now.is_about_target:
            return now
        if now and self._address.is_in_secrets_manager:
            return self._secret(now, kept)
        if now and spec_of(self._address).is_output:
            return self._output(now)
        return self._version(now, kept) if kept and self._locked.version else None

    def _secret(self, now: Answer, kept: Answer | None) -> Fault | ReadFailure | None:
        if isinstance(now, ReadFailure):
            return self._fault(now.message, now)
        if now.arn != self._locked.arn:
            return self._fault("the secret was deleted and created again")
        if not _has_moved_on(self._live, self._address, self._locked, now):
            return None
        if self._is_held:
            if isinstance(kept, ReadFailure):
                return kept if kept.is_about_target else self._fault(kept.message)
            return None
        if now.version is None:  # its locked version will not stay current, so a hold would be no way on
            return self._fault("the secret now rotates")
        return self._fault("the locked version of the secret is no longer current", may_hold=isinstance(kept, Entry))

    def _output(self, now: Answer) -> Fault | ReadFailure | None:
        if isinstance(now, ReadFailure) and now.is_secret:
            return self._fault(now.message, now)
        if self._is_held or is_current(self._locked, now):
            return None
        if isinstance(now, ReadFailure):
            return self._fault(now.message, now, may_hold=True) if now.is_absent else now
        what = "export" if self._address.is_export else "output"
        change = "appeared" if self._locked.is_absent else "changed"
        return self._fault(f"the {what} {self._address.name} has {change} since it was locked", may_hold=True)

    def _version(self, now: Answer | None, kept: Answer) -> Fault | ReadFailure | None:
        address, locked = self._address, self._locked
        if isinstance(kept, ReadFailure):
            if kept.is_about_target:
                return kept
            is_deleted = kept.is_absent and address.is_parameter
            message, now = (f"{address.name} was deleted", kept) if is_deleted else (kept.message, now)
            if address.get("version") and not is_deleted:  # the manifest chose it
                return Fault(message, advice=kept.fix or "")
        elif kept.modified != locked.modified:
            message = f"{address.name} was deleted and created again, so version {locked.version} is another value"
        elif _is_edited(locked, kept):
            fault = self._fault(f"the lock holds something other than version {locked.version} of {address.name}")
            is_latest = address.get("version") or (isinstance(now, Entry) and now.version == locked.version)
            return fault if is_latest else replace(fault, update=f"{fault.update} --to {locked.version}")
        else:
            return None
        return self._fault(message, now)

    def _fault(self, message: str, now: Answer | None = None, *, may_hold: bool = False) -> Fault:
        command = partial(update_command, self._live, self._lock, self._address)
        update, hold = command(now), f"{command()} --hold" if may_hold else ""
        return Fault(
            message, update, hold, advice=(now.fix or "") if isinstance(now, ReadFailure) and not update else ""
        )
