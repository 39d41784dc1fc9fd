"""Resolve from a lock alone. What the lock lacks is a gap, and `lock` mends it."""

from collections.abc import Callable, Collection

from bridge.lock import Lock
from bridge.manifest import Manifest, Target
from bridge.manifest.scope import Scope
from bridge.manifest.secrecy import Secrecy
from bridge.model.address import Address, Entry
from bridge.model.problems import shown
from bridge.resolve.fixes import Fixes
from bridge.resolve.resolver import Resolver
from bridge.sources.protocol import Answer, Failure


class FrozenResolver(Resolver):
    is_frozen = True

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

    def user_data(self, address: Address, digest: str, build: Callable[[], Entry]) -> Answer:
        from bridge.userdata.compose import fits_input

        locked = self.lock.entries.get(address) if self.lock else None
        if not (locked and locked.input == digest and locked.value is not None):
            return self.gap(f"is out of date: {address.name} is new, or it or a value in it has changed")
        if not fits_input(address, locked):
            return self.gap(f"has user data that was edited after it was made from {address.name}")
        return locked

    def fetch(self, addresses: Collection[Address]) -> None:
        raise AssertionError("a frozen run has nothing pending")

    def key_missing_from_lock(self, key: str, address: Address) -> Failure | None:
        if self.lock and self.lock.keys.get(key) != address:
            return self.gap(f"does not have the key {key} from {address}")
        return None

    def gap(self, fault: str) -> Failure:
        target = self.scope.target
        path = shown(self.scope.manifest.lock_path(target))
        fix = f"run `{self.fixes.lock_command}` and commit the lock"
        if self.lock is None:
            message = f"{target} is read from its lock, and {path} does not exist"
            return Failure(message=message, fix=fix, is_about_target=True)
        return Failure(message=f"{path} {fault}", fix=fix)
