"""Decide which rows of `status` must show no value."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bridge.lock import Lock
from bridge.model.address import Address
from bridge.model.credentials import why_credential
from bridge.resolve.credentials import Credentials
from bridge.resolve.resolver import LiveResolver
from bridge.resolve.secret_tracking import SecretTracker
from bridge.resolve.usage import Usage
from bridge.sources.protocol import Answer
from bridge.status.report import ConsumerValue, Row, by_address


def redacted(
    rows: Sequence[Row],
    live: LiveResolver,
    lock: Lock | None,
    latest: Mapping[Address, Answer],
    usages: Iterable[Usage],
) -> list[Row]:
    """Mark the secret rows, and drop each text that may hold a secret. `latest` is what AWS answered for the rows."""
    secrets = SecretTracker(live.scope, live.secrecy, lock, live.source, latest)
    secrets.add_credentials(usages)
    with_text = [address for address, row in by_address(rows).items() if _texts(row)]
    secrets.read_without_programs(address for address in with_text if not address.is_path)
    if any(address.is_user_data for address in with_text):
        secrets.read_keys()
        secrets.read_lock()
    scrubbed, has_secrets = secrets.to_scrub(), secrets.exist()
    unverified = secrets.unverified_user_data() if has_secrets else ()

    def is_secret(address: Address) -> bool:
        then = lock and lock.entries.get(address)
        is_known = secrets.is_secret(address) or address in scrubbed or bool(then and then.is_secret)
        return is_known or (has_secrets and address.is_user_data and secrets.script_names_one(address))

    def redact_user(value: ConsumerValue, *, is_script: bool) -> ConsumerValue:
        # Nothing says what a deployed script was built from, unless it is the one that is expected.
        text = None if value.verdict.state == "ok" else value.observed.value
        if text and (is_script or (has_secrets and secrets.are_in(text))):
            return replace(value, observed=replace(value.observed, value=None))
        return value

    def redact(row: Row) -> Row:
        address = row.subject if isinstance(row.subject, Address) else None
        is_script = address is not None and address.is_user_data
        if is_script and row.lock and address in unverified:
            row = replace(row, lock=replace(row.lock, value=None))
        return replace(
            row,
            is_secret=(address is not None and is_secret(address)) or _shows_a_credential(row, live.credentials),
            users={consumer: redact_user(value, is_script=is_script) for consumer, value in row.users.items()},
        )

    return [redact(row) for row in rows]


def _shows_a_credential(row: Row, credentials: Credentials) -> bool:
    """A deployment may hold a text that neither the lock nor AWS still has."""
    if isinstance(row.subject, Address):
        return any(credentials.why(row.subject, text, *row.keys, *row.aliases) for text in _texts(row))
    return any(why_credential(row.subject, text=text) for text in _texts(row))


def _texts(row: Row) -> list[str]:
    deployed = (value.observed for value in row.users.values())
    return [observed.value for observed in (row.aws, row.lock, *deployed) if observed and observed.value]
