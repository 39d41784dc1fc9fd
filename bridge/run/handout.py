"""What a run hands out from a lock that may have gone stale, and so has to be checked."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from bridge.lock import Lock
from bridge.manifest.specs import spec_of
from bridge.model.address import Address, Entry
from bridge.model.problems import Position
from bridge.resolve import Unresolved, Value
from bridge.resolve.resolver import Resolver
from bridge.resolve.usage import Usage
from bridge.run.partly_pinned import PartlyPinned, partly_pinned
from bridge.sources.protocol import ReadFailure

if TYPE_CHECKING:
    from bridge.cloudformation.built_stack import BuiltStack

_BY_VERSION = ("ref", "version", "wo_version", "value_from")  # the parts of a value that name one of its versions


def may_go_stale(lock: Lock, address: Address) -> bool:
    """Whether an entry can become untrue. One that is absent can, if a key's default stands in for an output."""
    return not lock.entries[address].is_absent or (spec_of(address).is_output and address in lock.keys.values())


def pinned_by_version(built: "BuiltStack", usage: Usage) -> list[Address]:
    """A pin of another kind is the value itself, unless that is kept out of the lock."""
    return [pin.address for pin in built.pins if pin.kind == "version" or usage.entries[pin.address].value is None]


def _floats(value: Value, part: str) -> bool:
    """Whether the part is a secret's reference that takes nothing from the lock: no version, and no ARN."""
    is_by_name = value.reference is not None and value.reference.name == value.name
    return part == "ref" and value.type == "Secret" and not value.version and is_by_name


class Handout:
    """What one target's consumers get. A worker can fill it, for the main process to check.

    Plain text is not in it, since the lock holds the whole of that. Another deployment's output is, since its owner
    may have deleted what it names. A reference that floats, or whose version the template gives, is not from the lock.
    """

    def __init__(self, *, is_checked: bool) -> None:
        self.is_checked = is_checked  # if not, it gets no entries
        self.lock: Lock | None = None  # with no entries
        self.entries: dict[Address, Entry] = {}
        self.places: dict[Address, Position | None] = {}
        self.partly_pinned: list[PartlyPinned] = []
        self.reads_published = False
        self.unread: dict[Address, str] = {}  # published, and AWS gave no answer; each with its publisher
        self.is_waiting = False  # a value that is needed has yet to be published

    def add_keys(self, resolver: Resolver, usage: Usage) -> None:
        """Add a consumer that gets each value it reads: as text, or else by reference and version."""
        self._add(resolver, usage, [address for address, entry in usage.entries.items() if entry.value is None])

    def add_parts(self, resolver: Resolver, usage: Usage, parts: Iterable[tuple[Value, str]]) -> None:
        """Add a consumer that gets these parts of its values."""
        given = [(value.address, part) for value, part in parts if value.address and not _floats(value, part)]
        self._add(resolver, usage, [address for address, part in given if part in _BY_VERSION])
        # A secret that is created again has another ARN. Its version does not matter to whoever gets only that.
        for address, part in given:
            if part == "arn" and address.is_in_secrets_manager and (entry := self._locked(resolver, address)):
                self.entries.setdefault(address, replace(entry, version=None))
                self.places.setdefault(address, usage.places.get(address))

    def add_stack(self, resolver: Resolver, usage: Usage, built: "BuiltStack | None") -> None:
        bound = built.bound.values() if built else ()
        self.add_parts(resolver, usage, [(given.value, given.field) for given in bound if given.value])
        if built and self.is_checked and resolver.stops_at_gaps:
            self.partly_pinned += partly_pinned(resolver, usage, built)
        if built and resolver.stops_at_gaps:
            # A stamp is made from versions. With an old one, running tasks would keep an old value.
            stamped = (value.address for value in built.startup_values)
            locked = (address for address in stamped if not usage.entries[address].is_unpinned_secret)
            self._add_entries(resolver, usage, [*pinned_by_version(built, usage), *locked])

    def _add(self, resolver: Resolver, usage: Usage, by_version: Iterable[Address]) -> None:
        self.is_waiting |= bool(usage.waits)
        if not (resolver.stops_at_gaps and (lock := resolver.lock)):
            return
        if self.lock is None:
            self.lock = Lock(account=lock.account, region=lock.region, keys=lock.keys, held=lock.held)
        outputs = [address for address in usage.entries if spec_of(address).is_output and address not in lock.held]
        self._add_entries(resolver, usage, [*by_version, *outputs])
        self.reads_published |= any(map(lock.follows, usage.entries))
        if None in usage.problems.values():  # a problem of no one source, as when a call has failed
            self._add_unread(resolver, lock)

    def _add_unread(self, resolver: Resolver, lock: Lock) -> None:
        for address in filter(lock.follows, lock.publishers):
            with suppress(Unresolved):  # nothing has asked for it
                answer = resolver.find(address, with_value=False)
                if isinstance(answer, ReadFailure) and answer.is_about_target:
                    self.unread[address] = str(lock.publishers[address])

    def _add_entries(self, resolver: Resolver, usage: Usage, addresses: Iterable[Address]) -> None:
        for address in addresses:
            if entry := self._locked(resolver, address):
                self.entries[address] = entry
                self.places.setdefault(address, usage.places.get(address))

    def _locked(self, resolver: Resolver, address: Address) -> Entry | None:
        """The lock's entry, if the run took it from there. What follows a publisher was just read."""
        is_locked = self.is_checked and resolver.stops_at_gaps and resolver.is_from_lock(address)
        lock = resolver.lock
        return lock.entries[address] if is_locked and lock and may_go_stale(lock, address) else None
