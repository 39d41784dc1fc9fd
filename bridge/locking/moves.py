"""Which lock entries a run may move, and what the lock records of each move."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from bridge.lock import Lock, Previous, Version
from bridge.locking.request import LockRequest, UpdatePatterns
from bridge.manifest.scope import Scope
from bridge.model.address import Address, Entry
from bridge.resolve.updating import PREVIOUS


class Moves:
    def __init__(self, scope: Scope, request: LockRequest, lock: Lock) -> None:
        self.patterns = UpdatePatterns(scope, request.patterns)
        # With --from, nothing else moves.
        self.promoted: Mapping[Address, Entry] | None = {} if request.from_env else None
        self.promoted_backwards: Collection[Address] = ()
        self._request, self._lock = request, lock

    def is_covered(self, address: Address) -> bool:
        """Whether the run would move it, if it were not held."""
        return self._request.update and (not self._request.patterns or bool(self.patterns.matched_by(address)))

    def is_asked_for(self, address: Address) -> bool:
        return self.is_covered(address) and (address not in self._lock.held or self.patterns.names_exactly(address))

    def __call__(self, address: Address) -> bool:
        if self._request.holds_in_place:
            return False
        return self.is_asked_for(address) if self.promoted is None else address in self.promoted

    def holds_in_place(self, address: Address) -> bool:
        return self._request.holds_in_place and self.patterns.names_exactly(address)

    def accepts_switch(self, source: Address, address: Address) -> bool:
        """Whether a key may take another value with its new source. A hold on the old one counts."""
        return (
            self.is_asked_for(address)
            and self(address)
            and (source not in self._lock.held or self.patterns.names_exactly(address))
        )

    def is_rolled_back(self, address: Address, new: Entry) -> bool:
        """Whether the user chose an earlier version. To follow a label that was moved back is no rollback."""
        old, to_version = self._lock.entries.get(address), self._request.to_version
        if not (old and has_other_version(address, old, new) and self(address)):
            return False
        if to_version:
            return to_version == PREVIOUS or age(new) <= age(old)
        return address in self.promoted_backwards

    def with_previous(self, after: Lock, *, in_templates: Collection[Address]) -> Lock:
        """A rollback records nothing, so that a second `--to previous` cannot return to the version that it left.

        Nor does an entry that follows, before or after: deploys may have had versions that the lock never saw.
        `in_templates` are the values that stacks read, and so may have made a pin's name from.
        """
        previous, keyed = {}, set(self._lock.keys.values())
        dropped = {
            address: Version(entry.version, entry.modified)
            for address, entry in self._lock.entries.items()
            if entry.version and address not in after.entries and address not in keyed
        }
        for address, new in after.entries.items():
            old = self._lock.entries.get(address)
            if not (old and old.version and new.version) or self.is_rolled_back(address, new):
                continue
            if self._lock.follows(address) or after.follows(address):
                continue
            if has_other_version(address, old, new):
                previous[address] = Previous(
                    Version(old.version, old.modified), dropped if address in in_templates else {}
                )
            elif address in self._lock.previous:
                previous[address] = self._lock.previous[address]
        return replace(after, previous=previous)


def has_other_version(address: Address, old: Entry, new: Entry) -> bool:
    """Only a parameter can have one number twice, by being deleted and created again."""
    if not (old.version and new.version):
        return False
    return old.version != new.version or (address.is_parameter and old.modified != new.modified)


def has_other_value(address: Address, old: Entry | None, new: Entry) -> bool:
    if old and old.version:
        return has_other_version(address, old, new)
    return old is None or old.is_absent or old.value != new.value


def age(entry: Entry) -> tuple[str, int]:
    """Sorts one source's versions. The time comes first, since a parameter that is made again starts at 1."""
    return entry.modified or "", int(entry.version) if entry.version and entry.version.isdecimal() else 0
