"""Which addresses `update KEY...` moves."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from bridge.manifest.key_names import child_key, is_glob, matches
from bridge.manifest.scope import Scope
from bridge.model.address import Address
from bridge.resolve.secret_matching import secret_names


class UpdatePatterns:
    """A pattern is a key or a source's name, or a glob of either. A path takes its parameters with it."""

    def __init__(self, scope: Scope, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self._by_key: dict[Address, set[str]] = {}
        for key, declared in scope.keys.items():
            if declared.spec.has_address and (hits := self._matching(key)):
                self._by_key.setdefault(scope.address(key), set()).update(hits)
        self._paths = {key: each for key, each in scope.addresses().items() if each.is_path} if patterns else {}

    def matched_by(self, address: Address) -> set[str]:
        hits = self._direct(address)
        for key, path in self._paths.items():
            if address.is_under(path):
                hits |= self._direct(path) | self._matching(child_key(key, path.name, address.name))
        return hits

    def names_exactly(self, address: Address) -> bool:
        """Whether a pattern is its own key or name: no glob, and not the key of a path above it."""
        hits = self._direct(address)
        for key, path in self._paths.items():
            hits |= self._matching(child_key(key, path.name, address.name)) if address.is_under(path) else set()
        return any(not is_glob(each) or each == str(address) for each in hits)

    def _matching(self, key: str) -> set[str]:
        return {each for each in self._patterns if matches(key, each)}

    def _direct(self, address: Address) -> set[str]:
        by_name = {each for each in self._patterns if fnmatchcase(address.name, each) or each == str(address)}
        if address.is_in_secrets_manager and address.name.startswith("arn:"):
            names = secret_names(address.name)
            by_name |= {each for each in self._patterns if any(fnmatchcase(name, each) for name in names)}
        return by_name | self._by_key.get(address.without_restart, set())
