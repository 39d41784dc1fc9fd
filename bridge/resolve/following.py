"""Resolve in a locked environment: from the lock, but for the values that follow their publishers."""

from collections.abc import Callable, Collection
from dataclasses import replace

from bridge.lock import Lock
from bridge.model.address import Address, Entry
from bridge.resolve.resolver import FrozenResolver, LiveResolver, Script
from bridge.sources.protocol import Answer, ReadFailure


class FollowingResolver(FrozenResolver):
    """Answers from the lock, but gives the present value of each published source that is not held."""

    lock: Lock

    def __init__(self, frozen: FrozenResolver, live: LiveResolver) -> None:
        super().__init__(frozen.scope, frozen.secrecy, frozen.lock, frozen.fixes)
        self._live = live
        self._rebuilt: set[Address] = set()

    def is_from_lock(self, address: Address) -> bool:
        return super().is_from_lock(address) and not self.lock.follows(address)

    def find(self, address: Address, *, with_value: bool) -> Answer:
        locked = self.lock.entries.get(address)
        # A secret that waited, or did not rotate, when it was locked has no entry of its own for `restart`.
        if not self.lock.follows(address if locked else address.without_restart):
            return super().find(address, with_value=with_value)
        present = self._live.fetched(address)
        if isinstance(present, Entry) and locked and locked.withheld and not self.credentials.is_settled(address):
            return replace(present, value=None, withheld=True)  # some template of the target takes it for a credential
        return present

    def user_data(self, script: Script, build: Callable[[], Entry]) -> Answer:
        locked = super().user_data(script, build)
        has_followed = any(self.lock.follows(address) or address in self._rebuilt for address in script.inputs)
        if not (isinstance(locked, ReadFailure) and has_followed):
            return locked
        self._rebuilt.add(script.address)
        return self._live.user_data(script, build)

    def fetch(self, addresses: Collection[Address]) -> None:
        self._live.fetch(addresses)
