"""A resolver takes an address, and gives the target's entry for it, from a lock or from AWS."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from bridge.lock import Lock
from bridge.manifest import Manifest, Target
from bridge.manifest.scope import Scope
from bridge.manifest.secrecy import Secrecy
from bridge.manifest.specs import SecretSpec
from bridge.model.address import Address, Entry
from bridge.model.consumer import Publisher
from bridge.model.problems import BridgeError, shown
from bridge.resolve.credentials import Credentials
from bridge.resolve.fixes import Fixes
from bridge.resolve.recreated import succeeding
from bridge.sources.protocol import Answer, ReadFailure, TargetFetcher


class PublisherFinder:
    """Tells from the repository's code who publishes a source. This one knows of nobody."""

    def of(self, address: Address) -> Publisher | None:
        return None

    def of_named(self, address: Address, namers: Collection[Address], lock: Lock) -> Publisher | None:
        """For a source whose name is made from these values, as `lock` has them."""
        return None

    def under(self, path: Address, *, certain: bool) -> Collection[Address]:
        return ()


NO_PUBLISHERS = PublisherFinder()


class Unresolved(Exception):
    """A value is not available, so the caller should go on and ask for the others.

    With `pending`, that address has yet to be fetched. Without it, the cause is already in the consumer's `Usage`.
    """

    def __init__(self, pending: Address | None = None) -> None:
        self.pending = pending


class Waiting(Unresolved):
    """All that is missing are values that their publishers have yet to deploy. They are in the usage's `waits`."""


class Script(NamedTuple):
    """User data with its values filled in."""

    address: Address
    digest: str  # of its text
    inputs: Collection[Address]


class Resolver(ABC):
    """Gives one target's entry for each address. It never gives out a secret's value."""

    lock: Lock | None = None
    stops_at_gaps = False  # what the lock lacks is an error, and is not read from AWS
    writes_lock = False  # what it gives will be committed

    def __init__(self, scope: Scope, secrecy: Secrecy, fixes: Fixes | None = None) -> None:
        self.scope, self.secrecy, self.fixes = scope, secrecy, fixes or Fixes(scope)
        self.credentials = Credentials(scope, secrecy)

    @abstractmethod
    def find(self, address: Address, *, with_value: bool) -> Answer:
        """The entry as the lock or AWS has it. Raises Unresolved if it has to be fetched first."""

    @abstractmethod
    def current_version(self, secret: Address) -> str | ReadFailure:
        """The version that a stamp takes of a secret that is not pinned."""

    @abstractmethod
    def publisher(self, address: Address) -> Publisher | None:
        """The stack or root of the manifest whose code sets the value."""

    @abstractmethod
    def user_data(self, script: Script, build: Callable[[], Entry]) -> Answer:
        """The entry for user data."""

    @abstractmethod
    def fetch(self, addresses: Collection[Address]) -> None:
        """Read the addresses that `find` lacked."""

    def answer(self, address: Address, *, with_value: bool) -> Answer:
        """The entry without a secret's value, and without the version of a secret that is not pinned."""
        entry = self.find(address, with_value=with_value)
        if _is_missing(entry) and (publisher := self.publisher(address)):
            return self._waiting(address, publisher, entry)
        if isinstance(entry, ReadFailure):
            return entry
        if self.lock and address.is_parameter:
            entry = succeeding(self.lock.entries.get(address), entry)
        if entry.type == "Secret" and not self.is_pinned(address, entry):
            return replace(entry, version=None, modified=None)
        if entry.value is not None and (entry.is_secret or self.secrecy.covers(address)):
            return replace(entry, value=None)
        return entry

    def for_name(self, address: Address, namers: Collection[Address]) -> "Resolver":
        """The resolver for a source whose name is made from the values of `namers`."""
        return self

    def last_stamped(self, secret: Address) -> str | None:
        locked = self.lock.entries.get(secret) if self.lock else None
        return locked.stamped if locked else None

    def is_missing(self, address: Address) -> bool:
        """Whether the source has no value. Unlike `answer`, this does not look for a publisher."""
        return _is_missing(self.find(address, with_value=False))

    def published_under(self, path: Address, *, certain: bool = False) -> tuple[str, ...]:
        """The names of the parameters that are published under a path, and that its entry may lack.

        `certain` leaves out those that a condition may switch off.
        """
        return ()

    def is_from_lock(self, address: Address) -> bool:
        return self.lock is not None and address in self.lock.entries

    def key_missing_from_lock(self, key: str, address: Address) -> ReadFailure | None:
        """Why this key may not read this address. Only a run from a lock has a reason."""
        return None

    def is_pinned(self, address: Address, secret: Entry) -> bool:
        """Whether a secret gets a version.

        AWS drops the old ones of a secret that rotates, so that takes `pin: true`.
        """
        return self._pin_choices.get(address.changed(stage=None), not secret.rotates)

    def lock_entry_is_enough(self, address: Address, locked: Entry, *, with_value: bool) -> bool:
        """Whether a lock entry holds all that is asked for. The entry of a template's pin has no value."""
        if locked.type == "Secret":
            return locked.version is not None or not self.is_pinned(address, locked)
        if locked.value is not None or not with_value:
            return True
        if locked.withheld and not self.credentials.is_settled(address):
            return True
        return locked.is_absent or locked.is_secret or self.secrecy.covers(address)

    def _waiting(self, address: Address, publisher: Publisher, found: Answer) -> ReadFailure:
        fix = f"deploy {publisher} first"
        if isinstance(found, Entry):
            message = f"{address.name} did not exist when it was locked"
            fix += f", and run `{self.fixes.lock_command}`"
        else:
            message = f"{found.message}; did you mean {found.nearest}?" if found.nearest else found.message
        return ReadFailure(message=message, fix=fix, is_absent=True, waits_for=publisher)

    @cached_property
    def _pin_choices(self) -> dict[Address, bool]:
        """The manifest's `pin`, by secret.

        One secret has one version, so one entry's `pin: true` holds for them all.
        """
        choices: dict[Address, bool] = {}
        for declared in self.scope.of_kind(SecretSpec):
            if declared.spec.pin is not None:
                with suppress(BridgeError):  # that key's own users are told
                    secret = self.scope.address(declared.name).changed(stage=None)
                    choices[secret] = choices.get(secret, False) or declared.spec.pin
        return choices


class FrozenResolver(Resolver):
    """Answers from a lock alone. What the lock lacks is a gap, which `lock` fills."""

    stops_at_gaps = True

    def __init__(self, scope: Scope, secrecy: Secrecy, lock: Lock | None, fixes: Fixes | None = None) -> None:
        super().__init__(scope, secrecy, fixes)
        self.lock = lock

    @classmethod
    def offline(cls, manifest: Manifest, target: Target, secrecy: Secrecy, lock: Lock | None) -> "FrozenResolver":
        """Return a resolver for analysis, which goes on without a lock. The account is then not known."""
        return cls(Scope(manifest, target, lock.account if lock else None), secrecy, lock)

    def find(self, address: Address, *, with_value: bool) -> Answer:
        locked = self.lock.entries.get(address) if self.lock else None
        if locked and self.lock_entry_is_enough(address, locked, with_value=with_value):
            return locked
        return self.gap(f"has no {'value' if locked else 'entry'} for {address}")

    def current_version(self, secret: Address) -> str | ReadFailure:
        return self.last_stamped(secret) or self.gap(f"has no version of {secret} for a stamp")

    def publisher(self, address: Address) -> Publisher | None:
        return self.lock.publishers[address] if self.lock and self.lock.follows(address) else None

    def user_data(self, script: Script, build: Callable[[], Entry]) -> Answer:
        from bridge.userdata.compose import fits_input

        address, digest, _ = script
        locked = self.lock.entries.get(address) if self.lock else None
        if not (locked and locked.input == digest and locked.value is not None):
            return self.gap(f"is out of date: {address.name} is new, or it or a value in it has changed")
        if not fits_input(address, locked):
            return self.gap(f"has user data that was edited after it was made from {address.name}")
        return locked

    def fetch(self, addresses: Collection[Address]) -> None:
        raise AssertionError("a frozen run has nothing pending")

    def key_missing_from_lock(self, key: str, address: Address) -> ReadFailure | None:
        if self.lock and self.lock.keys.get(key) != address:
            return self.gap(f"does not have the key {key} from {address}")
        return None

    def gap(self, fault: str) -> ReadFailure:
        target = self.scope.target
        path = shown(self.scope.manifest.lock_path(target))
        fix = f"run `{self.fixes.lock_command}` and commit the lock"
        if self.lock is None:
            message = f"{target} is read from its lock, and {path} does not exist"
            return ReadFailure(message=message, fix=fix, is_about_target=True)
        return ReadFailure(message=f"{path} {fault}", fix=fix)


class LiveResolver(Resolver):
    """Answers from AWS, as it is now."""

    def __init__(
        self,
        scope: Scope,
        secrecy: Secrecy,
        source: TargetFetcher,
        fixes: Fixes | None = None,
        *,
        publishers: PublisherFinder = NO_PUBLISHERS,
    ) -> None:
        """Finding `publishers` reads the repository's code, so they are asked only where the answer matters."""
        super().__init__(scope, secrecy, fixes)
        self.source, self.publishers = source, publishers
        self._fetched: dict[Address, Answer] = {}
        self._built: dict[Address, Entry] = {}

    def find(self, address: Address, *, with_value: bool) -> Answer:
        return self.fetched(address)

    def current_version(self, secret: Address) -> str | ReadFailure:
        found = self.fetched(secret)
        return found if isinstance(found, ReadFailure) else found.version or ""

    def publisher(self, address: Address) -> Publisher | None:
        return self.publishers.of(address)

    def published_under(self, path: Address, *, certain: bool = False) -> tuple[str, ...]:
        return tuple(sorted(address.name for address in self.publishers.under(path, certain=certain)))

    def user_data(self, script: Script, build: Callable[[], Entry]) -> Answer:
        if script.address not in self._built:
            self._built[script.address] = build()
        return self._built[script.address]

    def fetch(self, addresses: Collection[Address]) -> None:
        for address, answer in self.source.fetch(addresses).items():
            # A path may bring a parameter that was read before, and one run must see one version of it.
            self._fetched.setdefault(address, answer)

    def fetched(self, address: Address) -> Answer:
        if address not in self._fetched:
            raise Unresolved(address)
        return self._fetched[address]


def _is_missing(found: Answer) -> bool:
    return found.is_absent or (isinstance(found, ReadFailure) and found.is_empty)
