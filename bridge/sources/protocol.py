"""What a resolver asks of AWS, and the answers that it can get."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from bridge.model.address import Address, Entry
from bridge.model.consumer import Publisher
from bridge.model.problems import Problem, raise_any


@dataclass(frozen=True, kw_only=True, slots=True)
class ReadFailure:
    """Why an address has no entry."""

    message: str
    fix: str | None = None
    nearest: str | None = None  # a name that exists and is spelled much like the one asked for
    is_absent: bool = False  # the thing does not exist at all: only then may a default stand in
    is_empty: bool = False  # a secret that exists, and has no value yet
    waits_for: Publisher | None = None  # it has no value yet, and this one's deploy will give it one
    is_secret: bool = False  # it is refused because it has become a secret
    is_about_target: bool = False  # a call failed or there is no lock, so this says nothing about the address
    request_rejected: bool = False  # this request was denied or invalid, and others may succeed


Answer = Entry | ReadFailure


def raise_failed_calls(found: Iterable[Answer]) -> None:
    """A call that failed says nothing about a value, so it stops the job."""
    failures = (answer for answer in found if isinstance(answer, ReadFailure) and answer.is_about_target)
    raise_any(Problem(message=failure.message, fix=failure.fix) for failure in failures)


class TargetFetcher(Protocol):
    """Fetches one target's values."""

    def account(self) -> str: ...

    def fetch(self, addresses: Collection[Address]) -> Mapping[Address, Answer]:
        """An answer for each address, and for each parameter under a path."""
        ...
