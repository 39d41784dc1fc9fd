"""Make one row for each value, from what each consumer needs and has."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from bridge.model.address import Address
from bridge.model.consumer import Consumer
from bridge.resolve.usage import Usage
from bridge.status.known_keys import KnownKeys
from bridge.status.report import AnyOf, ConsumerStatus, ConsumerValue, Observed, Row, Subject, Verdict, worst

_NOT_MADE = Verdict("unknown", "it is made from a value that could not be read")
_WAITS = Verdict("waiting", "it is made from a value that does not exist yet")


def build_rows(
    usages: Sequence[Usage],
    statuses: Mapping[Consumer, ConsumerStatus],
    keys: KnownKeys,
    *,
    broken: Collection[Address],
    pins_only: bool,
) -> list[Row]:
    """`broken` has the addresses for which a failure to resolve is `broken`. For any other it is `unknown`."""
    verdicts = _resolution_verdicts(usages, broken)
    users: dict[Subject, dict[Consumer, ConsumerValue]] = {subject: {} for subject in verdicts}
    aliases, asked_as = defaultdict[Subject, list[str]](list), defaultdict[Subject, dict[str, None]](dict)
    for consumer, status in statuses.items():
        for value in (*status.values, *(() if pins_only else _uncompared(consumer, status, verdicts))):
            if isinstance(value.subject, Address) and value.subject not in verdicts:
                value = replace(value, subject=keys.as_in_manifest(value.subject))
            others = users.setdefault(value.subject, {})
            others[consumer] = _merged(others[consumer], value) if consumer in others else value
            aliases[value.subject] += value.aliases
    for usage in usages:
        for key, address in (usage.keys | usage.asked).items():
            asked_as[address][key] = None

    def row(subject: Subject) -> Row:
        names, others = [subject] if isinstance(subject, str) else list(asked_as[subject]), aliases[subject]
        if isinstance(subject, Address) and not names:
            names, others = keys.keys_of(subject), [*others, *keys.related_keys(subject)]
        verdict = verdicts.get(subject, Verdict())
        return Row(subject=subject, keys=names, aliases=others, verdict=verdict, users=users[subject])

    rows = {subject: row(subject) for subject in users}
    paths = {child: rows[path] for path, child in _path_children(usages)}
    return [replace(row, path=paths[subject]) if subject in paths else row for subject, row in rows.items()]


def with_possible_users(row: Row, statuses: Mapping[Consumer, ConsumerStatus], keys: KnownKeys) -> Row:
    """Add, as `unknown`, each stack that may hold the value in an untraced parameter."""
    if isinstance(row.subject, str) and not keys.is_key(row.subject):
        return row
    candidates: set[Subject | AnyOf] = {row.subject, AnyOf.VALUES}
    if row.is_secret and not row.users:
        candidates.add(AnyOf.UNUSED_SECRETS)
    users = dict(row.users)
    for consumer, status in statuses.items():
        for parameter in status.untraced:
            if candidates.intersection(parameter.may_hold):
                users.setdefault(consumer, ConsumerValue(row.subject, parameter.verdict))
    return replace(row, users=users)


def _resolution_verdicts(usages: Sequence[Usage], broken: Collection[Address]) -> dict[Subject, Verdict]:
    """Say of each value that a consumer asked for whether it could be resolved."""
    faults: dict[Subject, list[Verdict]] = {subject: [] for usage in usages for subject in _resolved(usage)}
    for usage in usages:
        for problem, address in usage.problems.items():
            if address:
                is_broken = address in broken or address in usage.too_old
                verdict = Verdict("broken" if is_broken else "unknown", problem.message, problem.fix or "")
                faults.setdefault(address, []).append(verdict)
        for address in _not_made(usage):
            faults.setdefault(address, []).append(_NOT_MADE)
        for address, entry in usage.entries.items():
            if address.is_user_data and entry.is_absent:
                faults[address].append(_WAITS)
    return {subject: worst(*reversed(found), Verdict()) for subject, found in faults.items()}


def _resolved(usage: Usage) -> list[Subject]:
    return [*usage.entries, *usage.literals]


def _not_made(usage: Usage) -> list[Address]:
    """List the user data that lacks one of its inputs."""
    known = {*usage.entries, *usage.problems.values()}
    return [address for address in usage.asked.values() if address not in known]


def _path_children(usages: Iterable[Usage]) -> Iterator[tuple[Address, Subject]]:
    paths = {address: entry for usage in usages for address, entry in usage.entries.items() if entry.type == "Path"}
    return ((path, path.child(name)) for path, entry in paths.items() for name in entry.value or ())


def _uncompared(
    consumer: Consumer, status: ConsumerStatus, verdicts: Mapping[Subject, Verdict]
) -> Iterator[ConsumerValue]:
    """Yield each value that the consumer needs, and that could not be compared."""
    # A root's own values cover all that its state has read.
    if status.verdict.state != "ok" and not (consumer.kind == "root" and status.is_deployed):
        compared = {value.subject for value in status.values}
        rest = (subject for subject in _resolved(status.usage) if subject not in compared)
        yield from (ConsumerValue(subject, status.verdict) for subject in rest)
    waits = {wait.address for wait in status.usage.waits}
    for faulty in filter(None, status.usage.problems.values()):
        verdict = verdicts[faulty] if status.is_deployed else status.verdict
        yield ConsumerValue(faulty, verdict, needs_source=faulty in waits)
    for address in _not_made(status.usage):
        yield ConsumerValue(address, _NOT_MADE if status.is_deployed else status.verdict)


def _merged(one: ConsumerValue, other: ConsumerValue) -> ConsumerValue:
    """One consumer can have a value in several forms. The worse counts; one in the same state fills its gaps."""
    first, second = sorted((one, other), key=lambda value: value.verdict.rank, reverse=True)
    observed = first.observed
    if first.verdict.state == second.verdict.state:
        text = second.observed.value if observed.value is None else observed.value
        observed = Observed(version=observed.version or second.observed.version, value=text)
    return replace(
        first,
        observed=observed,
        versions=one.versions | other.versions,
        needs_source=one.needs_source or other.needs_source,
        skips=one.skips + other.skips,
        floating_services=one.floating_services | other.floating_services,
    )
