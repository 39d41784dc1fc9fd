"""A lock's content."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from bridge.address import Address, Entry


@dataclass(frozen=True, kw_only=True, slots=True)
class Lock:
    account: str
    region: str
    entries: Mapping[Address, Entry] = field(default_factory=dict)
    keys: Mapping[str, Address] = field(default_factory=dict)

    def scrubbed(self, is_sensitive: Callable[[Address], bool]) -> "Lock":
        """Without the values that have since been marked sensitive, or the user data made from them."""
        entries = dict(self.entries)
        exposed = []
        for address, entry in self.entries.items():
            if isinstance(entry.value, str) and is_sensitive(address):
                entries[address] = replace(entry, value=None)
                exposed.append(entry.value)
        for address, entry in self.entries.items() if exposed else ():
            if entry.type == "UserData" and any(value in (entry.value or "") for value in exposed):
                entries[address] = replace(entry, value=None, base64=None)
        return replace(self, entries=entries)
