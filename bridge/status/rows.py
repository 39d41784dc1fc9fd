"""Make one row for each value, from what each consumer needs and holds."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from bridge.estate.consumers import Consumer
from bridge.model.address import Address
from bridge.resolve.values import Usage
from bridge.status.key_lookup import KnownKeys
from bridge.status.report import AnyOf, ConsumerStatus, Holding, Observed, Row, StatusState, Subject, Verdict

_NOT_MADE = Verdict("unknown", "it is made from a value that could not be read")


def build_rows(
    usages: Sequence[Usage],
    statuses: Mapping[Consumer, ConsumerStatus],
    keys: KnownKeys,
    *,
    is_locked: bool,
    pins_only: bool,
    denied: Collection[Address],
) -> dict[Subject, Row]:
    rows: dict[Subject, Row] = {}
    for usage in (*usages, *(status.usage for status in statuses.values())):
        for subject in _subjects(usage):
            _row(rows, subject)
        for problem, address in usage.problems.items():
            if address:
                state: StatusState = "broken" if pins_only or address in usage.too_old else "unknown"
                _row(rows, address).verdict = Verdict(state, problem.message, problem.fix or "")
        for address in _not_made(usage):
            _row(rows, address).verdict = _NOT_MADE
        for key, address in (usage.keys | usage.asked).items():
            if address in rows and key not in rows[address].keys:
                rows[address].keys.append(key)
    resolved = set(rows)
    for consumer, status in statuses.items():
        for holding in status.holdings if pins_only else _holdings(rows, consumer, status, is_locked, denied):
            if isinstance(holding.subject, Address) and holding.subject not in resolved:
                holding = replace(holding, subject=keys.as_in_manifest(holding.subject))
            row = _row(rows, holding.subject)
            row.holdings[consumer] = _merged(row.holdings[consumer], holding) if consumer in row.holdings else holding
            row.aliases += holding.aliases
    for subject, row in rows.items():
        if isinstance(subject, Address) and not row.keys:
            row.keys = keys.keys_of(subject)
            row.aliases += keys.related_keys(subject)
    for address, entry in {address: entry for usage in usages for address, entry in usage.entries.items()}.items():
        for name in entry.value or () if entry.type == "Path" else ():
            if child := rows.get(address.child(name)):
                child.path = rows[address]
    return rows


def add_possible_users(
    rows: Mapping[Subject, Row], statuses: Mapping[Consumer, ConsumerStatus], keys: KnownKeys
) -> None:
    """Add, as `unknown`, each stack that may hold a value in an untraced parameter."""
    for subject, row in rows.items():
        if isinstance(subject, str) and not keys.is_key(subject):
            continue
        candidates: set[Subject | AnyOf] = {subject, AnyOf.VALUES}
        if row.is_secret and not row.holdings:
            candidates.add(AnyOf.UNUSED_SECRETS)
        for consumer, status in statuses.items():
            for parameter in status.untraced:
                if candidates.intersection(parameter.may_hold):
                    row.holdings.setdefault(consumer, Holding(subject, parameter.verdict))


def _subjects(usage: Usage) -> list[Subject]:
    return [*usage.entries, *usage.literals]


def _not_made(usage: Usage) -> list[Address]:
    """The user data that lacks one of its inputs."""
    known = {*usage.entries, *usage.problems.values()}
    return [address for address in usage.asked.values() if address not in known]


def _row(rows: dict[Subject, Row], subject: Subject) -> Row:
    return rows.setdefault(subject, Row(subject=subject, keys=[] if isinstance(subject, Address) else [subject]))


def _holdings(
    rows: dict[Subject, Row], consumer: Consumer, status: ConsumerStatus, is_locked: bool, denied: Collection[Address]
) -> Iterator[Holding]:
    """The consumer's holdings, and one for each value that it needs and that could not be compared."""
    yield from status.holdings
    # A root's own holdings cover all that its state has read.
    if status.verdict.state != "ok" and not (consumer.kind == "root" and status.is_deployed):
        compared = {holding.subject for holding in status.holdings}
        rest = (subject for subject in _subjects(status.usage) if subject not in compared)
        yield from (Holding(subject, status.verdict) for subject in rest)
    for faulty in filter(None, status.usage.problems.values()):
        row = rows[faulty]
        # What is deployed rests on something that the source no longer gives.
        if status.is_deployed and not is_locked and faulty not in denied:
            row.verdict = replace(row.verdict, state="broken")
        yield Holding(faulty, row.verdict if status.is_deployed else status.verdict)
    for address in _not_made(status.usage):
        yield Holding(address, _NOT_MADE if status.is_deployed else status.verdict)


def _merged(one: Holding, other: Holding) -> Holding:
    """One consumer can hold a value in several forms. The worse counts; one in the same state fills its gaps."""
    first, second = sorted((one, other), key=lambda each: each.verdict.rank, reverse=True)
    observed = first.observed
    if first.verdict.state == second.verdict.state:
        value = second.observed.value if observed.value is None else observed.value
        observed = Observed(version=observed.version or second.observed.version, value=value)
    return replace(
        first,
        observed=observed,
        versions=one.versions | other.versions,
        needs_source=one.needs_source or other.needs_source,
        skips=one.skips + other.skips,
        floating_services=one.floating_services | other.floating_services,
    )
