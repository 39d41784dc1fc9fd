"""Warnings about a target's next lock."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from bridge.commands.chosen_consumers import Consumer
from bridge.commands.lock.changes import LockChange
from bridge.model.address import Address
from bridge.model.dynamic_references import find_references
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


def override_warnings(
    overrides: Mapping[str, str], flags: str, *, not_moved: Iterable[Address], dropped: Iterable[Address]
) -> Iterator[Problem]:
    for address in sorted(not_moved):
        yield Problem(
            message=f"{address} stays as it is locked: only a run with --set can use it",
            fix=f"pass that --set to move it, or run `parambridge lock {flags} --prune` to drop it",
        )
    for name, text in overrides.items():
        if find_references(text):  # no template names it, so a later run cannot tell its pin from an unused one
            yield Problem(
                message=f"--set {name} passes a whole reference, and a `lock` or `update` without it may drop its pin",
                fix=f"give {name} that reference under the stack's `parameters`",
            )
    for address in sorted(dropped):  # an earlier release's lock does not mark what came from --set
        yield Problem(
            message=f"{address} is dropped, as no run without --set uses it",
            fix=f"if you deploy with --set, restore the lock and run `parambridge lock {flags}` with that --set",
        )
