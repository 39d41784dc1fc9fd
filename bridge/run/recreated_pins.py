"""Find the published parameters that were created again at a number which the deployed stack already pins.

A publisher is rebuilt with no commit, so no lock can tell. Only the reader's deployed stack can.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from bridge.aws.client import in_parallel
from bridge.cloudformation.built_stack import BuiltStack
from bridge.cloudformation.deployed.contents import StackTree
from bridge.cloudformation.deployed.stack import HIDDEN, template_in
from bridge.document.nodes import scalars
from bridge.model.address import Address, Entry
from bridge.model.problems import BridgeError, Problem
from bridge.resolve import Values
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import JobOutcome
from bridge.run.deployed_stacks import deployed_stack, is_written_after, read_tree
from bridge.run.handout import pinned_by_version
from bridge.run.session import Session
from bridge.sources.stacks import DescribedStack, describe_stack

K = TypeVar("K")
R = TypeVar("R")
_BY_VERSION = ("ref", "version")


def with_recreated(
    session: Session,
    resolver: Resolver,
    jobs: Mapping[K, Callable[[Values], R]],
    outcomes: Mapping[K, JobOutcome[R]],
    *,
    reads_stacks: bool = True,
) -> dict[K, JobOutcome[R]]:
    """Return the outcomes, with each stack built again that needs such a parameter's value in place of its pin."""
    cleared = {name: _guessed(resolver, outcome) for name, outcome in outcomes.items()}

    def rebuilt(name: K, recreated: Collection[Address] = ()) -> JobOutcome[R]:
        marks = dict.fromkeys(cleared[name], False) | dict.fromkeys(recreated, True)
        job = partial(_build_with, marks, jobs[name])
        return session.run_in_rounds(resolver, {name: job})[name] if marks else outcomes[name]

    def read(name: K) -> _Deployed | BridgeError | None:
        try:
            return _read_deployed(session, resolver, checked[name], cleared[name])
        except BridgeError as cause:
            return cause

    checked = {name: rebuilt(name) for name in outcomes}
    pinned = {name: found for name in checked if reads_stacks and (found := _published_pins(resolver, checked[name]))}
    for name, deployed in zip(pinned, in_parallel(read, list(pinned), workers=4), strict=True):
        if isinstance(deployed, BridgeError):
            checked[name] = _unchecked(session, checked[name], pinned[name][0], deployed.problems[0])
        elif deployed:
            stale = set(filter(deployed.is_stale, pinned[name]))
            doubtful = set(filter(deployed.is_safer_as_text, pinned[name]))
            checked[name] = rebuilt(name, stale | doubtful)
            if doubtful and not _is_whole(checked[name]):  # a doubt stops nothing
                checked[name] = rebuilt(name, stale)
    return checked


def _guessed(resolver: Resolver, outcome: JobOutcome[object]) -> list[Address]:
    """What the lock alone calls recreated, in a stack that is refused. The deployed stack may not pin it at all."""
    is_refused = isinstance(outcome.result, BuiltStack) and outcome.result.problems
    entries = outcome.usage.entries if is_refused else {}
    return [address for address, entry in entries.items() if entry.recreated and resolver.publisher(address)]


@dataclass(frozen=True, slots=True)
class _Deployed:
    """A deployed stack, beside its new build and the entries of that."""

    stack: DescribedStack
    tree: StackTree
    built: BuiltStack
    entries: Mapping[Address, Entry]
    guessed: Collection[Address]  # the lock says that these were created again

    def is_stale(self, address: Address) -> bool:
        is_time_moved = address in self.guessed and "ROLLBACK" in self.stack.status
        deployed_at = self.stack.created if is_time_moved else self.stack.changed
        return self._has_number(address) and is_written_after(self.entries[address], deployed_at)

    def is_safer_as_text(self, address: Address) -> bool:
        entry = self.entries[address]
        if self._has_number(address):
            # An update that failed has moved the stack's time, and may be the one that was to carry the new value.
            has_failed = "ROLLBACK" in self.stack.status
            return has_failed and entry.version == "1" and is_written_after(entry, self.stack.created)
        # A stack that was given the text keeps it until there is a new version, so its next deploy changes nothing.
        is_current = not (self._versions(address) or is_written_after(entry, self.stack.changed))
        return is_current and isinstance(entry.value, str) and self._has_text(entry.value)

    def _has_number(self, address: Address) -> bool:
        """NoEcho hides which version a stack was given. But none comes before 1, and the lock may have seen it."""
        version = self.entries[address].version
        for name in (name for name, source in _passed(self.built).items() if source == address):
            text = self.stack.parameters.get(name)
            if text == self.built.parameters[name] or (text == HIDDEN and (version == "1" or address in self.guessed)):
                return True
        return version in self._versions(address)

    def _versions(self, address: Address) -> set[str]:
        reads = (read for contents in self.tree.values() for read in contents.reads)
        return {read.pin for read in reads if read.pin and read.is_known and read.may_read(address)}

    def _has_text(self, value: str) -> bool:
        for contents in self.tree.values():
            written = (node.text for node in scalars(template_in(contents.text, self.stack.name).document.root))
            if any(value in text for text in (*written, *contents.parameters.values())):
                return True
        return False


def _read_deployed(
    session: Session, resolver: Resolver, outcome: JobOutcome[Any], guessed: Collection[Address]
) -> _Deployed | None:
    built, entries = outcome.result, outcome.usage.entries
    assert isinstance(built, BuiltStack)
    connection = session.accounts.connection(resolver.scope.target)
    stack = describe_stack(session.aws, connection, built.name)
    if stack is None or not stack.is_deployed:
        return None
    tree = read_tree(session, deployed_stack(session.aws, connection, stack, entries), built)
    if fault := next((contents.fault for contents in tree.values() if contents.fault), None):
        raise fault
    return _Deployed(stack, tree, built, entries, guessed)


def _published_pins(resolver: Resolver, outcome: JobOutcome[object]) -> list[Address]:
    """The published parameters that a stack gets by their version, and not as text."""
    if not (isinstance(built := outcome.result, BuiltStack) and _is_whole(outcome)):
        return []
    entries = outcome.usage.entries
    pins = pinned_by_version(built, outcome.usage)
    addresses = dict.fromkeys([*pins, *_passed(built).values()])
    parameters = (address for address in addresses if address.is_parameter and not entries[address].recreated)
    # A run from a lock gets a source that this lacks only where a published value has named it.
    named = entries.keys() - resolver.lock.entries.keys() if resolver.stops_at_gaps and resolver.lock else ()
    return [address for address in parameters if address in named or resolver.publisher(address)]


def _passed(built: BuiltStack) -> dict[str, Address]:
    """The stack's parameters that get a reference or a version, each with its source."""
    given = ((name, bound.value) for name, bound in built.bound.items() if bound.field in _BY_VERSION)
    return {name: value.address for name, value in given if value and value.address}


def _is_whole(outcome: JobOutcome[object]) -> bool:
    return isinstance(outcome.result, BuiltStack) and not (outcome.result.problems or outcome.usage.problems)


def _build_with(recreated: Mapping[Address, bool], job: Callable[[Values], R], values: Values) -> R:
    values.recreated = recreated
    return job(values)


def _unchecked(session: Session, outcome: JobOutcome[Any], address: Address, cause: Problem) -> JobOutcome[Any]:
    skip = session.settings.how_to_skip_check
    problem = Problem(
        at=outcome.usage.places[address],
        message=f"{address.name} is published, and its pin cannot be compared with the deployed stack: {cause.message}",
        fix="; ".join(filter(None, (cause.fix, f"to generate without that check, {skip}"))),
    )
    assert isinstance(outcome.result, BuiltStack)
    return replace(outcome, result=replace(outcome.result, problems=(problem,)))
