"""Which stack or root of the manifest sets the value of a source."""

from collections.abc import Callable

from bridge.estate.estate import Estate
from bridge.lock import Lock
from bridge.manifest import Target
from bridge.model.address import Address
from bridge.model.consumer import Consumer, Publisher
from bridge.model.problems import Position
from bridge.model.reads import Read


class Publishers:
    """The publishers of the sources that one target reads."""

    def __init__(self, estate: Estate, read_lock: Callable[[Target], Lock | None]) -> None:
        self._estate, self._read_lock = estate, read_lock

    def of(self, address: Address) -> Publisher | None:
        kind, _, key = (self._estate.scope.producer(address) or "").partition(" ")
        if kind:
            return Publisher(Consumer("stack" if kind == "stack" else "root", key))
        if address.is_path or address.is_elsewhere or address.get("version"):
            return None
        read = Read(how="keys", at=Position(self._estate.scope.manifest.path), source=address)
        makers = self._estate.makers_of(Consumer("script", ""), read)
        return Publisher(makers[0].owner) if makers else None
