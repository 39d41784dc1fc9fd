"""Judge a row. Each check returns verdicts and changes nothing, and `judge` takes the worst."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from bridge.model.address import Address, Entry
from bridge.model.consumer import Consumer, Publisher
from bridge.model.reads import STACK_OUTPUT
from bridge.sources.protocol import Answer, ReadFailure
from bridge.status.fetching import needs_decryption, request_rejected
from bridge.status.report import ConsumerStatus, ConsumerValue, Observed, Row, StatusState, Verdict, worst


@dataclass(frozen=True, kw_only=True, slots=True)
class Evidence:
    """The evidence is all that was read about one target's sources."""

    resolved: Mapping[Address, Entry]  # what the consumers should have
    latest: Mapping[Address, Answer]
    rollback_versions: Mapping[Address, Answer]  # by the address at that version
    lock_verdicts: Mapping[Address, Sequence[Verdict]]
    consumers: Mapping[Consumer, ConsumerStatus]
    waiting: Mapping[Address, Publisher]  # the sources that are missing, and that the manifest's own code makes
    following: Mapping[Address, Publisher | None]  # the lock's entries for which the present value counts


def judge(row: Row, evidence: Evidence) -> Row:
    """Give the value, and then each of its users, the worst verdict that any check has for it.

    Of two verdicts that are as bad, the earlier in these lists is shown.
    """
    if not isinstance(address := row.subject, Address):
        return row
    now = evidence.latest.get(address)
    unpinned = list(_unpinned_secret(row, evidence.resolved.get(address)))
    waits_for, publisher = evidence.waiting.get(address), evidence.following.get(address)
    verdict = worst(
        *evidence.lock_verdicts.get(address, ()),
        *([_waiting(waits_for, now, evidence)] if waits_for else [row.verdict, *_unreadable_source(address, row, now)]),
        *(() if row.skips else unpinned),  # a skipped reference gives its own reason
        *(found for value in row.users.values() for found in _wrong_service(address, value, now)),
    )

    def judge_user(consumer: Consumer, value: ConsumerValue) -> ConsumerValue:
        own = worst(value.verdict, *(unpinned if value.verdict.state == "ok" else ()))
        if publisher and own.state == "differs":
            own = replace(own, note=own.note or f"{publisher} has published another value")
        if waits_for and isinstance(now, ReadFailure) and (value.needs_source or own.state == "not deployed"):
            if evidence.consumers[consumer].is_deployed:
                own = Verdict("broken", f"it is deployed and needs the value, but {now.message}", verdict.fix)
            elif own.state != "unknown":
                own = verdict
        gone, denied = _failed_versions(address, value, evidence)
        fix = verdict.fix if verdict.state == "broken" else evidence.consumers[consumer].redeploy
        found = worst(
            *(Verdict("broken", f"a rollback would fail: {failure.message}", fix) for failure in gone.values()),
            *_wrong_service(address, value, now),
            own,
            *([verdict] if not waits_for and _shares_failure(value, own, verdict, now) else ()),
            *(
                Verdict("unknown", failure.message, failure.fix or "", is_incurable=needs_decryption(address))
                for failure in denied
            ),
        )
        # The report shows the version that the note is about.
        version = next(iter(gone), value.observed.version)
        observed = value.observed if version == value.observed.version else Observed(version=version)
        return replace(value, verdict=found, observed=observed)

    users = {consumer: judge_user(consumer, value) for consumer, value in row.users.items()}
    return replace(row, verdict=verdict, users=users, waits_for=waits_for)


def with_hot_fixes(row: Row, update: Callable[[Address], str]) -> Row:
    """A user that is ahead of the lock may have got a hot fix, which the usual fix would undo.

    `update` gives the command that moves a value in the lock.
    """
    if not isinstance(address := row.subject, Address):
        return row

    def judged(value: ConsumerValue) -> ConsumerValue:
        held, now = value.observed, row.aws
        if value.verdict.state != "differs" or not (now and row.lock) or row.is_held:
            return value
        field = "version" if held.version else "value"
        ours, locked, latest = (getattr(observed, field) for observed in (held, row.lock, now))
        if ours and locked and ours != locked and ours == latest:
            command = update(address)
        elif field == "version" and _are_in_order(locked, ours, latest):
            command = f"{update(address)} --to {ours}"
        else:
            return value
        note = "it is newer than the lock, as after a hot fix"
        return replace(value, verdict=Verdict("differs", note, f"{command}  # or deploy it, to roll it back"))

    return replace(row, users={consumer: judged(value) for consumer, value in row.users.items()})


def _are_in_order(*versions: str | None) -> bool:
    numbers = [int(version) for version in versions if version and version.isascii() and version.isdecimal()]
    return len(numbers) == len(versions) and all(one < other for one, other in pairwise(numbers))


def _waiting(publisher: Publisher, now: Answer | None, evidence: Evidence) -> Verdict:
    hint = f"; or did you mean {now.nearest}?" if isinstance(now, ReadFailure) and now.nearest else ""
    status = None if publisher.elsewhere else evidence.consumers.get(publisher.consumer)
    fix = status.redeploy if status and status.redeploy else f"deploy {publisher}"
    return Verdict("waiting", f"{publisher} has yet to make it{hint}", fix)


def is_unpinned_secret(entry: Entry) -> bool:
    return entry.type == "Secret" and entry.version is None


def _unpinned_secret(row: Row, entry: Entry | None) -> Iterator[Verdict]:
    if entry and is_unpinned_secret(entry):
        why = "rotates" if entry.rotates else "has `pin: false`"
        yield Verdict("floating", f"the secret {why}", f"to pin it, give {row.title} `pin: true`")


def _wrong_service(address: Address, value: ConsumerValue, now: Answer | None) -> Iterator[Verdict]:
    """CloudFormation reads a SecureString only by `ssm-secure`, and nothing else by it."""
    if isinstance(now, Entry) and address.is_parameter and value.needs_source:
        service = "ssm-secure" if now.is_secret else "ssm"
        if value.floating_services - {service}:
            note = f"{address.name} is a {now.type}, which CloudFormation refuses to read in this way"
            yield Verdict("broken", note, f"read it by an {service} reference, or change its type")


def _unreadable_source(address: Address, row: Row, now: Answer | None) -> Iterator[Verdict]:
    """A source that is gone breaks a deploy only if CloudFormation reads it for itself."""
    if isinstance(now, ReadFailure) and (
        now.request_rejected or any(value.needs_source for value in row.users.values())
    ):
        is_unsure = now.request_rejected or (address.kind == STACK_OUTPUT and not now.is_absent)
        state: StatusState = "unknown" if is_unsure else "broken"
        yield Verdict(state, now.message, now.fix or "", is_incurable=needs_decryption(address))


def _shares_failure(value: ConsumerValue, own: Verdict, of_source: Verdict, now: Answer | None) -> bool:
    """Whether a user takes the verdict on a source that could not be read."""
    return isinstance(now, ReadFailure) and (
        value.needs_source
        or (of_source.state == "broken" and own.state == "floating")
        or (now.request_rejected and own.state in ("ok", "floating"))
    )


def _failed_versions(
    address: Address, value: ConsumerValue, evidence: Evidence
) -> tuple[dict[str, ReadFailure], list[ReadFailure]]:
    """A rollback reads the versions that the stack had before. Return those that are gone, and the denied reads."""
    failures = {
        version: answer
        for version in sorted(value.versions)
        if isinstance(answer := evidence.rollback_versions.get(address.at_version(version)), ReadFailure)
    }
    gone = {version: failure for version, failure in reversed(failures.items()) if not request_rejected(failure)}
    return gone, [failure for failure in failures.values() if request_rejected(failure)]
