"""Which rows of `status` must show no value."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from bridge.lock import Lock
from bridge.model.address import Address
from bridge.model.credentials import why_credential
from bridge.resolve.credentials import Credentials
from bridge.resolve.live import LiveResolver
from bridge.resolve.secret_tracking import SecretTracker
from bridge.resolve.values import Usage
from bridge.sources.protocol import Answer
from bridge.status.report import Row, Subject


def mark_secrets(
    rows: Mapping[Subject, Row],
    live: LiveResolver,
    lock: Lock | None,
    latest: Mapping[Address, Answer],
    usages: Iterable[Usage] = (),
) -> None:
    """`latest` is what AWS has answered for the rows."""
    secrets = SecretTracker(live.scope, live.secrecy, lock, live.source, latest)
    secrets.add_credentials(usages)
    addressed = {subject: row for subject, row in rows.items() if isinstance(subject, Address)}
    scripts = {address: row for address, row in addressed.items() if address.is_user_data}
    secrets.read_without_programs(
        address for address, row in addressed.items() if not address.is_path and _has_text(row)
    )
    if any(map(_has_text, scripts.values())):
        secrets.read_keys()
        secrets.read_lock()
    scrubbed = secrets.to_scrub()
    for address, row in addressed.items():
        then = lock and lock.entries.get(address)
        row.is_secret = secrets.is_secret(address) or address in scrubbed or bool(then and then.is_secret)
    has_secrets = secrets.exist()
    if has_secrets:
        unverified = secrets.unverified_user_data()
        for address, row in scripts.items():
            row.is_secret |= secrets.script_names_one(address)
            if row.lock and address in unverified:
                row.lock = replace(row.lock, value=None)
    for subject, row in rows.items():
        row.is_secret |= _shows_a_credential(row, live.credentials)
        for holding in row.holdings.values():
            # Nothing says what a deployed script was built from, unless it is the one that is expected.
            text = None if holding.verdict.state == "ok" else holding.observed.value
            if text and (subject in scripts or (has_secrets and secrets.are_in(text))):
                holding.observed = replace(holding.observed, value=None)


def _shows_a_credential(row: Row, credentials: Credentials) -> bool:
    """A deployment may hold a text that neither the lock nor AWS still has."""
    if isinstance(row.subject, Address):
        return any(credentials.why(row.subject, text, *row.keys, *row.aliases) for text in _texts(row))
    return any(why_credential(row.subject, text=text) for text in _texts(row))


def _has_text(row: Row) -> bool:
    return bool(_texts(row))


def _texts(row: Row) -> list[str]:
    deployed = (holding.observed for holding in row.holdings.values())
    return [each.value for each in (row.aws, row.lock, *deployed) if each and each.value]
