"""What one run shares between its targets, and the resolver that each target gets."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Protocol, TypeVar

from bridge.aws.client import Aws
from bridge.estate.consumers import EVERY_CONSUMER, Chosen
from bridge.lock import Lock, read_lock
from bridge.manifest import Manifest, Target
from bridge.manifest.scope import Scope
from bridge.manifest.secrecy import Secrecy
from bridge.model.address import Address
from bridge.model.consumer import Publisher
from bridge.model.problems import BridgeError, Position, error
from bridge.resolve import Values, run_in_rounds
from bridge.resolve.fixes import Fixes
from bridge.resolve.following import FollowingResolver
from bridge.resolve.resolver import FrozenResolver, LiveResolver, PublisherFinder, Resolver
from bridge.resolve.rounds import JobOutcome
from bridge.resolve.updating import UpdatingResolver
from bridge.run.accounts import Accounts
from bridge.run.settings import RunSettings, fix_flags

if TYPE_CHECKING:
    from bridge.cloudformation.parsing.template import Templates
    from bridge.estate.estate import Estate
    from bridge.estate.publishers import Publishers

K = TypeVar("K")
R = TypeVar("R")


class Workers(Protocol):
    """Processes that compute for a session."""

    count: int

    def compute(self, function: Callable[..., R], *arguments: object) -> R: ...


class Session:
    """One run's manifest, settings, AWS clients and parsed templates, which all its targets share."""

    def __init__(self, manifest: Manifest, settings: RunSettings | None = None, aws: Aws | None = None) -> None:
        self.manifest, self.settings = manifest, settings or RunSettings()
        self.aws = aws or Aws(max_rate=self.settings.max_rate or manifest.max_rate)
        self.accounts = Accounts(manifest, self.settings, self.aws)
        self.secrecy = Secrecy(manifest)
        self.seconds: dict[str, float] = {}  # by activity, added up over threads
        self.on_progress: Callable[[int, int], None] = lambda done, total: None
        self.workers: Workers | None = None  # set by `worker_processes`
        self._timing = threading.Lock()

    @property
    def templates(self) -> "Templates":
        from bridge.cloudformation.parsing.template import Templates

        return self.aws.once("templates", Templates)

    def uses_lock(self, target: Target) -> bool:
        return self.settings.frozen or self.manifest.environments[target.env].spec.locked

    def resolver(self, target: Target, chosen: Chosen = EVERY_CONSUMER) -> Resolver:
        """Return the resolver that gives a deploy its values."""
        if self.uses_lock(target):
            return self.locked_resolver(target, self.lock(target), chosen)
        return self._live_resolver(target, None)

    def locked_resolver(self, target: Target, lock: Lock | None, chosen: Chosen = EVERY_CONSUMER) -> FrozenResolver:
        """Return a resolver that reads the lock, and follows AWS where that says so, unless the run is frozen."""
        frozen = self.frozen_resolver(target, lock, chosen)
        if self.settings.frozen or not (lock and lock.may_follow):
            return frozen
        source, publishers = self.accounts.source(target, lock), _PublishersInCode(self, target)
        return FollowingResolver(frozen, LiveResolver(frozen.scope, self.secrecy, source, publishers=publishers))

    def estate(self, target: Target) -> "Estate":
        """Return the target as the repository's code tells it, with its lock where the run uses that."""
        from bridge.estate.estate import Codebase, read_estate

        def new_codebase() -> Codebase:
            return Codebase(
                manifest=self.manifest,
                templates=self.templates,
                command="this run",
                overrides=self.settings.overrides,
                is_frozen=self.settings.frozen,
            )

        codebase, account = self.aws.once("codebase", new_codebase), self.accounts.known(target)
        return self.aws.once(("estate", target), partial(read_estate, codebase, target, self.lock, account))

    def frozen_resolver(self, target: Target, lock: Lock | None, chosen: Chosen = EVERY_CONSUMER) -> FrozenResolver:
        def account() -> str:
            if lock is None:
                gap = resolver.gap("")
                raise error(gap.message, fix=gap.fix)
            return lock.account

        scope = Scope(self.manifest, target, account)
        resolver = FrozenResolver(scope, self.secrecy, lock, self.fixes(scope, chosen))
        return resolver

    def first_lock_resolver(self, target: Target, lock: Lock | None = None) -> UpdatingResolver:
        """Return a resolver that reads AWS as a first `lock` would. `lock` only says which account is meant."""
        live, empty = self._live_resolver(target, lock), Lock(account="", region=target.region)
        return UpdatingResolver(live.scope, self.secrecy, live.source, empty, live.fixes, publishers=live.publishers)

    def lock(self, target: Target) -> Lock | None:
        """Return the target's lock as it is stored, so with any value that has since been marked sensitive."""
        path, scope = self.manifest.lock_path(target), Scope(self.manifest, target)
        fixes = self.fixes(scope)
        with self.timed("reading locks"):
            lock = read_lock(path, env=target.env + fixes.run_flags(scope.stack_entries))
        if lock and lock.region != target.region:
            fix = f"delete it, and run `{fixes.lock_command}`"
            raise error(f"the lock was made in {lock.region}, not {target.region}", at=Position(path), fix=fix)
        self.accounts.check_lock(target, lock)
        return lock

    def fixes(self, scope: Scope, chosen: Chosen = EVERY_CONSUMER) -> Fixes:
        return Fixes(scope, partial(self._run_flags, scope.target), chosen.stacks, chosen.roots)

    def compute(self, function: Callable[..., R], *arguments: object) -> R:
        """Run a function that needs no AWS: in a worker process if the run has any, and otherwise here.

        The function, its arguments and its result are pickled, so none may hold a closure. The arguments may hold this
        session, a scope or a resolver. What the function changes in them is lost.
        """
        return self.workers.compute(function, *arguments) if self.workers else function(*arguments)

    def run_in_rounds(self, resolver: Resolver, jobs: Mapping[K, Callable[[Values], R]]) -> dict[K, JobOutcome[R]]:
        """Run the jobs until they have their values. Each round goes through `compute`, and the fetching stays here."""
        return run_in_rounds(resolver, jobs, compute=self.compute)

    @contextmanager
    def timed(self, activity: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.add_seconds({activity: time.perf_counter() - start})

    def add_seconds(self, seconds: Mapping[str, float]) -> None:
        with self._timing:
            for activity, more in seconds.items():
                self.seconds[activity] = self.seconds.get(activity, 0) + more

    def _run_flags(self, target: Target, stacks: Collection[str]) -> str:
        scope = Scope(self.manifest, target, self.accounts.known(target))
        return fix_flags(self.settings, scope, stacks, lambda: self.templates)

    def _live_resolver(self, target: Target, lock: Lock | None) -> LiveResolver:
        source = self.accounts.source(target, lock)
        if self.settings.account:
            source.account()
        scope = Scope(self.manifest, target, source.account)
        return LiveResolver(scope, self.secrecy, source, self.fixes(scope), publishers=_PublishersInCode(self, target))


class _PublishersInCode(PublisherFinder):
    """Reads the estate when it is first asked.

    Code that cannot be read publishes nothing, so a missing value stays an error, and nothing takes its place.
    """

    def __init__(self, session: Session, target: Target) -> None:
        self._session, self._target = session, target

    def of(self, address: Address) -> Publisher | None:
        with suppress(BridgeError):
            return self._publishers().of(address)
        return None

    def of_named(self, address: Address, namers: Collection[Address], lock: Lock) -> Publisher | None:
        from bridge.estate.estate import Estate
        from bridge.estate.publishers import Publishers

        def read() -> Publishers:
            return Publishers(Estate(session.estate(target).codebase, target, lock), session.lock)

        session, target = self._session, self._target
        with suppress(BridgeError):
            return session.aws.once(("publishers", target, frozenset(namers)), read).of_named(address, namers)
        return None

    def under(self, path: Address, *, certain: bool) -> Collection[Address]:
        with suppress(BridgeError):
            return self._publishers().under(path, certain=certain)
        return ()

    def _publishers(self) -> "Publishers":
        from bridge.estate.publishers import Publishers

        session, target = self._session, self._target
        return session.aws.once(("publishers", target), lambda: Publishers(session.estate(target), session.lock))
