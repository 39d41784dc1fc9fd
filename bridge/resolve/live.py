"""Resolve from AWS, as it is now."""

from collections.abc import Callable, Collection

from bridge.manifest.scope import Scope
from bridge.manifest.secrecy import Secrecy
from bridge.model.address import Address, Entry
from bridge.resolve.fixes import Fixes
from bridge.resolve.resolver import Resolver, Unresolved
from bridge.sources.protocol import Answer, TargetFetcher


class LiveResolver(Resolver):
    def __init__(self, scope: Scope, secrecy: Secrecy, source: TargetFetcher, fixes: Fixes | None = None) -> None:
        super().__init__(scope, secrecy, fixes)
        self.source = source
        self._fetched: dict[Address, Answer] = {}
        self._built: dict[Address, Entry] = {}

    def find(self, address: Address, *, with_value: bool) -> Answer:
        return self.fetched(address)

    def user_data(self, address: Address, digest: str, build: Callable[[], Entry]) -> Answer:
        if address not in self._built:
            self._built[address] = build()
        return self._built[address]

    def fetch(self, addresses: Collection[Address]) -> None:
        for address, answer in self.source.fetch(addresses).items():
            # A path may bring a parameter that was read before, and one run must see one version of it.
            self._fetched.setdefault(address, answer)

    def fetched(self, address: Address) -> Answer:
        if address not in self._fetched:
            raise Unresolved(address)
        return self._fetched[address]
