"""One target's keys and their sources, as far as the manifest and the lock tell."""

from contextlib import suppress

from bridge.cloudformation.deployed.referenced_sources import may_be_same_source, source_names
from bridge.cloudformation.references.name_index import NameIndex
from bridge.manifest.specs import SsmPathSpec
from bridge.model.address import SSM, Address, fold
from bridge.model.dynamic_references import HOLE
from bridge.resolve import Unresolved, Values
from bridge.resolve.matching import possible_keys
from bridge.resolve.resolver import Resolver


class TargetKeys:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver, self.scope = resolver, resolver.scope
        self.addresses = self.scope.addresses()
        self.paths = [each.name for each in self.scope.of_kind(SsmPathSpec)]
        self.parents: dict[str, str] = {}  # the key of the path that each parameter's key comes from
        self.unlisted = set(self.paths)  # those whose parameters only AWS knows
        for path in self.paths:
            with suppress(Unresolved):
                for child in Values(resolver).children(path).values():
                    self.addresses[child.key], self.parents[child.key] = child.address, path
                self.unlisted.discard(path)
        self.names = [*self.scope.keys, *self.parents]
        self._by_folded = {fold(key): key for key in self.names}
        self._by_source = NameIndex(
            self.addresses, lambda key: None if key in self.unlisted else source_names(self.addresses[key])
        )
        self._unaddressed = [key for key in self.scope.keys if key not in self.addresses]

    def named(self, name: str) -> str | None:
        """The key of this name, or the path that it may be under."""
        under = (path for path in self.paths if path in self.unlisted and fold(name).startswith(fold(path)))
        return self._by_folded.get(fold(name)) or next(under, None)

    def bound_by_name(self, name: str, *, with_suffix: bool = True) -> str | None:
        """The key that a parameter or a variable of this name gets. A path's own key gives no value."""
        names = list(possible_keys(name))[: None if with_suffix else 1]
        found = [(each, key) for each in names if (key := self.named(each))]
        plain = (key for _, key in found if key not in self.paths)
        return next(plain, None) or next((key for each, key in found if fold(key) != each), None)

    def reading(self, source: Address) -> list[str]:
        """The keys that read the source which a template names, whichever version each takes."""
        found = []
        for key in self._by_source.candidates(source_names(source)):
            address = self.addresses[key]
            if address.is_elsewhere and not source.name.startswith(("arn:", HOLE)):
                continue
            if key in self.unlisted and source.is_parameter:
                address = Address(SSM, f"{address.name.rstrip('/')}/{HOLE}")
            if may_be_same_source(address, source):
                found.append(key)
        return found

    def without_address(self, kind: str) -> list[str]:
        """The keys whose source, which may be of this kind, cannot be worked out."""
        return [key for key in self._unaddressed if self.scope.keys[key].spec.kind.startswith(kind)]

    def is_pinned(self, key: str) -> bool | None:
        """Whether a lock, or the manifest itself, fixes what the key gives."""
        declared, lock = self.scope.keys.get(key), self.resolver.lock
        address = self.addresses.get(key)
        if (declared and not declared.spec.has_address) or (address and address.get("version")):
            return True
        if not self.scope.environment.spec.locked:
            return False
        entry = lock.entries.get(address) if lock and address else None
        return None if entry is None else not (entry.type == "Secret" and entry.version is None)
