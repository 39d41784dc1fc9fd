"""Which of the next lock's entries have a publisher, and what the lock records of them."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

from bridge.estate.estate import Codebase, Estate
from bridge.estate.publishers import Publishers
from bridge.lock import Lock
from bridge.locking.moves import Moves
from bridge.locking.request import LockRequest
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.model.address import Address, Entry
from bridge.model.consumer import Publisher
from bridge.resolve.updating import UpdatingResolver
from bridge.run.session import Session
from bridge.sources.protocol import Answer, ReadFailure, TargetFetcher

Published = Mapping[Address, Publisher]


class PublishedResolver(UpdatingResolver):
    """Gives the present value of what follows a publisher, in the stored lock or in the next.

    So an entry that stops following keeps what deploys get now, and does not step back to the last value seen.
    """

    _moves: Moves

    def __init__(
        self, session: Session, request: LockRequest, scope: Scope, source: TargetFetcher, lock: Lock, moves: Moves
    ) -> None:
        fixes, to_version = session.fixes(scope), request.to_version
        super().__init__(
            scope, session.secrecy, source, lock, fixes, moves=moves, to_version=to_version, promoted=moves.promoted
        )
        self.published = lock.publishers  # in the next lock
        self._takes_last_seen = request.is_check

    def set_published(self, published: Published) -> None:
        self.published = published
        self._built.clear()  # a script may now get other values

    def publisher(self, address: Address) -> Publisher | None:
        if self._stays_held(address):
            return None
        before = self.lock.publishers.get(address) if self._takes_last_seen else None
        return self.published.get(address) or before

    def is_from_lock(self, address: Address) -> bool:
        return super().is_from_lock(address) and (self._takes_last_seen or not self._follows(address))

    def find(self, address: Address, *, with_value: bool) -> Answer:
        if address.is_path:
            listed = super().find(address, with_value=with_value)
            return self._with_published(address, listed) if isinstance(listed, Entry) else listed
        locked = self.lock.entries.get(address)
        if not (locked and self._follows(address)) or self._moves(address):
            return super().find(address, with_value=with_value)
        if self._takes_last_seen and self.lock_entry_is_enough(address, locked, with_value=with_value):
            return locked
        return self.fetched(address)

    def missing(self) -> set[Address]:
        """The sources that were looked for, and do not exist."""
        failures = self._fetched.items()
        return {address for address, answer in failures if isinstance(answer, ReadFailure) and answer.is_absent}

    def _follows(self, address: Address) -> bool:
        is_held = self._stays_held(address) or self._moves.holds_in_place(address)
        return (address in self.published or address in self.lock.publishers) and not is_held

    def _stays_held(self, address: Address) -> bool:
        return address in self.lock.held and not self._moves(address)

    def _with_published(self, path: Address, listed: Entry) -> Entry:
        """The code says which published parameters a path has, whether or not it is deployed yet."""
        left = {address.name for address in self.lock.publishers if address.is_under(path) and self._follows(address)}
        made = {address.name for address in self.published if address.is_under(path)}
        return replace(listed, value=tuple(sorted(set(listed.value or ()) - left | made)))


def find_publishers(
    session: Session,
    target: Target,
    lock: Lock,
    addresses: Collection[Address],
    overrides: Mapping[str, str],
    is_whole: bool,
) -> Published:
    """Return the publishers of `lock`, with what the code now says of these addresses and of what is under them.

    A maker's name may depend on a value, so `lock` is the next one. Only a run that `is_whole` takes a publisher away.
    """
    now = _in_code(session, target, lock, addresses, {})
    in_doubt = {address for address in addresses if address not in now}
    paths = [address for address in addresses if address.is_path]
    if overrides:
        now = {**_in_code(session, target, lock, in_doubt, overrides), **now}
    kept = {
        address: publisher
        for address, publisher in lock.publishers.items()
        if not is_whole or not (address in addresses or any(map(address.is_under, paths)))
    }
    return {**kept, **now}


def _in_code(
    session: Session, target: Target, lock: Lock, addresses: Collection[Address], overrides: Mapping[str, str]
) -> Published:
    new = partial(Codebase, manifest=session.manifest, templates=session.templates, command="lock", overrides=overrides)
    estate = Estate(session.aws.once(("code for lock", bool(overrides)), new), target, lock)
    publishers, found = Publishers(estate, session.lock), {}
    for address in addresses:
        if publisher := publishers.of(address):
            found[address] = publisher
    return found
