"""One name has one value in a stack. It has two if it is pinned here and floats there, and AWS has moved on.

`status` and the check of a locked run both ask here. The run stops only where the floating one is read for the first
time, by a resource that the deploy creates, so that a rollback is never blocked.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from bridge.lock import Lock
from bridge.model.address import Address, Entry
from bridge.model.problems import BridgeError, Problem
from bridge.model.source_matching import may_overlap
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import ask_all
from bridge.run.broken_entries import key_of, update_command
from bridge.run.partly_pinned import PartlyPinned
from bridge.run.session import Session
from bridge.sources.protocol import Answer, ReadFailure

if TYPE_CHECKING:
    from bridge.cloudformation.built_stack import FloatingRead


def moved_on(live: Resolver, names: Sequence[PartlyPinned]) -> dict[Address, Answer]:
    """What AWS has now, for each name that has another value there or cannot be read."""
    locked = {name.address: name.locked for name in names}
    found = {address: now for address, now in ask_all(live, locked).items() if not _is_same(locked[address], now)}
    # A new version may have the same text, and the entry of a pin has none to compare.
    exact = {
        address.at_version(version): address
        for address, now in found.items()
        if isinstance(now, Entry) and now.value is not None and locked[address].value is None
        if (version := locked[address].version)
    }
    for at_version, kept in ask_all(live, exact).items():
        address = exact[at_version]
        if isinstance(kept, Entry) and _is_same(locked[address], kept) and _is_same(kept, found[address]):
            del found[address]
    return found


def check_two_values(session: Session, live: Resolver, lock: Lock, names: Sequence[PartlyPinned]) -> Iterator[Problem]:
    skip = f"to skip the check, {session.settings.how_to_skip_check}"
    present = moved_on(live, names)
    for name in (name for name in names if name.address in present):
        now, title = present[name.address], key_of(live, lock, name.address) or name.address.name
        if isinstance(now, ReadFailure) and now.is_absent:
            continue  # CloudFormation itself refuses a name that is gone
        failure: ReadFailure | Problem | None = now if isinstance(now, ReadFailure) else None
        try:
            if not (created := _created(session, live, name)):
                continue
        except BridgeError as cause:
            created, failure = [], failure or cause.problems[0]
        if failure:
            message = f"{title} is pinned in one place and floats in another, and could not be checked"
            fix = "; ".join(filter(None, (failure.fix, skip)))
            yield Problem(at=name.reads[0].at, message=f"{message}: {failure.message}", fix=fix)
            continue
        ends_hold = ", which ends its hold" if name.address in lock.held else ""
        ways = [f"run `{update_command(live, lock, name.address)}`{ends_hold}"]
        # A version in a create-only property would replace a resource that is there already.
        if len(created) == sum(bool(read.logical_id) for read in name.reads) and all(read.opt_in for read in created):
            ways.append(
                f"to create it with the locked value, list {created[0].opt_in} under the stack's `pinned`, "
                "which can replace it in a target that has it already"
            )
        message = f"{title} would have two values: {name.message(created)}, which this deploy creates"
        yield Problem(at=created[0].at, message=message, fix="; ".join([*ways, skip]))


def _is_same(locked: Entry, now: Answer) -> bool:
    if isinstance(now, ReadFailure):
        return False
    if locked.value is not None and now.value is not None:
        return locked.value == now.value
    return locked.version == now.version and (locked.type == "Secret" or locked.modified == now.modified)


def _created(session: Session, live: Resolver, name: PartlyPinned) -> list["FloatingRead"]:
    """The reads of the resources that the deployed stack lacks."""
    from bridge.run.deployed_stacks import resource_ids
    from bridge.sources.stacks import describe_stack

    if not (reads := [read for read in name.reads if read.logical_id]):
        return []
    connection = session.accounts.connection(live.scope.target)
    stack = describe_stack(session.aws, connection, name.stack)
    if stack is None or not stack.is_deployed:
        return reads

    def deployed(path: tuple[str, ...]) -> Mapping[str, str]:
        stack_id = deployed(path[:-1]).get(path[-1]) if path else stack.id
        return resource_ids(session.aws, connection, stack_id) if stack_id else {}

    # What an undecided condition has left out so far may stay out, and must not stop every deploy.
    certain = (read for read in reads if read.is_certain)
    return [read for read in certain if not any(may_overlap(read.logical_id, each) for each in deployed(read.path))]
