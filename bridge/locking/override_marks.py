"""Which lock entries a stack reads only with `--set`. They are marked, and stay until `--prune`."""

from collections.abc import Collection, Iterable

from bridge.estate.consumers import Consumer, consumers
from bridge.lock import Lock
from bridge.locking.request import LockRequest, Outcomes, job_of
from bridge.manifest.scope import Scope
from bridge.model.address import Address
from bridge.resolve import run_in_rounds
from bridge.resolve.secret_tracking import SecretTracker
from bridge.resolve.values import Usage
from bridge.run.session import Session


def only_with_overrides(
    session: Session, scope: Scope, lock: Lock, outcomes: Outcomes, secrets: SecretTracker
) -> set[Address]:
    """The entries that this run's stacks use, and would not use, or not by value, without its --set."""
    usages = {each: outcome.usage for each, outcome in outcomes.items() if each and each.kind == "stack"}
    plain = _without_overrides(session, scope, lock, usages)
    secrets.add_credentials(each.usage for each in plain.values())  # --set hides that a key feeds a NoEcho parameter
    return {
        address
        for stack, usage in usages.items()
        for address in usage.entries.keys() - usage.keys.values()
        if not _reads(plain[stack].usage, address, with_value=address in usage.valued)
    }


def possibly_from_overrides(session: Session, scope: Scope, lock: Lock, usage: Usage) -> set[Address]:
    """The entries of a format 1 lock that nothing explains: no key, no mark, and no run without --set."""
    if lock.marks_every_override:
        return set()

    def unread(addresses: Collection[Address], usages: Collection[Usage]) -> set[Address]:
        return {
            address
            for address in addresses
            if not any(_reads(each, address, with_value=lock.entries[address].value is not None) for each in usages)
        }

    if not (unexplained := unread(lock.entries.keys() - lock.keys.values() - lock.by_override, [usage])):
        return unexplained
    plain = _without_overrides(session, scope, lock, (each for each in consumers(scope) if each.kind == "stack"))
    takes_overrides = any(outcome.result is None or outcome.result.declared for outcome in plain.values())
    return unread(unexplained, [outcome.usage for outcome in plain.values()]) if takes_overrides else set()


def _without_overrides(session: Session, scope: Scope, lock: Lock, stacks: Iterable[Consumer]) -> Outcomes:
    resolver = session.frozen_resolver(scope.target, lock)
    return run_in_rounds(resolver, {each: job_of(session, LockRequest(), each) for each in stacks})


def _reads(usage: Usage, address: Address, *, with_value: bool) -> bool:
    return address in (usage.valued if with_value else usage.entries)
