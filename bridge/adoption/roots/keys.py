"""A root with the keys that its look-ups were given."""

from collections.abc import Container, Mapping
from dataclasses import dataclass

from bridge.adoption.keys import Key
from bridge.adoption.roots.lookups import RootLookups
from bridge.adoption.roots.needs import Read
from bridge.terraform.lookups.find import Lookup


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class RootKeys:
    found: RootLookups
    of: Mapping[Lookup, Mapping[Read, Key]]
    secrets: Container[Key]  # SecureStrings, and the keys that get `sensitive: true`

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(key.name for keys in self.of.values() for key in keys.values()))

    @property
    def optional(self) -> list[str]:
        """The keys that some of the root's environments lack."""
        keys = (key for keys in self.of.values() for key in keys.values())
        return list(dict.fromkeys(key.name for key in keys if not key.sources.keys() >= {*self.found.envs}))
