"""Ask the code of every target whether it takes a parameter for a credential. AWS is not asked."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from bridge.lock import Lock
from bridge.locking.sides import Side, every_lock, every_target, secrets_in, side_of, source_name
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.model.address import Address, Entry
from bridge.model.problems import Problem
from bridge.run.session import Session

_STAND_IN = Entry(type="String", version="1", value="stand-in")


class Verdict(NamedTuple):
    credentials: set[Address]
    doubts: dict[Address, Problem]  # code that cannot be read may take these for credentials


def ask_readers(session: Session, own: Side, addresses: Collection[Address]) -> Verdict:
    """Judge any text at these addresses, and not only today's: a password's place may hold `none` for now."""
    names, verdict = set(map(source_name, addresses)), Verdict(set(), {})
    locks = {**session.aws.once("every lock", lambda: every_lock(session)), own.scope.target: own.lock}
    for target in dict.fromkeys([own.scope.target, *every_target(session)]):
        lock = locks.get(target)
        is_complete = lock and session.manifest.environments[target.env].spec.locked
        if is_complete and lock and names.isdisjoint(map(source_name, lock.entries)):
            continue
        side = own if target == own.scope.target else side_of(session, target, _filled(session, target, lock, own.lock))
        sides = side, side_of(session, target, _with_stand_ins(side.lock, names))
        fed = (address for read in sides for outcome in read.outcomes.values() for address in outcome.usage.credentials)
        secret = set(map(source_name, (*fed, *(secrets_in(lock) if lock else ()))))
        verdict.credentials.update(address for address in addresses if source_name(address) in secret)
        verdict.doubts.update(_doubts(session, side, addresses))
    return verdict


def _filled(session: Session, target: Target, lock: Lock | None, ours: Lock) -> Lock:
    """A live target's lock may be missing or old, so it borrows the entries that it lacks."""
    lock = lock or Lock(account=ours.account, region=target.region)
    keys = {**ours.keys, **lock.keys, **Scope(session.manifest, target, lock.account).addresses()}
    return replace(lock, entries={**ours.entries, **lock.entries}, keys=keys)


def _with_stand_ins(lock: Lock, names: Collection[tuple[str, str]]) -> Lock:
    asked = (address for address in (*lock.entries, *lock.keys.values()) if source_name(address) in names)
    return replace(lock, entries={**lock.entries, **dict.fromkeys(asked, _STAND_IN)})


def _doubts(session: Session, side: Side, addresses: Collection[Address]) -> Iterator[tuple[Address, Problem]]:
    """A stack may read any parameter, and a root only those with a key."""
    for consumer, outcome in side.outcomes.items():
        if consumer and consumer.kind == "stack" and outcome.result is None:
            for problem in (problem for problem, address in outcome.usage.problems.items() if address is None):
                yield from ((address, _doubt(str(consumer), problem)) for address in addresses)
    keyed = set(map(source_name, side.lock.keys.values()))
    if side.scope.root_keys and (asked := [address for address in addresses if source_name(address) in keyed]):
        for root in session.estate(side.scope.target).deployments:
            if root.consumer.kind == "root" and root.problems:
                yield from ((address, _doubt(str(root.consumer), root.problems[0])) for address in asked)


def _doubt(reader: str, problem: Problem) -> Problem:
    message = f"texts are left out, since {reader} may read them as passwords: {problem.message}"
    return replace(problem, message=message)
