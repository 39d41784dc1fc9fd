"""Read a target's stacks and roots, to learn which entries its lock needs."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from bridge.manifest.model import Declared
from bridge.manifest.scope import Scope
from bridge.manifest.specs import Spec, SsmPathSpec
from bridge.model.address import Address
from bridge.model.consumer import Consumer
from bridge.model.problems import Position, Problem
from bridge.resolve import Values
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import JobOutcome
from bridge.resolve.usage import Usage
from bridge.run.building import read_consumer
from bridge.run.session import Session
from bridge.sources.protocol import Answer, TargetFetcher, raise_failed_calls

if TYPE_CHECKING:
    from bridge.cloudformation.build import BuiltStack

Outcomes = Mapping[Consumer | None, JobOutcome["BuiltStack | None"]]  # the consumer None reads every key


def read_consumers(
    session: Session, resolver: Resolver, consumers: Iterable[Consumer | None], overrides: Mapping[str, str]
) -> Outcomes:
    """A stack's problems would stop `generate-params` later, but a lock is still worth writing."""
    jobs = {consumer: partial(_read, session, consumer, overrides) for consumer in consumers}
    return session.run_in_rounds(resolver, jobs)


def _read(
    session: Session, consumer: Consumer | None, overrides: Mapping[str, str], values: Values
) -> "BuiltStack | None":
    result = read_consumer(session, consumer, values, overrides=overrides)
    return None if isinstance(result, list) else replace(result, files={})  # a lock writes no copy


def fetch_or_stop(source: TargetFetcher, addresses: Collection[Address]) -> Mapping[Address, Answer]:
    """With no address, AWS is not called. A call that fails stops the job."""
    found = source.fetch(addresses) if addresses else {}
    raise_failed_calls(found.values())
    return found


def built_stacks(outcomes: Outcomes) -> list["BuiltStack"]:
    return [outcome.result for outcome in outcomes.values() if outcome.result]


def combined(outcomes: Outcomes) -> Usage:
    """What all the jobs used. An entry that was read with its value wins over one that was read as a pin.

    A value that waits is no problem for a lock.
    """
    total = Usage()
    for usage in (outcome.usage for outcome in outcomes.values()):
        total.entries |= {
            address: entry
            for address, entry in usage.entries.items()
            if address in usage.read_with_value or address not in total.read_with_value
        }
        total.read_with_value |= usage.read_with_value
        total.keys |= usage.keys
        total.stamped |= usage.stamped
        for address, namers in usage.named_by.items():
            total.named_by.setdefault(address, set()).update(namers)
        total.problems |= faults_of(usage)
    return total


def faults_of(usage: Usage) -> dict[Problem, Address | None]:
    waits = {wait.problem for wait in usage.waits}
    return {problem: address for problem, address in usage.problems.items() if problem not in waits}


def declaration_of(scope: Scope, key: str) -> Declared[Spec]:
    """A key's entry in the manifest, or that of the path that it is under."""
    paths = sorted(scope.of_kind(SsmPathSpec), key=lambda path: -len(path.name))
    return scope.keys.get(key) or next(path for path in paths if key.startswith(path.name))


def where_read(scope: Scope, outcomes: Outcomes, address: Address) -> Position:
    """The line of the address's key or of its path's, or else of its first pin, or else the lock."""
    keyed = (
        key
        for key, source in scope.addresses().items()
        if source == address or (source.is_path and address.is_under(source))
    )
    pinned = (read.at for built in built_stacks(outcomes) for read in built.pins if read.address == address)
    return next((scope.keys[key].at for key in keyed), None) or next(
        pinned, Position(scope.manifest.lock_path(scope.target))
    )
