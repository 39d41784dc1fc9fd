"""Which rows of `status` must show no value."""

from collections.abc import Mapping

from bridge.address import Address, Entry
from bridge.lock import Lock
from bridge.resolver import Resolver
from bridge.sources.protocol import Answer
from bridge.workflows.status.model import Row, Subject


def mark_secrets(
    rows: Mapping[Subject, Row], live: Resolver, lock: Lock | None, latest: Mapping[Address, Answer]
) -> None:
    """`latest` is what AWS has answered for the rows."""
    for subject, row in rows.items():
        if isinstance(subject, Address):
            seen = (latest.get(subject), lock and lock.entries.get(subject))
            row.is_secret = live.secrecy.covers(subject) or any(
                isinstance(each, Entry) and each.is_secret for each in seen
            )
