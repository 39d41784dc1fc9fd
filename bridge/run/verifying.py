"""Check what a locked run hands out against AWS, and say how to go on where that stops it."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Generic, TypeVar

from bridge.lock import Lock
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.model.address import Address
from bridge.model.problems import BridgeError, Position, Problem, raise_any
from bridge.resolve.resolver import LiveResolver
from bridge.run.handout import Handout
from bridge.run.session import Session
from bridge.sources.protocol import ReadFailure

if TYPE_CHECKING:
    from bridge.run.broken_entries import Fault

R = TypeVar("R")


class Unverified(Generic[R]):
    """One target's result, or what stopped it, before the check."""

    def __init__(self, target: Target, handout: Handout, result: R | BridgeError) -> None:
        self.target, self.handout, self.result = target, handout, result


def verified(session: Session, target: Target, work: Callable[[Handout], R]) -> R:
    """Return the result of `work`, which adds all that it hands out to the handout, if that passes the check."""
    return verify(session, prepare(session, target, work))


def prepare(session: Session, target: Target, work: Callable[[Handout], R]) -> Unverified[R]:
    handout = Handout(is_checked=not (session.settings.frozen or session.settings.no_verify))
    try:
        return Unverified(target, handout, work(handout))
    except BridgeError as cause:
        return Unverified(target, handout, cause.with_traceback(None))


def verify(session: Session, unverified: Unverified[R]) -> R:
    """Return the result, or raise its own problems together with those of the check."""
    handout, result = unverified.handout, unverified.result
    problems: list[Problem] = []
    if handout.lock and (handout.entries or handout.unread or handout.partly_pinned):
        with session.timed("checking the lock"):
            check = _Check(session, unverified.target, handout, replace(handout.lock, entries=handout.entries))
            problems += check.problems()
    if isinstance(result, BridgeError):
        cycles = _cycles(session, unverified.target, handout.lock) if handout.is_waiting else ()
        raise BridgeError(*result.problems, *cycles, *problems)
    raise_any(problems)
    return result


def _cycles(session: Session, target: Target, lock: Lock | None) -> list[Problem]:
    """Where values wait for each other, to deploy the publisher first is no way on."""
    from bridge.estate.graph import waiting_cycles

    def exists(address: Address) -> bool:
        answer = session.accounts.source(target, lock).fetch([address])[address]
        return not (isinstance(answer, ReadFailure) and (answer.is_absent or answer.is_empty))

    try:
        return waiting_cycles(session.estate(target), None if session.settings.frozen else exists)
    except BridgeError:  # code that cannot be read is its own consumer's problem
        return []


class _Check:
    def __init__(self, session: Session, target: Target, handout: Handout, lock: Lock) -> None:
        self._settings, self._handout, self._lock = session.settings, handout, lock
        self._session = session
        scope, source = Scope(session.manifest, target, lock.account), session.accounts.source(target, lock)
        self._live = LiveResolver(scope, session.secrecy, source, session.fixes(scope))
        self._skip = session.settings.how_to_skip_check

    def problems(self) -> Iterator[Problem]:
        from bridge.run.broken_entries import broken_entries

        found = broken_entries(self._live, self._lock, self._handout.entries)
        unchecked = []
        for address, fault in found.items():
            if not isinstance(fault, ReadFailure):
                yield self._problem(address, fault.message, self._ways_on(fault))
            elif fault.is_about_target:
                unchecked.append(address)
                yield Problem(message=fault.message, fix=fault.fix)
            else:
                yield self._problem(address, fault.message, f"{fault.fix}; to skip the check, {self._skip}")
        if self._handout.unread:  # no flag would make this run pass
            yield self._unread()
        elif unchecked:
            yield self._unchecked(unchecked)
        elif names := [name for name in self._handout.partly_pinned if name.address not in found]:
            from bridge.run.two_values import check_two_values

            yield from check_two_values(self._session, self._live, self._lock, names)

    def _problem(self, address: Address, message: str, fix: str) -> Problem:
        name = self._name(address)
        is_named = name == address.name and name in message
        return Problem(at=self._handout.places[address], message=message if is_named else f"{name}: {message}", fix=fix)

    def _ways_on(self, fault: "Fault") -> str:
        ways = [f"run `{fault.update}`" if fault.update else fault.advice]
        ways += [f"to keep what is locked, run `{fault.hold}`"] if fault.hold else []
        return "; ".join(filter(None, [*ways, f"to skip the check, {self._skip}"]))

    def _unchecked(self, addresses: list[Address]) -> Problem:
        fix = f"correct the error above, or {self._skip} to skip the check"
        # In a run over several targets, --frozen would also freeze what the others read from publishers.
        if not (self._handout.reads_published or self._settings.has_several_targets):
            frozen = "`frozen = true` in the query" if self._settings.is_query else "--frozen"
            fix += f"; with {frozen}, no call is made at all"
        message = f"the lock could not be checked against AWS for {self._names(addresses)}"
        return Problem(at=self._handout.places[addresses[0]], message=message, fix=fix)

    def _unread(self) -> Problem:
        scope, (address, publisher) = self._live.scope, next(iter(self._handout.unread.items()))
        declared = scope.keys.get(name := self._name(address))
        others = len(self._handout.unread) - 1
        return Problem(
            at=declared.at if declared else Position(scope.manifest.lock_path(scope.target)),
            message=f"{name} follows its publisher, {publisher}, and could not be read"
            + (f"; nor could {others} more" if others else ""),
            fix="correct the error above: a published value is read from AWS, even in a locked environment",
        )

    def _names(self, addresses: Collection[Address]) -> str:
        first = self._name(next(iter(addresses)))
        return f"{first} and {len(addresses) - 1} more" if len(addresses) > 1 else first

    def _name(self, address: Address) -> str:
        from bridge.run.broken_entries import key_of

        return key_of(self._live, self._lock, address) or address.name
