"""Connect to each target's account, and refuse credentials or a lock of any other."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bridge.aws.client import Aws, Connection
from bridge.lock import Lock
from bridge.manifest import Manifest, Target
from bridge.manifest.scope import UNKNOWN_ACCOUNT, Scope
from bridge.model.address import Address
from bridge.model.problems import BridgeError, Position, error
from bridge.run.settings import RunSettings
from bridge.sources.protocol import Answer, TargetFetcher


class ExpectedAccount(NamedTuple):
    """The account that the manifest, the lock or Terraform expects."""

    account: str
    who: str  # the words before "account 123456789012"
    at: Position | None
    fix: str  # for when the credentials disagree


def _check_claims_agree(claims: Sequence[ExpectedAccount], fix: str) -> None:
    for other in claims[1:]:
        if other.account != claims[0].account:
            message = f"{other.who} account {other.account}, but {claims[0].who} account {claims[0].account}"
            raise error(message, at=other.at or claims[0].at, fix=fix)


@dataclass(frozen=True, slots=True)
class GuardedFetcher:
    """A target's fetcher, which checks the account before the first read, and not at all if nothing is read."""

    source: Callable[[], TargetFetcher]  # a run that reads nothing need not import the fetchers
    claims: Sequence[ExpectedAccount]
    always_identify: bool

    def account(self) -> str:
        actual = self.source().account()
        for claim in self.claims:
            if claim.account != actual:
                message = f"{claim.who} account {claim.account}, but the credentials are for account {actual}"
                raise error(message, at=claim.at, fix=claim.fix)
        return actual

    def fetch(self, addresses: Collection[Address]) -> Mapping[Address, Answer]:
        from bridge.sources.fetchers import call_failure

        try:
            if self.claims or self.always_identify:
                self.account()
        except BridgeError as cause:
            return dict.fromkeys(addresses, call_failure(cause))
        return self.source().fetch(addresses)


class Accounts:
    """Knows each target's credentials and account."""

    def __init__(self, manifest: Manifest, settings: RunSettings, aws: Aws) -> None:
        self._manifest, self._settings, self._aws = manifest, settings, aws
        self.always_identify = False
        self._learned: dict[Target, str] = {}  # from its lock, or from another process
        self._connections: dict[Target, Connection] = {}

    def source(self, target: Target, lock: Lock | None = None, *, for_lock: bool = False) -> GuardedFetcher:
        """The source that reads the target's values. `lock` only says which account is meant."""
        connection = self.connection(target)
        scope = Scope(self._manifest, target, lambda: self._aws.account(connection))

        def fetcher() -> TargetFetcher:
            from bridge.sources.fetchers import AwsFetcher, FetchContext

            return AwsFetcher(FetchContext(aws=self._aws, connection=connection, scope=scope, for_lock=for_lock))

        return GuardedFetcher(fetcher, self._claims(target, lock), for_lock or self.always_identify)

    def check_lock(self, target: Target, lock: Lock | None) -> None:
        self._claims(target, lock)
        if lock:
            self._learned[target] = lock.account

    def known(self, target: Target) -> str | None:
        """The target's account, where that takes no further call."""
        connection = self._connections.get(target)
        stated = self._manifest.environments[target.env].spec.account or self._learned.get(target)
        return stated or (self._aws.known_account(connection) if connection else None)

    def all_known(self) -> dict[Target, str]:
        """Return what `known` has learned from locks and calls, for another process of the run."""
        targets = [*self._learned.copy(), *self._connections.copy()]
        return {target: account for target in targets if (account := self.known(target))}

    def add_known(self, accounts: Mapping[Target, str]) -> None:
        for target, account in accounts.items():
            self._learned.setdefault(target, account)

    def uses(self, target: Target, connection: Connection) -> bool:
        return self._connections.get(target) == connection

    def connection(self, target: Target) -> Connection:
        environment = self._manifest.environments[target.env]
        scope, spec = Scope(self._manifest, target), environment.spec
        given = self._settings.profile
        profile = scope.expand(spec.profile or "", environment.at) if given is None else given
        role_arn = scope.expand(spec.role_arn or "", environment.at)
        if UNKNOWN_ACCOUNT in profile + role_arn:
            fix = f"give {environment.name} an `account`"
            raise error("${account} is needed here before there are credentials to ask", at=environment.at, fix=fix)
        return self._connections.setdefault(target, Connection(target.region, profile or None, role_arn or None))

    def _claims(self, target: Target, lock: Lock | None) -> list[ExpectedAccount]:
        environment, claims = self._manifest.environments[target.env], []
        switch = f"use that account's credentials, or give {environment.name} a `profile` or `role_arn` in the manifest"
        if account := environment.spec.account:
            claims.append(ExpectedAccount(account, f"{target.env} is", environment.at_field("account"), switch))
        if lock:
            at = Position(self._manifest.lock_path(target))
            if_moved = f"if {target.env} has moved, delete this lock and lock it again"
            claims.append(ExpectedAccount(lock.account, "the lock is for", at, f"{switch}; {if_moved}"))
            _check_claims_agree(claims, f"correct `account`; {if_moved}")
        if self._settings.account:
            fix = (
                f"give {environment.name} the provider's role as `role_arn` in the manifest: "
                "parambridge cannot see Terraform's provider block"
            )
            claims.append(ExpectedAccount(self._settings.account, "Terraform is in", None, fix))
            _check_claims_agree(claims, "check `env`, and the provider's credentials or role_arn")
        return claims
