"""Refuse credentials, or a lock, of another account than the one that is meant."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from bridge.model.address import Address
from bridge.model.problems import BridgeError, Position, error
from bridge.resolve.resolver import FixFlags
from bridge.sources.context import failed
from bridge.sources.protocol import Answer, Source


@dataclass(frozen=True, kw_only=True, slots=True)
class Claim:
    """Something says which account is meant."""

    account: str
    who: str  # reads on with "account 123456789012"
    at: Position | None
    fix: str  # for when the credentials disagree


def check_claims_agree(claims: Sequence[Claim], fix: str) -> None:
    for other in claims[1:]:
        if other.account != claims[0].account:
            message = f"{other.who} account {other.account}, but {claims[0].who} account {claims[0].account}"
            raise error(message, at=other.at or claims[0].at, fix=fix)


@dataclass(frozen=True, slots=True)
class GuardedSource:
    """Checks the account before the first read, and not at all if nothing is read."""

    source: Source
    claims: Sequence[Claim]
    always_identify: bool
    fix_flags: FixFlags  # for each resolver that reads from here

    def account(self) -> str:
        actual = self.source.account()
        for claim in self.claims:
            if claim.account != actual:
                message = f"{claim.who} account {claim.account}, but the credentials are for account {actual}"
                raise error(message, at=claim.at, fix=claim.fix)
        return actual

    def fetch(self, addresses: Collection[Address]) -> Mapping[Address, Answer]:
        try:
            if self.claims or self.always_identify:
                self.account()
        except BridgeError as cause:
            return dict.fromkeys(addresses, failed(cause))
        return self.source.fetch(addresses)
