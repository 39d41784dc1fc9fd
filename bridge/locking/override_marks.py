"""Which lock entries a stack reads only with `--set`. They are marked, and stay until `--prune`."""

from bridge.estate.consumers import consumers
from bridge.lock import Lock
from bridge.locking.reading import Outcomes, read_consumers
from bridge.manifest.scope import Scope
from bridge.model.address import Address
from bridge.resolve.secret_tracking import SecretTracker
from bridge.resolve.usage import Usage
from bridge.run.session import Session


def only_with_overrides(
    session: Session, scope: Scope, lock: Lock, outcomes: Outcomes, secrets: SecretTracker
) -> set[Address]:
    """The entries that this run's stacks use, and would not use, or not by value, without its --set."""
    usages = {stack: outcome.usage for stack, outcome in outcomes.items() if stack and stack.kind == "stack"}
    plain = read_consumers(session, session.frozen_resolver(scope.target, lock), usages, {})
    # --set hides that a key feeds a NoEcho parameter.
    secrets.add_credentials(outcome.usage for outcome in plain.values())
    return {
        address
        for stack, usage in usages.items()
        for address in usage.entries.keys() - usage.keys.values()
        if not _reads(plain[stack].usage, address, with_value=address in usage.read_with_value)
    }


def stored_marks(session: Session, scope: Scope, lock: Lock, usage: Usage) -> set[Address]:
    """Format 1 did not mark them all, so its upgrade marks each pin that neither this run nor a plain one reads."""
    marked = set(lock.by_override & lock.entries.keys())
    if lock.format > 1 or not (unread := _unread(lock, lock.entries.keys() - lock.keys.values(), [usage])):
        return marked
    stacks = (consumer for consumer in consumers(scope) if consumer.kind == "stack")
    plain = read_consumers(session, session.frozen_resolver(scope.target, lock), stacks, {})
    return marked | _unread(lock, unread, [outcome.usage for outcome in plain.values()])


def _unread(lock: Lock, addresses: set[Address], usages: list[Usage]) -> set[Address]:
    return {
        address
        for address in addresses
        if not any(_reads(usage, address, with_value=lock.entries[address].value is not None) for usage in usages)
    }


def _reads(usage: Usage, address: Address, *, with_value: bool) -> bool:
    return address in (usage.read_with_value if with_value else usage.entries)
