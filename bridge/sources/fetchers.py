"""What a source kind's fetcher is given, how it is registered, and how addresses reach it."""

import pkgutil
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from functools import cache, partial
from importlib import import_module

from bridge import sources
from bridge.aws.client import Aws, Connection, in_parallel
from bridge.aws.errors import AwsError
from bridge.manifest.scope import Scope
from bridge.manifest.specs import Spec
from bridge.model.address import Address
from bridge.model.problems import BridgeError
from bridge.sources.protocol import Answer, ReadFailure


@dataclass(frozen=True, kw_only=True, slots=True)
class FetchContext:
    """The clients, credentials and target that a fetcher reads with."""

    aws: Aws
    connection: Connection
    scope: Scope
    for_lock: bool  # a lock needs modification times, even if that takes an extra call


Fetcher = Callable[[FetchContext, Collection[Address]], Mapping[Address, Answer]]
FETCHERS: dict[str, Fetcher] = {}  # by source kind


def fetches(spec: type[Spec]) -> Callable[[Fetcher], Fetcher]:
    """Register the function below as the fetcher of this source kind."""
    return partial(FETCHERS.setdefault, spec.kind)


def one_by_one(fetch: Callable[[FetchContext, Address], Answer]) -> Fetcher:
    """A fetcher for a source that has no batch call."""

    def fetch_all(context: FetchContext, addresses: Collection[Address]) -> Mapping[Address, Answer]:
        def answer(address: Address) -> Answer:
            try:
                return fetch(context, address)
            except BridgeError as cause:
                return call_failure(cause)

        return dict(zip(addresses, in_parallel(answer, addresses), strict=True))

    return fetch_all


def merged(found: Iterable[Mapping[Address, Answer]]) -> dict[Address, Answer]:
    return {address: answer for answers in found for address, answer in answers.items()}


def call_failure(cause: BridgeError) -> ReadFailure:
    first = cause.problems[0]
    return ReadFailure(message=first.summary, fix=first.fix, is_about_target=True, request_rejected=is_refusal(cause))


def is_refusal(cause: BridgeError) -> bool:
    """Whether AWS took the credentials and turned down this one request."""
    return isinstance(cause, AwsError) and (cause.is_denied or cause.code in ("ValidationError", "ValidationException"))


def timestamp(moment: datetime | None) -> str | None:
    return moment.astimezone(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z") if moment else None


@dataclass(frozen=True, slots=True)
class AwsFetcher:
    """Sends each address to its kind's fetcher, with the region and credentials that the address names."""

    context: FetchContext  # the target's own

    def account(self) -> str:
        return self.context.aws.account(self.context.connection)

    def fetch(self, addresses: Collection[Address]) -> dict[Address, Answer]:
        groups: dict[tuple[str, Connection], list[Address]] = {}
        for address in sorted(addresses):
            groups.setdefault((address.kind, self.context.connection.for_source(address)), []).append(address)
        fetchers = _fetchers()
        found = in_parallel(
            lambda group: fetchers[group[0]](replace(self.context, connection=group[1]), groups[group]), groups
        )
        return merged(found)


@cache
def _fetchers() -> Mapping[str, Fetcher]:
    """Return the fetchers by source kind. Importing a module of this package registers its own."""
    for module in pkgutil.iter_modules(sources.__path__):
        import_module(f"{sources.__name__}.{module.name}")
    return FETCHERS
