"""The names that a stack gets from the lock in one place, and reads from AWS in another."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from bridge.model.address import Address, Entry
from bridge.resolve.resolver import Resolver
from bridge.resolve.usage import Usage

if TYPE_CHECKING:
    from bridge.cloudformation.built_stack import BuiltStack, FloatingRead


class PartlyPinned(NamedTuple):
    """A name that one stack gets from the lock, and also reads from AWS."""

    stack: str  # its name in CloudFormation
    address: Address
    locked: Entry
    reads: Sequence["FloatingRead"]

    def message(self, reads: Sequence["FloatingRead"]) -> str:
        places = ", ".join(dict.fromkeys("/".join((*read.path, read.place)) for read in reads))
        return f"AWS has moved on from the lock, and stack {self.stack} reads the latest in {places}"


def partly_pinned(resolver: Resolver, usage: Usage, built: "BuiltStack") -> list[PartlyPinned]:
    """What follows its publisher was just read, so it has one value."""
    reads: dict[Address, list[FloatingRead]] = {}
    for read in built.floating_reads:
        if resolver.is_from_lock(read.address):
            reads.setdefault(read.address, []).append(read)
    return [PartlyPinned(built.name, address, usage.entries[address], found) for address, found in reads.items()]
