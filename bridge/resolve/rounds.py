"""Run consumers in rounds: each round asks for all that it can, and one fetch serves them all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from bridge.model.problems import BridgeError
from bridge.resolve.resolver import Resolver
from bridge.resolve.values import Unresolved, Usage, Values

K = TypeVar("K")
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True, kw_only=True, slots=True)
class Outcome(Generic[T_co]):
    result: T_co | None  # to be trusted only where the notes hold no problem
    notes: Usage


def run_in_rounds(resolver: Resolver, jobs: Mapping[K, Callable[[Values], T]]) -> dict[K, Outcome[T]]:
    outcomes = {name: _attempt(resolver, job) for name, job in jobs.items()}
    while waiting := [name for name, outcome in outcomes.items() if outcome.notes.is_pending]:
        resolver.fetch_pending()
        outcomes |= {name: _attempt(resolver, jobs[name]) for name in waiting}
    return outcomes


def _attempt(resolver: Resolver, job: Callable[[Values], T]) -> Outcome[T]:
    values = Values(resolver)
    try:
        return Outcome(result=job(values), notes=values.notes)
    except Unresolved:
        assert values.notes.is_pending or values.notes.problems
    except BridgeError as cause:
        values.notes.problems |= dict.fromkeys(cause.problems)
    return Outcome(result=None, notes=values.notes)
