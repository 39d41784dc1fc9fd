"""A lock's content."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bridge.model.address import Address, Entry, fold
from bridge.model.consumer import Publisher

FORMAT = 2


class Version(NamedTuple):
    """This is one version of a source. The time tells it from the same number of a parameter that was created again."""

    version: str
    modified: str | None = None


class Previous(NamedTuple):
    """This records what an entry held before its last move."""

    version: Version
    # The pins that left the lock in the same run. The old value may have been part of their names.
    dropped: Mapping[Address, Version]


@dataclass(frozen=True, kw_only=True, slots=True)
class Lock:
    format: int = field(default=FORMAT, compare=False)  # a lock is never written for its format alone
    account: str
    region: str
    entries: Mapping[Address, Entry] = field(default_factory=dict)
    keys: Mapping[str, Address] = field(default_factory=dict)
    by_override: frozenset[Address] = frozenset()  # the entries that a stack reads only with --set
    tasks: frozenset[str] = frozenset()  # those that may be stamped by default: `lock` found no deployed one without
    held: frozenset[Address] = frozenset()  # the entries that an `update` moves only if it names them exactly
    previous: Mapping[Address, Previous] = field(default_factory=dict)
    publishers: Mapping[Address, Publisher] = field(default_factory=dict)  # such an entry is the last value seen

    def follows(self, address: Address) -> bool:
        """Whether a run gives the source's present value, and not the entry."""
        return address in self.publishers and address not in self.held

    @property
    def may_follow(self) -> bool:
        """Whether a run may take anything from AWS: a published value, or the version of a secret for a stamp."""
        return any(map(self.follows, self.publishers)) or any(
            entry.is_unpinned_secret for entry in self.entries.values()
        )

    def switched(self, keys: Mapping[str, Address]) -> dict[str, Address]:
        """Return those of `keys` that this lock has from another source, each with that source."""
        sources = {fold(key): address for key, address in self.keys.items()}
        return {key: source for key, address in keys.items() if (source := sources.get(fold(key), address)) != address}

    def scrubbed(self, is_secret: Callable[[Address], bool]) -> "Lock":
        """Return the same lock without the text of these entries. Their versions stay."""
        entries = {
            address: replace(entry, value=None, input=None, base64=None) if is_secret(address) else entry
            for address, entry in self.entries.items()
        }
        return replace(self, entries=entries)
