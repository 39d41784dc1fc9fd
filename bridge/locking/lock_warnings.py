"""Warnings about a target's next lock."""

from collections.abc import Iterable, Iterator, Sequence

from bridge.estate.consumers import Consumer
from bridge.lock import Lock
from bridge.locking.changes import LockChange
from bridge.model.address import Address
from bridge.model.problems import Problem
from bridge.resolve.resolver import Resolver


def change_warnings(resolver: Resolver, changes: Sequence[LockChange], with_gaps: list[Consumer]) -> Iterator[Problem]:
    """`with_gaps` are the consumers that were not chosen, and that the next lock cannot serve."""
    target, flags = resolver.scope.target, resolver.fixes.target_flags
    affected = {consumer for change in changes if change.old for consumer in change.affected}
    for consumer in filter(affected.__contains__, with_gaps):
        # A root gets the target's flags, since --root would refuse a --set.
        own_flags = resolver.fixes.stack_flags(consumer.key) if consumer.kind == "stack" else flags
        message = f"{consumer} uses a value that moved, and the lock of {target} lacks something that it needs"
        yield Problem(message=message, fix=f"run `parambridge lock {own_flags}`")
    for change in changes:
        name, old, new = change.address.name, change.old, change.new
        if change.action == "moved" and change.address.is_parameter and old and new and old.version == new.version:
            yield Problem(
                message=f"{name} was deleted and created again, and is at version {new.version} as before, "
                "so a stack that pins it will see no change",
                fix=f"write it once more, and run `parambridge update {name} {flags}`",
            )


def kept_warnings(
    resolver: Resolver,
    after: Lock,
    *,
    not_moved: Iterable[Address],
    unexplained: Iterable[Address],
    stranded: Iterable[Address],
) -> Iterator[Problem]:
    """`unexplained` are the unused entries of a format 1 lock, which does not mark all that came from --set."""
    scope = resolver.scope
    prune = f"run `parambridge lock {resolver.fixes.target_flags} --prune` to drop it"
    for address in sorted(not_moved):
        message = f"{address} stays as it is locked: only a run with --set can use it"
        yield Problem(message=message, fix=f"pass that --set to move it, or {prune}")
    for address in sorted(unexplained):
        message = f"{address} is kept: this run does not use it, but an earlier release may have locked it for --set"
        yield Problem(message=message, fix=f"if no deploy needs it, {prune}")
    for address in sorted(stranded):
        message = f"{address} stays as it is locked: a stack has a problem, and may need it once that is corrected"
        yield Problem(message=message, fix=f"correct the problem, or {prune}")
    for address in () if scope.environment.spec.locked else sorted(after.held):
        message = f"{scope.target.env} is not locked, so only its runs with --frozen obey the hold on {address.name}"
        yield Problem(message=message, fix=f"give {scope.target.env} `locked: true`")
