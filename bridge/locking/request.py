"""What a `lock` or an `update` is asked to do, and the jobs that find what a target uses."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from bridge.estate.consumers import Chosen, Consumer
from bridge.manifest.scope import Scope
from bridge.model.address import Address
from bridge.model.problems import Position
from bridge.resolve import Outcome, Values
from bridge.resolve.values import Usage
from bridge.run.building import read_consumer
from bridge.run.session import Session

if TYPE_CHECKING:
    from bridge.cloudformation.build import BuiltStack

Outcomes = Mapping[Consumer | None, Outcome["BuiltStack | None"]]  # the consumer None reads every key


@dataclass(frozen=True, kw_only=True, slots=True)
class LockRequest:
    chosen: Chosen = field(default_factory=Chosen)
    update: bool = False
    patterns: Sequence[str] = ()  # what `update` moves; none means all
    to_version: str | None = None
    from_env: str | None = None  # take what this environment's lock holds
    is_for_all: bool = False  # the targets come from --all
    hold: bool = False
    shows_values: bool = False  # of templates' pins too
    overrides: Mapping[str, str] = field(default_factory=dict)
    is_check: bool = False  # `lock --check`, which needs no credentials if the lock lacks nothing
    prune: bool = False  # drop every entry that this run does not use, even one that is held or came from --set


def job_of(
    session: Session, request: LockRequest, consumer: Consumer | None
) -> Callable[[Values], "BuiltStack | None"]:
    """A stack's problems would stop `generate-params` later, but a lock is still worth writing."""

    def job(values: Values) -> "BuiltStack | None":
        result = read_consumer(session, consumer, values, overrides=request.overrides)
        return None if isinstance(result, list) else replace(result, files={})  # a lock writes no copy

    return job


def combined(outcomes: Outcomes) -> Usage:
    """What all the jobs used. An entry that was read with its value wins over one that was read as a pin."""
    total = Usage()
    for usage in (outcome.usage for outcome in outcomes.values()):
        total.entries |= {a: entry for a, entry in usage.entries.items() if a in usage.valued or a not in total.valued}
        total.valued |= usage.valued
        total.keys |= usage.keys
        total.problems |= usage.problems
    return total


def where_read(scope: Scope, outcomes: Outcomes, address: Address) -> Position:
    """The line of the address's key or of its path's, or else of its first pin, or else the lock."""
    keyed = (
        key for key, each in scope.addresses().items() if each == address or (each.is_path and address.is_under(each))
    )
    stacks = [outcome.result for outcome in outcomes.values() if outcome.result]
    pinned = (read.at for built in stacks for read in built.pins if read.address == address)
    return next((scope.keys[key].at for key in keyed), None) or next(
        pinned, Position(scope.manifest.lock_path(scope.target))
    )
