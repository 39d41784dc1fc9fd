"""Run consumers in rounds: each round asks for all that it can, and one fetch serves them all."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from bridge.model.address import Address
from bridge.model.consumer import Publisher
from bridge.model.problems import BridgeError, Problem, raise_any
from bridge.resolve.resolver import Resolver, Unresolved
from bridge.resolve.usage import Usage, Wait
from bridge.resolve.values import Values
from bridge.sources.protocol import Answer

K = TypeVar("K")
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True, kw_only=True, slots=True)
class JobOutcome(Generic[T_co]):
    """What one consumer's job returned, and what it read on the way."""

    result: T_co | None  # to be trusted only where the usage holds no problem
    usage: Usage


def _here(function: Callable[..., T], *arguments: object) -> T:
    return function(*arguments)


def run_in_rounds(
    resolver: Resolver, jobs: Mapping[K, Callable[[Values], T]], *, compute: Callable[..., Any] = _here
) -> dict[K, JobOutcome[T]]:
    """Run each job until it has all its values. A round needs no AWS, so `compute` may run it in another process."""
    outcomes: dict[K, JobOutcome[T]] = compute(_one_round, resolver, jobs)
    while waiting := [name for name, outcome in outcomes.items() if outcome.usage.pending]:
        resolver.fetch({address for name in waiting for address in outcomes[name].usage.pending})
        outcomes |= compute(_one_round, resolver, {name: jobs[name] for name in waiting})
    return outcomes


def _one_round(resolver: Resolver, jobs: Mapping[K, Callable[[Values], T]]) -> dict[K, JobOutcome[T]]:
    return {name: _attempt(resolver, job) for name, job in jobs.items()}


def _attempt(resolver: Resolver, job: Callable[[Values], T]) -> JobOutcome[T]:
    values = Values(resolver)
    usage, result = values.usage, None
    try:
        result = job(values)
    except Unresolved:
        assert usage.pending or usage.problems or usage.waits
    except BridgeError as cause:
        usage.problems |= dict.fromkeys(cause.problems)
    for wait in dict.fromkeys(usage.waits):
        is_own = wait.publisher == (values.reader, None)
        usage.problems[_own_wait_problem(wait) if is_own else wait.problem] = wait.address
    usage.waits = [wait for wait in dict.fromkeys(usage.waits) if wait.problem in usage.problems]
    return JobOutcome(result=result, usage=usage)


def _own_wait_problem(wait: Wait) -> Problem:
    """No deploy can end such a wait, so it is a fault like any other."""
    fix = f"{wait.publisher} makes it, so it cannot wait for it: take it from the resource that makes it"
    if not wait.address.is_in_secrets_manager:
        fix += ", or read it through a key that has a `default`"
    return replace(wait.problem, fix=fix)


def ask_all(resolver: Resolver, addresses: Collection[Address]) -> dict[Address, Answer]:
    """The answer for each address, with one fetch for all that need it."""
    found, pending = {}, set()
    for address in addresses:
        try:
            found[address] = resolver.answer(address, with_value=True)
        except Unresolved as cause:
            pending.add(cause.pending or address)
    if not pending:
        return found
    resolver.fetch(pending)
    return ask_all(resolver, addresses)


def results(outcomes: Mapping[K, JobOutcome[T]]) -> dict[K, T]:
    """Return the results, if no outcome has a problem. Otherwise all the problems are raised."""
    raise_any(problems_of(outcomes.values()))
    return {name: outcome.result for name, outcome in outcomes.items() if outcome.result is not None}


def problems_of(outcomes: Collection[JobOutcome[object]]) -> list[Problem]:
    """Return what stops the jobs. All the values that wait for one publisher make one problem."""
    by_publisher: dict[Publisher, list[Wait]] = {}
    for wait in (wait for outcome in outcomes for wait in outcome.usage.waits):
        by_publisher.setdefault(wait.publisher, []).append(wait)
    joined = {wait.problem for waits in by_publisher.values() for wait in waits}
    others = [problem for outcome in outcomes for problem in outcome.usage.problems if problem not in joined]
    return [*others, *(_waiting_problem(waits) for waits in by_publisher.values())]


def _waiting_problem(waits: list[Wait]) -> Problem:
    first, names = waits[0], list(dict.fromkeys(wait.name for wait in waits))
    if len(names) == 1:
        return first.problem
    listed = f"{', '.join(names[:-1])} and {names[-1]}"
    return replace(first.problem, message=f"{listed} wait for {first.publisher}, and do not exist yet")


def warnings_of(outcomes: Iterable[JobOutcome[object]]) -> list[Problem]:
    return list(dict.fromkeys(warning for outcome in outcomes for warning in outcome.usage.warnings))
