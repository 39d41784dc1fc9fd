"""Gather what each consumer needs and holds into one row a value."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bridge.address import Address
from bridge.values.view import Notes
from bridge.workflows.consumers import Consumer
from bridge.workflows.status.model import STATES, Holding, Look, Row, Seen, Subject, Verdict


def gather(
    needs: Sequence[Notes], looks: Mapping[Consumer, Look], *, is_locked: bool, gaps_break: bool
) -> dict[Subject, Row]:
    rows: dict[Subject, Row] = {}
    for notes in (*needs, *(look.notes for look in looks.values())):
        for subject in subjects(notes):
            _row(rows, subject)
        for problem, address in notes.problems.items():
            if address:
                is_broken = gaps_break or address in notes.too_old
                verdict = Verdict(
                    state="broken" if is_broken else "unknown", note=problem.message, fix=problem.fix or ""
                )
                _row(rows, address).verdict = verdict
        for key, address in (notes.keys | notes.asked).items():
            if address in rows and key not in rows[address].keys:
                rows[address].keys.append(key)
    for consumer, look in looks.items():
        _add(rows, consumer, look, is_locked)
    for address, entry in {address: entry for notes in needs for address, entry in notes.entries.items()}.items():
        for name in entry.value or () if entry.type == "Path" else ():
            if child := rows.get(address.child(name)):
                child.path = rows[address]
    return rows


def subjects(notes: Notes) -> list[Subject]:
    return [*notes.entries, *notes.literals]


def _row(rows: dict[Subject, Row], subject: Subject) -> Row:
    return rows.setdefault(subject, Row(subject=subject, keys=[] if isinstance(subject, Address) else [subject]))


def _add(rows: dict[Subject, Row], consumer: Consumer, look: Look, is_locked: bool) -> None:
    holdings, is_seen = list(look.holdings), look.verdict.state == "ok"
    if not holdings and not is_seen:
        holdings = [Holding(subject=subject, verdict=look.verdict) for subject in subjects(look.notes)]
    for faulty in filter(None, look.notes.problems.values()):
        row = rows[faulty]
        if is_seen and not is_locked:  # what is deployed rests on something that the source no longer gives
            row.verdict = replace(row.verdict, state="broken")
        holdings.append(Holding(subject=faulty, verdict=row.verdict if is_seen else look.verdict))
    for holding in holdings:
        row = _row(rows, holding.subject)
        row.holdings[consumer] = _worse(row.holdings.get(consumer, holding), holding)


def _worse(one: Holding, other: Holding) -> Holding:
    """One consumer can hold a value in several forms. The worst counts, with what its equals add to it."""
    first, second = sorted((one, other), key=lambda each: -STATES.index(each.verdict.state))
    if first.verdict.state != second.verdict.state:
        return first
    value = second.seen.value if first.seen.value is None else first.seen.value
    return replace(first, seen=Seen(version=first.seen.version or second.seen.version, value=value))
