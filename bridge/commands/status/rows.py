"""Gather what each consumer needs and holds into one row a value."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from bridge.commands.choice import Consumer
from bridge.commands.status.known_keys import KnownKeys
from bridge.commands.status.model import ConsumerStatus, Holding, Observed, Row, Subject, Verdict
from bridge.model.address import Address
from bridge.resolve.values import Usage

_NOT_MADE = Verdict(state="unknown", note="it is made from a value that could not be read")


def gather(
    needs: Sequence[Usage],
    looks: Mapping[Consumer, ConsumerStatus],
    keys: KnownKeys,
    *,
    is_locked: bool,
    pins_only: bool,
    denied: Collection[Address],
) -> dict[Subject, Row]:
    rows: dict[Subject, Row] = {}
    for usage in (*needs, *(look.usage for look in looks.values())):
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
    for consumer, look in looks.items():
        for holding in look.holdings if pins_only else _holdings(rows, consumer, look, is_locked, denied):
            if isinstance(holding.subject, Address) and holding.subject not in resolved:
                holding = replace(holding, subject=keys.as_in_manifest(holding.subject))
            row = _row(rows, holding.subject)
            row.holdings[consumer] = _merged(row.holdings[consumer], holding) if consumer in row.holdings else holding
            row.aliases += holding.aliases
    for subject, row in rows.items():
        if isinstance(subject, Address) and not row.keys:
            row.keys = keys.keys_of(subject)
            row.aliases += keys.keys_near(subject)
    for address, entry in {address: entry for usage in needs for address, entry in usage.entries.items()}.items():
        for name in entry.value or () if entry.type == "Path" else ():
            if child := rows.get(address.child(name)):
                child.path = rows[address]
    return rows


def add_doubts(rows: Mapping[Subject, Row], looks: Mapping[Consumer, ConsumerStatus], keys: KnownKeys) -> None:
    """A stack that may hold a value is its user, as `unknown`."""
    for subject, row in rows.items():
        if isinstance(subject, str) and not keys.is_key(subject):
            continue
        kinds = ("any", "unused secrets") if row.is_secret and not row.holdings else ("any",)
        for consumer, look in looks.items():
            for doubt in look.doubts:
                if subject in doubt.among if isinstance(doubt.among, tuple) else doubt.among in kinds:
                    is_hidden = doubt.among == "unused secrets"
                    fix = "give the template the Version parameter of the key that it is bound to" if is_hidden else ""
                    verdict = Verdict(state="unknown", note=doubt.note, fix=fix or look.redeploy)
                    row.holdings.setdefault(consumer, Holding(subject=subject, verdict=verdict))


def subjects(usage: Usage) -> list[Subject]:
    return [*usage.entries, *usage.literals]


def _not_made(usage: Usage) -> list[Address]:
    """User data that waits for an input."""
    told = {*usage.entries, *usage.problems.values()}
    return [address for address in usage.asked.values() if address not in told]


def _row(rows: dict[Subject, Row], subject: Subject) -> Row:
    return rows.setdefault(subject, Row(subject=subject, keys=[] if isinstance(subject, Address) else [subject]))


def _holdings(
    rows: dict[Subject, Row], consumer: Consumer, look: ConsumerStatus, is_locked: bool, denied: Collection[Address]
) -> Iterator[Holding]:
    """The consumer's own, and one for each value that it needs and that could not be compared."""
    yield from look.holdings
    # A root's own holdings cover all that its state has read.
    if look.verdict.state != "ok" and not (consumer.kind == "root" and look.is_deployed):
        compared = {holding.subject for holding in look.holdings}
        rest = (subject for subject in subjects(look.usage) if subject not in compared)
        yield from (Holding(subject=subject, verdict=look.verdict) for subject in rest)
    for faulty in filter(None, look.usage.problems.values()):
        row = rows[faulty]
        # What is deployed rests on something that the source no longer gives.
        if look.is_deployed and not is_locked and faulty not in denied:
            row.verdict = replace(row.verdict, state="broken")
        yield Holding(subject=faulty, verdict=row.verdict if look.is_deployed else look.verdict)
    for address in _not_made(look.usage):
        yield Holding(subject=address, verdict=_NOT_MADE if look.is_deployed else look.verdict)


def _merged(one: Holding, other: Holding) -> Holding:
    """One consumer can hold a value in several forms. The worst counts, with what its equals add to it."""
    first, second = sorted((one, other), key=lambda each: each.verdict.rank, reverse=True)
    seen = first.seen
    if first.verdict.state == second.verdict.state:
        value = second.seen.value if seen.value is None else seen.value
        seen = Observed(version=seen.version or second.seen.version, value=value)
    return replace(
        first,
        seen=seen,
        versions=one.versions | other.versions,
        needs_source=one.needs_source or other.needs_source,
        skips=one.skips + other.skips,
        floating_types=one.floating_types | other.floating_types,
    )
