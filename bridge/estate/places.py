"""The region and the account that a source is read from or made in, as far as the repository tells."""

from contextlib import suppress
from typing import NamedTuple

from bridge.manifest.scope import Scope
from bridge.model.address import SECRET, SSM, Address
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import BridgeError
from bridge.model.reads import Made, account_in
from bridge.model.source_matching import ACCOUNT, may_overlap


class Account(NamedTuple):
    """What is known of an account. Environments that state nothing may each have their own."""

    id: str | None = None
    profile: str | None = None
    env: str | None = None

    def is_same(self, other: "Account") -> bool | None:
        """The first field that both know decides. None if there is no such field."""
        pairs = zip(self, other, strict=True)
        return next((one == two for one, two in pairs if one and two and HOLE not in one + two), None)


class Place(NamedTuple):
    region: str
    account: Account

    def is_same(self, other: "Place") -> bool:
        return self.region == other.region and bool(self.account.is_same(other.account))

    def may_be_same(self, other: "Place") -> bool:
        return may_overlap(self.region, other.region) and self.account.is_same(other.account) is not False

    def of_read(self, address: Address) -> "Place":
        """Where a target in this place reads the address from."""
        profile = address.get("profile")
        account = account_in(address.get("role_arn")) or (profile and f"profile {profile}")
        return self._moved(address.get("region"), account)._by_arn(address)

    def of_made(self, made: Made) -> "Place":
        """Where a target in this place makes it."""
        return self._moved(made.region, made.account)._by_arn(made.source)

    def _moved(self, region: str | None, account: str | None) -> "Place":
        """`account` is an id, or "profile NAME"."""
        if not account or account == ACCOUNT:
            return Place(region or self.region, self.account)
        profile = account.removeprefix("profile ")
        return Place(region or self.region, Account(id=account) if profile == account else Account(profile=profile))

    def _by_arn(self, source: Address) -> "Place":
        parts = source.name.split(":")
        is_arn = source.kind in (SSM, SECRET) and parts[0] == "arn" and len(parts) > 5
        return self._moved(parts[3], parts[4]) if is_arn else self


def place_of(scope: Scope) -> Place:
    spec, profile, role = scope.environment.spec, "", ""
    with suppress(BridgeError):  # that target's own run reports it
        profile, role = (scope.expand(text or "", scope.environment.at) for text in (spec.profile, spec.role_arn))
    known = [account for account in (scope.account(), account_in(role)) if account and account.isdecimal()]
    account = Account(known[0] if known else None, None if role else profile or None, scope.target.env)
    return Place(scope.target.region, account)
