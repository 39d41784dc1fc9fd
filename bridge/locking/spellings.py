"""Two keys, or a lock of an earlier release, can hold one secret under two spellings. An update moves both."""

from collections.abc import Iterator

from bridge.lock import Lock
from bridge.model.address import Address
from bridge.model.problems import Problem
from bridge.model.source_matching import ARN_SUFFIX_SIZE


def split_secrets(before: Lock, after: Lock) -> Iterator[Problem]:
    """A problem for each secret that this run moves under one spelling, and leaves behind under another."""
    spellings: dict[tuple[str, str | None], list[Address]] = {}
    for address, entry in sorted(after.entries.items()):
        if address.is_in_secrets_manager and entry.arn and entry.version and not after.follows(address):
            spellings.setdefault((entry.arn, address.get("stage")), []).append(address)
    for (arn, _), addresses in spellings.items():
        versions = {address: after.entries[address].version for address in addresses}
        moved = [
            each for each in addresses if each in before.entries and before.entries[each].version != versions[each]
        ]
        if moved and (left := [each for each in addresses if versions[each] != versions[moved[0]]]):
            name = arn.split(":", 6)[-1][:-ARN_SUFFIX_SIZE]
            yield Problem(
                message=f"{moved[0]} and {left[0]} are one secret, and this would move only the first",
                fix=f"to move both, give `update` the name {name}, and no --stack or --root",
            )
