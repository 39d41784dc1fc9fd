"""What a resolver asks of AWS, and the answers that it can get."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

from bridge.model.address import Address, Entry


@dataclass(frozen=True, kw_only=True, slots=True)
class Failure:
    """Why an address has no entry."""

    message: str
    fix: str | None = None
    nearest: str | None = None  # a name that exists and is spelled much like the one asked for
    is_absent: bool = False  # the thing does not exist at all: only then may a default stand in
    is_secret: bool = False  # it is refused because it has become a secret
    is_about_target: bool = False  # a call failed or there is no lock, so this says nothing about the address
    request_rejected: bool = False  # this request was denied or invalid, and others may succeed


Answer = Entry | Failure


class TargetFetcher(Protocol):
    """Fetches one target's values."""

    def account(self) -> str: ...

    def fetch(self, addresses: Collection[Address]) -> Mapping[Address, Answer]:
        """An answer for each address, and for each parameter under a path."""
        ...
