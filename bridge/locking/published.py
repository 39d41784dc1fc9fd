"""What the next lock records of the values that have a publisher."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bridge.lock import Lock
from bridge.locking.moves import Moves
from bridge.locking.reading import declaration_of
from bridge.locking.request import LockRequest
from bridge.manifest.scope import Scope
from bridge.model.address import Address, Entry
from bridge.model.consumer import Publisher
from bridge.model.problems import Problem
from bridge.resolve.updating import UpdatingResolver
from bridge.resolve.usage import Usage
from bridge.run.session import Session
from bridge.sources.protocol import Answer, ReadFailure, TargetFetcher

Published = Mapping[Address, Publisher]


class PublishedResolver(UpdatingResolver):
    """Gives the present value of what follows a publisher, in the stored lock or in the next.

    So an entry that stops following keeps what deploys get now, and does not step back to the last value seen.
    """

    def __init__(
        self, session: Session, request: LockRequest, scope: Scope, source: TargetFetcher, lock: Lock, moves: Moves
    ) -> None:
        self.lock, self._chosen_moves, self._takes_last_seen = lock, moves, request.is_check
        self.published = lock.publishers  # in the next lock
        self.placeholders: set[Address] = set()  # no longer published, but still made
        fixes, to_version = session.fixes(scope), request.to_version
        super().__init__(scope, session.secrecy, source, lock, fixes, moves=self._is_read_anew, to_version=to_version)

    def set_published(self, published: Published) -> None:
        self.published = published
        self._built.clear()  # a script may now get other values

    def set_promoted(self, promoted: Mapping[Address, Entry]) -> None:
        self._chosen_moves.promoted = self._promoted = promoted
        self._built.clear()

    def publisher(self, address: Address) -> Publisher | None:
        if self._stays_held(address):
            return None
        before = self.lock.publishers.get(address) if self._takes_last_seen else None
        return self.published.get(address) or before

    def find(self, address: Address, *, with_value: bool) -> Answer:
        answer: Answer | None = self.lock.entries.get(address) if self._takes_last_seen else None
        if not (isinstance(answer, Entry) and self.lock_entry_is_enough(address, answer, with_value=with_value)):
            answer = super().find(address, with_value=with_value)
        return self._with_published(address, answer) if address.is_path and isinstance(answer, Entry) else answer

    def current_version(self, secret: Address) -> str | ReadFailure:
        """Only an `update` of the secret records a rotation, so `lock` and a promotion show none."""
        seen = None if self._chosen_moves(secret) else self.last_stamped(secret)
        return seen or super().current_version(secret)

    def missing(self) -> set[Address]:
        """The sources that were looked for, and do not exist."""
        failures = {address: answer for address, answer in self._fetched.items() if isinstance(answer, ReadFailure)}
        return {address for address, failure in failures.items() if failure.is_absent or failure.is_empty}

    def _is_read_anew(self, address: Address) -> bool:
        return self._chosen_moves(address) or self._follows(address)

    def _wanted(self, address: Address) -> str | None:
        return super()._wanted(address) if self._chosen_moves(address) else None

    def _previous(self, address: Address, locked: Entry | None) -> Answer:
        """Deploys may have had every version of what follows, so its previous one is AWS's and not the lock's."""
        if not self.lock.follows(address):
            return super()._previous(address, locked)
        earlier = None
        if isinstance(now := self.fetched(address), Entry):
            if address.is_in_secrets_manager:
                earlier = self.fetched(address.changed(stage="AWSPREVIOUS"))
            elif (number := int(now.version or 0)) > 1:
                earlier = self.fetched(address.at_version(str(number - 1)))
        for answer in (now, earlier):
            if isinstance(answer, ReadFailure) and answer.is_about_target:
                return answer
        if isinstance(earlier, Entry):
            return earlier
        message = f"{address.name} has no version before its present one"
        return ReadFailure(message=message, fix=f"set the value in {self.lock.publishers[address]}, and deploy that")

    def _follows(self, address: Address) -> bool:
        is_held = self._stays_held(address) or self._chosen_moves.holds_in_place(address)
        return (address in self.published or address in self.lock.publishers) and not is_held

    def _stays_held(self, address: Address) -> bool:
        return address in self.lock.held and not self._chosen_moves(address)

    def _with_published(self, path: Address, listed: Entry) -> Entry:
        """The code says which published parameters a path has, whether or not it is deployed yet.

        An `update` of the path takes all that AWS lists, since a parameter may have outlived its publisher.
        """
        before = () if self._chosen_moves(path) else self.lock.publishers.keys() - self.placeholders
        left = {address.name for address in before if address.is_under(path) and self._follows(address)}
        made = {address.name for address in self.published if address.is_under(path)}
        return replace(listed, value=tuple(sorted(set(listed.value or ()) - left | made)))


def waiting_in(lock: Lock) -> Published:
    absent = sorted(address for address, entry in lock.entries.items() if entry.is_absent)
    return {address: lock.publishers[address] for address in absent if lock.follows(address)}


def credential_questions(resolver: PublishedResolver, usage: Usage) -> Iterator[Problem]:
    """A waiting value has no text to judge, but its name tells now what the next `lock` would ask."""
    for key, address in usage.keys.items():
        is_waiting = usage.entries[address].is_absent and resolver.publisher(address)
        if is_waiting and (reason := resolver.credentials.why(address, "any text", key)):
            yield resolver.credentials.question(key, address, reason, declaration_of(resolver.scope, key))
