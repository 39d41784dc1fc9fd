"""Resolve in a locked environment: from the lock, but for what follows AWS."""

from collections.abc import Callable, Collection
from dataclasses import replace

from bridge.lock import Lock
from bridge.model.address import Address, Entry
from bridge.model.consumer import Publisher
from bridge.resolve.resolver import FrozenResolver, LiveResolver, Resolver, Script
from bridge.sources.protocol import Answer, ReadFailure


class FollowingResolver(FrozenResolver):
    """Answers from the lock, but from AWS for what is not the lock's to choose.

    That is each published source that is not held, and the version that a stamp takes of a secret that is not pinned.
    The lock may lack such a source, if its name is made from a published value. Any other that it lacks is a gap.
    """

    lock: Lock

    def __init__(self, frozen: FrozenResolver, live: LiveResolver) -> None:
        super().__init__(frozen.scope, frozen.secrecy, frozen.lock, frozen.fixes)
        self._live = live
        self._rebuilt: set[Address] = set()
        self._named: dict[Address, Publisher] = {}  # the published sources that the lock lacks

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
        if address in self.lock.entries:
            return self
        publishers = {namer: who for namer in namers if (who := self.publisher(namer) or self._named.get(namer))}
        if not publishers:
            return self
        secret = self._live.fetched(address) if address.is_in_secrets_manager else None
        if isinstance(secret, Entry) and not self.is_pinned(address, secret):
            return self._live
        now = {namer: entry for namer in publishers if isinstance(entry := self._live.fetched(namer), Entry)}
        lock = replace(self.lock, entries={**self.lock.entries, **now})
        lock = replace(lock, publishers={**lock.publishers, **publishers})
        if publisher := self._live.publishers.of_named(address, publishers, lock):
            self._named[address] = publisher
        return self._live if publisher else self

    def user_data(self, script: Script, build: Callable[[], Entry]) -> Answer:
        locked = super().user_data(script, build)
        has_followed = any(self.lock.follows(address) or address in self._rebuilt for address in script.inputs)
        if not (isinstance(locked, ReadFailure) and has_followed):
            return locked
        self._rebuilt.add(script.address)
        return self._live.user_data(script, build)

    def fetch(self, addresses: Collection[Address]) -> None:
        self._live.fetch(addresses)
