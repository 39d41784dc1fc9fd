"""What every resolver does: it takes an address, and gives that target's entry for it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from bridge.lock import Lock
from bridge.manifest.scope import Scope
from bridge.manifest.secrecy import Secrecy
from bridge.manifest.specs import SecretSpec
from bridge.model.address import Address, Entry
from bridge.model.problems import BridgeError
from bridge.resolve.credentials import Credentials
from bridge.resolve.fixes import Fixes
from bridge.sources.protocol import Answer, Failure


class Unresolved(Exception):
    """A value is not available, so the caller should go on and ask for the others.

    With `pending`, that address has yet to be fetched. Without it, the cause is already in the consumer's `Usage`.
    """

    def __init__(self, pending: Address | None = None) -> None:
        self.pending = pending


class Resolver(ABC):
    lock: Lock | None = None
    is_frozen = False  # it makes no AWS call
    writes_lock = False  # what it gives will be committed

    def __init__(self, scope: Scope, secrecy: Secrecy, fixes: Fixes | None = None) -> None:
        self.scope, self.secrecy, self.fixes = scope, secrecy, fixes or Fixes(scope)
        self.credentials = Credentials(scope, secrecy)

    @abstractmethod
    def find(self, address: Address, *, with_value: bool) -> Answer:
        """The entry as the lock or AWS has it. Raises Unresolved if it has to be fetched first."""

    @abstractmethod
    def user_data(self, address: Address, digest: str, build: Callable[[], Entry]) -> Answer:
        """The entry for user data whose text has this digest."""

    @abstractmethod
    def fetch(self, addresses: Collection[Address]) -> None:
        """Read the addresses that `find` lacked."""

    def answer(self, address: Address, *, with_value: bool) -> Answer:
        """The entry without a secret's value, and without the version of a secret that is not pinned."""
        entry = self.find(address, with_value=with_value)
        if isinstance(entry, Failure):
            return entry
        if entry.type == "Secret" and not self.is_pinned(address, entry):
            return replace(entry, version=None, modified=None)
        if entry.value is not None and (entry.is_secret or self.secrecy.covers(address)):
            return replace(entry, value=None)
        return entry

    def is_from_lock(self, address: Address) -> bool:
        return self.lock is not None and address in self.lock.entries

    def key_missing_from_lock(self, key: str, address: Address) -> Failure | None:
        """Why this key may not read this address. Only a frozen run has a reason."""
        return None

    def is_pinned(self, address: Address, secret: Entry) -> bool:
        """AWS drops the old versions of a secret that rotates, so such a secret is pinned only on request."""
        return address.is_for_restart or self._pin_choices.get(address.changed(stage=None), not secret.rotates)

    def lock_entry_is_enough(self, address: Address, locked: Entry, *, with_value: bool) -> bool:
        """Whether a lock entry holds all that is asked for. The entry of a template's pin has no value."""
        if locked.type == "Secret":
            return locked.version is not None or not self.is_pinned(address, locked)
        if locked.value is not None or not with_value:
            return True
        if locked.withheld and not self.credentials.is_settled(address):
            return True
        return locked.is_absent or locked.is_secret or self.secrecy.covers(address)

    @cached_property
    def _pin_choices(self) -> dict[Address, bool]:
        """One secret has one version, so one entry's `pin: true` holds for them all."""
        choices: dict[Address, bool] = {}
        for declared in self.scope.of_kind(SecretSpec):
            if declared.spec.pin is not None:
                with suppress(BridgeError):  # that key's own users are told
                    secret = self.scope.address(declared.name).changed(stage=None)
                    choices[secret] = choices.get(secret, False) or declared.spec.pin
        return choices
