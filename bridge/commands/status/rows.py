"""Gather what each consumer needs and holds into one row a value."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from bridge.commands.choice import Consumer
from bridge.commands.status.known_keys import KnownKeys
from bridge.commands.status.report import ConsumerStatus, Holding, Observed, Row, Subject, Verdict
from bridge.model.address import Address
from bridge.resolve.values import Usage

_NOT_MADE = Verdict(state="unknown", note="it is made from a value that could not be read")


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
        for subject in subjects(usage):
            _row(rows, subject)
        for problem, address in usage.problems.items():
            if address:
                is_broken = pins_only or address in usage.too_old
                verdict = Verdict(
                    state="broken" if is_broken else "unknown", note=problem.message, fix=problem.fix or ""
                )
                _row(rows, address).verdict = verdict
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
    """A stack that may hold a value is its user, as `unknown`."""
    for subject, row in rows.items():
        if isinstance(subject, str) and not keys.is_key(subject):
            continue
        kinds = ("any", "unused secrets") if row.is_secret and not row.holdings else ("any",)
        for consumer, status in statuses.items():
            for parameter in status.untraced:
                if (
                    subject in parameter.may_hold
                    if isinstance(parameter.may_hold, tuple)
                    else parameter.may_hold in kinds
                ):
                    is_hidden = parameter.may_hold == "unused secrets"
                    fix = "give the template the Version parameter of the key that it is bound to" if is_hidden else ""
                    verdict = Verdict(state="unknown", note=parameter.note, fix=fix or status.redeploy)
                    row.holdings.setdefault(consumer, Holding(subject=subject, verdict=verdict))


def subjects(usage: Usage) -> list[Subject]:
    return [*usage.entries, *usage.literals]


def _not_made(usage: Usage) -> list[Address]:
    """User data that waits for an input."""
    known = {*usage.entries, *usage.problems.values()}
    return [address for address in usage.asked.values() if address not in known]


def _row(rows: dict[Subject, Row], subject: Subject) -> Row:
    return rows.setdefault(subject, Row(subject=subject, keys=[] if isinstance(subject, Address) else [subject]))


def _holdings(
    rows: dict[Subject, Row], consumer: Consumer, status: ConsumerStatus, is_locked: bool, denied: Collection[Address]
) -> Iterator[Holding]:
    """The consumer's own, and one for each value that it needs and that could not be compared."""
    yield from status.holdings
    # A root's own holdings cover all that its state has read.
    if status.verdict.state != "ok" and not (consumer.kind == "root" and status.is_deployed):
        compared = {holding.subject for holding in status.holdings}
        rest = (subject for subject in subjects(status.usage) if subject not in compared)
        yield from (Holding(subject=subject, verdict=status.verdict) for subject in rest)
    for faulty in filter(None, status.usage.problems.values()):
        row = rows[faulty]
        # What is deployed rests on something that the source no longer gives.
        if status.is_deployed and not is_locked and faulty not in denied:
            row.verdict = replace(row.verdict, state="broken")
        yield Holding(subject=faulty, verdict=row.verdict if status.is_deployed else status.verdict)
    for address in _not_made(status.usage):
        yield Holding(subject=address, verdict=_NOT_MADE if status.is_deployed else status.verdict)


def _merged(one: Holding, other: Holding) -> Holding:
    """One consumer can hold a value in several forms. The worst counts, with what its equals add to it."""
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
        floating_types=one.floating_types | other.floating_types,
    )
