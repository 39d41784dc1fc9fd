"""Which addresses `update KEY...` moves."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from bridge.address import Address
from bridge.lock import Lock
from bridge.manifest.names import matches
from bridge.manifest.scope import Scope


class Moves:
    """A pattern is a key or a source's name, or a glob of either. A path takes its parameters with it."""

    def __init__(self, scope: Scope, lock: Lock, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self._by_key: dict[Address, set[str]] = {}
        # The lock knows the keys of a path's parameters.
        for key in {*scope.keys, *lock.keys}:
            declared = scope.keys.get(key)
            if (hits := {each for each in patterns if matches(key, each)}) and not (
                declared and declared.spec.kind == "value"
            ):
                self._by_key.setdefault(scope.address(key) if declared else lock.keys[key], set()).update(hits)
        self._paths = [address for address in {*self._by_key, *lock.entries} if address.kind == "ssm_path"]

    def __call__(self, address: Address) -> bool:
        return not self._patterns or bool(self.matched_by(address))

    def matched_by(self, address: Address) -> set[str]:
        hits = self._direct(address)
        for path in self._paths:
            if address == path.child(address.name) and address.name.startswith(path.name.rstrip("/") + "/"):
                hits |= self._direct(path)
        return hits

    def _direct(self, address: Address) -> set[str]:
        by_name = {each for each in self._patterns if fnmatchcase(address.name, each) or each == str(address)}
        return by_name | self._by_key.get(address, set())
