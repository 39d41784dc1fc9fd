"""What one run shares between its targets: the manifest, the clients and the parsed templates."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from bridge.aws.client import Aws, Connection
from bridge.aws.parallel import in_parallel
from bridge.commands.account_guard import Claim, GuardedSource, check_claims_agree
from bridge.commands.fix_flags import Invocation, fix_flags
from bridge.lock import Lock, read_lock
from bridge.manifest import Manifest, Target
from bridge.manifest.scope import Scope
from bridge.manifest.secrecy import Secrecy
from bridge.model.problems import BridgeError, FailedTarget, Position, Problem, error, raise_any
from bridge.resolve.resolver import Resolver

if TYPE_CHECKING:
    from bridge.cloudformation.parsing.template import Templates

R = TypeVar("R")
_TARGETS_AT_ONCE = 9
_TRUE, _FALSE = ("1", "true", "yes"), ("", "0", "false", "no")


class Session:
    def __init__(
        self,
        manifest: Manifest,
        *,
        frozen: bool = False,
        invocation: Invocation | None = None,
        max_rate: float | None = None,
        account: str | None = None,
    ) -> None:
        """`account` is the caller's own guard."""
        self.manifest = manifest
        self.aws = Aws(max_rate=max_rate or manifest.max_rate)
        self.secrecy = Secrecy(manifest)
        self.seconds: dict[str, float] = {}  # by activity, added up over threads
        self.on_progress: Callable[[int, int], None] = lambda done, total: None
        self.names_targets = False  # in its errors; set where the user asked for several, however many have work
        self._frozen = frozen or is_true(os.environ.get("PARAMBRIDGE_FROZEN", ""), "PARAMBRIDGE_FROZEN")
        self._invocation = invocation or Invocation()
        self._account = account
        self._has_many_targets = False
        self._locked_accounts: dict[Target, str] = {}
        self._places: dict[Target, Connection] = {}
        self._lock = threading.Lock()

    @property
    def templates(self) -> "Templates":
        from bridge.cloudformation.parsing.template import Templates

        return self.aws.once("templates", Templates)

    def exporter(self, scope: Scope, export: str) -> str | None:
        from bridge.cloudformation.evaluation.exports import exporter

        return exporter(self.templates, scope, export)

    def fix_flags(self, target: Target, stacks: Collection[str]) -> str:
        def account() -> str:
            if known := self.known_account(target):
                return known
            raise error(f"the account of {target} is not known")

        return fix_flags(self._invocation, Scope(self.manifest, target, account), stacks, lambda: self.templates)

    def known_account(self, target: Target) -> str | None:
        """The target's account, where that takes no further call."""
        place = self._places.get(target)
        stated = self.manifest.environments[target.env].spec.account or self._locked_accounts.get(target)
        return stated or (self.aws.known_account(place) if place else None)

    def is_frozen(self, target: Target) -> bool:
        return self._frozen or self.manifest.environments[target.env].spec.locked

    def reader(self, target: Target, lock_flags: str = "") -> Resolver:
        """From the lock alone where the target is locked or the run frozen; else from AWS, now."""
        return (
            self.frozen_reader(target, self.lock(target), lock_flags)
            if self.is_frozen(target)
            else self.live_reader(target)
        )

    def live_reader(self, target: Target, lock: Lock | None = None) -> Resolver:
        """`lock` only says which account is meant."""
        source = self.source(target, lock)
        if self._account:
            source.account()
        return Resolver(
            Scope(self.manifest, target, source.account), self.secrecy, source=source, lock=None, exporter=self.exporter
        )

    def frozen_reader(self, target: Target, lock: Lock | None, lock_flags: str = "") -> Resolver:
        def account() -> str:
            if lock is None:
                gap = resolver.gap("")
                raise error(gap.message, fix=gap.fix)
            return lock.account

        scope = Scope(self.manifest, target, account)
        resolver = Resolver(
            scope, self.secrecy, source=None, lock=lock, lock_flags=lock_flags, fix_flags=self.fix_flags
        )
        return resolver

    def lock(self, target: Target) -> Lock | None:
        """As stored: a value that has since been marked sensitive is still in it."""
        path = self.manifest.lock_path(target)
        flags = self.fix_flags(target, Scope(self.manifest, target, str).stack_keys)
        with self.timed("reading locks"):
            lock = read_lock(path, env=target.env + flags)  # `env` is what follows --env in its fixes
        if lock and lock.region != target.region:
            fix = f"delete it, and run `{self.frozen_reader(target, None).lock_command}`"
            raise error(f"the lock was made in {lock.region}, not {target.region}", at=Position(path), fix=fix)
        self._claims(target, lock)
        if lock:
            self._locked_accounts[target] = lock.account
        return lock

    def source(self, target: Target, lock: Lock | None = None, *, for_lock: bool = False) -> GuardedSource:
        from bridge.sources.context import FetchContext
        from bridge.sources.fetchers import AwsSource

        site = FetchContext(aws=self.aws, place=self.place(target), folder=self.manifest.folder, for_lock=for_lock)
        # Calls are paced by account, so with many targets each one's account has to be known.
        always_identify = for_lock or self._has_many_targets
        return GuardedSource(AwsSource(site), self._claims(target, lock), always_identify, self.fix_flags)

    def place(self, target: Target) -> Connection:
        environment = self.manifest.environments[target.env]

        def unknown() -> str:
            fix = f"give {target.env} an `account`"
            raise error("${account} is needed here before there are credentials to ask", at=environment.at, fix=fix)

        scope, spec = Scope(self.manifest, target, unknown), environment.spec
        given = self._invocation.profile
        profile = scope.expand(spec.profile or "", environment.at) if given is None else given
        role_arn = scope.expand(spec.role_arn or "", environment.at)
        return self._places.setdefault(target, Connection(target.region, profile or None, role_arn or None))

    def each(self, targets: Sequence[Target], work: Callable[[Target], R], *, calls_aws: bool = False) -> list[R]:
        """Do the work for every target, then raise all their problems together."""
        self._has_many_targets = len(targets) > 1
        done = 0

        def attempt(target: Target) -> R | BridgeError:
            nonlocal done
            try:
                return work(target)
            except BridgeError as cause:
                return cause
            finally:
                with self._lock:
                    done += 1
                    self.on_progress(done, len(targets))

        self.on_progress(0, len(targets))
        waits = calls_aws or not all(map(self.is_frozen, targets))
        results = in_parallel(attempt, targets, workers=_TARGETS_AT_ONCE if waits else 1)
        stopped: dict[Problem, list[Target]] = {}
        for target, result in zip(targets, results, strict=True):
            for problem in result.problems if isinstance(result, BridgeError) else ():
                stopped.setdefault(problem, []).append(target)
        is_named = self.names_targets or len(targets) > 1
        raise_any(self._with_targets(problem, its) if is_named else problem for problem, its in stopped.items())
        return [each for each in results if not isinstance(each, BridgeError)]

    @contextmanager
    def timed(self, activity: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            with self._lock:
                self.seconds[activity] = self.seconds.get(activity, 0) + time.perf_counter() - start

    def _with_targets(self, problem: Problem, targets: Sequence[Target]) -> Problem:
        # When the run gives up on one place, the targets elsewhere stop too, and have no fault.
        if place := self.aws.gave_up_at(problem):
            targets = [target for target in targets if self._places.get(target) == place] or targets
        return replace(problem, targets=tuple(FailedTarget(*each, self.known_account(each)) for each in targets))

    def _claims(self, target: Target, lock: Lock | None) -> list[Claim]:
        environment, claims = self.manifest.environments[target.env], []
        switch = f"use that account's credentials, or give {target.env} a `profile` or `role_arn` in the manifest"
        if account := environment.spec.account:
            claims.append(
                Claim(account=account, who=f"{target.env} is", at=environment.at_field("account"), fix=switch)
            )
        if lock:
            at = Position(self.manifest.lock_path(target))
            fix = f"{switch}; if {target.env} has moved, delete this lock and lock it again"
            claims.append(Claim(account=lock.account, who="the lock is for", at=at, fix=fix))
            check_claims_agree(
                claims, f"correct `account`; if {target.env} has moved, delete this lock and lock it again"
            )
        if self._account:
            fix = f"give {target.env} the provider's role as `role_arn` in the manifest: its block does not reach us"
            claims.append(Claim(account=self._account, who="Terraform is in", at=None, fix=fix))
            check_claims_agree(claims, "check `env`, and the provider's credentials or role_arn")
        return claims


def is_true(text: str, name: str) -> bool:
    """A mistyped switch must not pass for "off"."""
    if text.lower() not in (*_TRUE, *_FALSE):
        raise error(f"{name} must be true or false, not {text!r}", fix="use true, false, 1 or 0")
    return text.lower() in _TRUE
