"""Resolve in a locked environment: from the lock, but for what follows AWS."""

from collections.abc import Callable, Collection
from dataclasses import replace

from bridge.lock import Lock
from bridge.model.address import Address, Entry
from bridge.resolve.resolver import FrozenResolver, LiveResolver, Resolver, Script
from bridge.sources.protocol import Answer, ReadFailure


class FollowingResolver(FrozenResolver):
    """Answers from the lock, but from AWS for what is not the lock's to choose.

    That is each published source that is not held, a new source that one of them names, and the version that a stamp
    takes of a secret that is not pinned.
    """

    lock: Lock

    def __init__(self, frozen: FrozenResolver, live: LiveResolver) -> None:
        super().__init__(frozen.scope, frozen.secrecy, frozen.lock, frozen.fixes)
        self._live = live
        self._rebuilt: set[Address] = set()

    def is_from_lock(self, address: Address) -> bool:
        return super().is_from_lock(address) and not self.lock.follows(address)

    def find(self, address: Address, *, with_value: bool) -> Answer:
        locked = self.lock.entries.get(address)
        if not self.lock.follows(address):
            return super().find(address, with_value=with_value)
        present = self._live.fetched(address)
        if isinstance(present, Entry) and locked and locked.withheld and not self.credentials.is_settled(address):
            return replace(present, value=None, withheld=True)  # some template of the target takes it for a credential
        return present

    def current_version(self, secret: Address) -> str | ReadFailure:
        return self._live.current_version(secret)

    def for_name(self, address: Address, namers: Collection[Address]) -> Resolver:
        # A namer that the lock lacks was itself read in this way.
        follows = any(self.lock.follows(namer) or namer not in self.lock.entries for namer in namers)
        return self._live if follows and address not in self.lock.entries else self

    def user_data(self, script: Script, build: Callable[[], Entry]) -> Answer:
        locked = super().user_data(script, build)
        has_followed = any(self.lock.follows(address) or address in self._rebuilt for address in script.inputs)
        if not (isinstance(locked, ReadFailure) and has_followed):
            return locked
        self._rebuilt.add(script.address)
        return self._live.user_data(script, build)

    def fetch(self, addresses: Collection[Address]) -> None:
        self._live.fetch(addresses)
