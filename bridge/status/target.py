"""Check one target: resolve what its consumers need, read what they have, ask AWS, and judge the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from bridge.aws.client import in_parallel
from bridge.cloudformation.built_stack import BuiltStack
from bridge.estate.consumers import Chosen
from bridge.manifest import Target
from bridge.manifest.scope import UNKNOWN_ACCOUNT
from bridge.model.address import EXPORT, Address, Entry
from bridge.model.consumer import Consumer, Publisher
from bridge.model.problems import raise_any
from bridge.model.reads import STACK_OUTPUT
from bridge.resolve import Value
from bridge.resolve.rounds import JobOutcome
from bridge.resolve.usage import Usage
from bridge.run.broken_entries import update_command
from bridge.run.building import read_consumer
from bridge.run.partly_pinned import PartlyPinned, partly_pinned
from bridge.run.recreated_pins import with_recreated
from bridge.run.session import Session
from bridge.run.two_values import moved_on
from bridge.sources.protocol import Answer, ReadFailure
from bridge.status.fetching import (
    answers,
    answers_or_refusals,
    claim_denied_secrets,
    raise_denied_secrets,
    rollback_versions,
    with_versions_named,
)
from bridge.status.known_keys import KnownKeys, usage_of_key
from bridge.status.lock_checks import check_lock
from bridge.status.redaction import redacted
from bridge.status.report import ConsumerStatus, Observed, Row, Subject, TargetStatus, Verdict, by_address, worst
from bridge.status.repository import Repository
from bridge.status.roots import check_root, overrides_by_stack, stored_reads
from bridge.status.rows import build_rows, with_possible_users
from bridge.status.stacks import StackChecker
from bridge.status.unnamed_roots import unnamed_roots
from bridge.status.verdicts import Evidence, is_unpinned_secret, judge, with_hot_fixes

Expected = BuiltStack | list[Value]
Statuses = Mapping[Consumer, ConsumerStatus]


@dataclass(frozen=True, kw_only=True, slots=True)
class StatusRequest:
    """What the command line asks of `status`."""

    chosen: Chosen = field(default_factory=Chosen)
    patterns: Sequence[str] = ()
    overrides: Mapping[str, str] = field(default_factory=dict)
    pins_only: bool = False


def check_target(session: Session, request: StatusRequest, target: Target) -> TargetStatus:
    return _TargetCheck(session, request, target).status()


class _TargetCheck:
    def __init__(self, session: Session, request: StatusRequest, target: Target) -> None:
        self._session, self._request, self._target = session, request, target
        stored = session.lock(target)
        self._lock = stored and stored.scrubbed(session.secrecy.covers)
        self._is_locked = session.uses_lock(target) or (request.pins_only and stored is not None)
        self._new_resolver = partial(session.first_lock_resolver, target, stored if self._is_locked else None)
        self._live = self._new_resolver()
        self._expected = session.locked_resolver(target, stored, request.chosen) if self._is_locked else self._live
        self._scope = self._expected.scope
        self._code = Repository(session, target)
        self._denied: set[Address] = set()
        self._account = session.accounts.source(target, stored if self._is_locked else None).account

    def status(self) -> TargetStatus:
        pins_only, patterns = self._request.pins_only, self._request.patterns
        outcomes = self._resolve_consumers()
        usages = [outcome.usage for outcome in outcomes.values()]
        self._raise_general(usages)
        keys = KnownKeys(self._expected, self._lock, usages)
        statuses = self._check_consumers(outcomes, keys)
        usages += (status.usage for status in statuses.values())
        self._raise_general(usages)
        rows = build_rows(usages, statuses, keys, broken=self._broken(usages, statuses), pins_only=pins_only)
        rows = self._judged(self._wanted(rows), statuses, usages)
        rows = self._with_two_values(rows, outcomes)
        if patterns:
            rows = [with_possible_users(row, statuses, keys) for row in rows]
            users = {consumer for row in rows for consumer in row.users}
            statuses = {name: status for name, status in statuses.items() if name in users or status.may_use_anything}
        if pins_only:
            statuses = {name: status for name, status in statuses.items() if status.verdict.state != "ok"}
        unnamed = unnamed_roots(self._session, self._target) if self._request.chosen.is_all and not pins_only else {}
        return TargetStatus(
            target=self._target,
            is_locked=self._is_locked,
            rows=sorted(rows, key=lambda row: (not row.keys, row.title, str(row.subject))),
            consumers={name: status.verdict for name, status in statuses.items()} | unnamed,
        )

    def _resolve_consumers(self) -> dict[Consumer | None, JobOutcome[Expected]]:
        """Work out what each consumer needs. None stands for the manifest's keys, used or not."""
        chosen = self._request.chosen.jobs(self._scope)
        roots = [] if self._request.pins_only else [key for kind, key in filter(None, chosen) if kind == "root"]
        if roots:
            self._account()
        queried = overrides_by_stack(read for key in roots for read in stored_reads(self._session, self._scope, key))

        def overrides(consumer: Consumer | None) -> dict[str, str]:
            return {**(queried.get(consumer.key, {}) if consumer else {}), **self._request.overrides}

        session = self._session
        jobs = {name: partial(read_consumer, session, name, overrides=overrides(name)) for name in chosen}
        outcomes = session.run_in_rounds(self._expected, jobs)
        if session.settings.frozen:
            return outcomes
        return with_recreated(session, self._expected, jobs, outcomes, reads_stacks=not self._request.pins_only)

    def _check_consumers(self, outcomes: Mapping[Consumer | None, JobOutcome[Expected]], keys: KnownKeys) -> Statuses:
        pins_only = self._request.pins_only
        account = (
            (self._lock.account if self._lock else UNKNOWN_ACCOUNT)
            if pins_only and self._is_locked
            else self._account()
        )

        def check_stack(consumer: Consumer) -> ConsumerStatus:
            outcome = outcomes[consumer]
            checker = StackChecker(
                session=self._session,
                expected=self._expected,
                keys=keys,
                account=account,
                key=consumer.key,
                usage=outcome.usage,
            )
            built = outcome.result if isinstance(outcome.result, BuiltStack) else None
            return checker.local(built) if pins_only else checker.deployed(built)

        stacks = [consumer for consumer in outcomes if consumer and consumer.kind == "stack"]
        statuses = dict(zip(stacks, in_parallel(check_stack, stacks, workers=4), strict=True))
        for consumer, outcome in outcomes.items():
            if consumer and consumer.kind == "root" and not pins_only:
                selected = outcome.result if isinstance(outcome.result, list) else None
                statuses[consumer] = check_root(
                    self._session, self._expected, self._code, consumer.key, selected, outcome.usage
                )
        return statuses

    def _raise_general(self, usages: Sequence[Usage]) -> None:
        """A fault in one value becomes its row. Any other stops the job."""
        if not self._is_locked:
            self._denied |= claim_denied_secrets(self._live, usages)
        raise_any(problem for usage in usages for problem, address in usage.problems.items() if address is None)

    def _broken(self, usages: Sequence[Usage], statuses: Statuses) -> set[Address]:
        """Find the failures that stop the next deploy, or of a live or published value that is deployed."""
        pins_only = self._request.pins_only
        usages = usages if pins_only else [status.usage for status in statuses.values() if status.is_deployed]
        failed = {address for usage in usages for address in usage.problems.values() if address} - self._denied
        return failed if pins_only or not self._is_locked else set(filter(self._is_followed, failed))

    def _wanted(self, rows: Sequence[Row]) -> list[Row]:
        """A KEY also selects the user data that its value goes into, since it is compared there."""
        patterns = self._request.patterns
        named = {row.subject for row in rows if not patterns or any(map(row.is_named, patterns))}

        def is_made_from_one(row: Row) -> bool:
            is_script = isinstance(row.subject, Address) and row.subject.is_user_data
            usages = (usage_of_key(self._expected, key) for key in row.keys if is_script)
            return any(not named.isdisjoint([*usage.asked.values(), *usage.literals]) for usage in usages)

        rows = [row for row in rows if row.subject in named or is_made_from_one(row)]
        return [row for row in rows if not self._request.pins_only or isinstance(row.subject, Address) or row.skips]

    def _judged(self, rows: Sequence[Row], statuses: Statuses, usages: Sequence[Usage]) -> list[Row]:
        resolved = {address: entry for usage in usages for address, entry in usage.entries.items()}
        needed = {*resolved, *(address for usage in usages for address in usage.problems.values() if address)}
        sources = [address for address in by_address(rows) if not address.is_user_data]
        # Generation reads these itself, so a denial stops the job.
        unpinned = {address for address, entry in resolved.items() if self._is_locked and is_unpinned_secret(entry)}
        required = needed.intersection(sources) - unpinned - self._denied
        followed = {address for address in needed.intersection(sources) if self._is_followed(address)}
        raise_denied_secrets(self._live, {name: status.usage for name, status in statuses.items()}, required - followed)
        latest = answers(self._expected, followed) | answers(self._live, required - followed)
        latest |= answers_or_refusals(self._new_resolver, set(sources) - required - followed)
        rows = [
            self._with_observations(row, latest, needed) for row in rows if not _is_sound_import(row, latest, needed)
        ]
        addressed, lock = by_address(rows), self._lock if self._is_locked else None
        evidence = Evidence(
            resolved=resolved,
            latest=latest,
            lock_verdicts=check_lock(self._live, lock, addressed, needed - followed, latest) if lock else {},
            rollback_versions=answers_or_refusals(self._new_resolver, rollback_versions(addressed, latest)),
            consumers=statuses,
            waiting=self._waiting(addressed, latest, usages),
            following={address: self._expected.publisher(address) for address in followed},
        )
        rows = with_versions_named(self._live, [judge(row, evidence) for row in rows], required)
        if lock:
            update = partial(update_command, self._live, lock)
            rows = [row if row.subject in followed else with_hot_fixes(row, update) for row in rows]
        return redacted(rows, self._live, self._lock, latest, usages)

    def _with_two_values(self, rows: list[Row], outcomes: Mapping[Consumer | None, JobOutcome[Expected]]) -> list[Row]:
        """Say where a name is pinned in one place of a stack and floats in another, once AWS has moved on."""
        wanted = by_address(rows)
        names: list[PartlyPinned] = []
        for outcome in outcomes.values():
            if isinstance(outcome.result, BuiltStack):
                found = partly_pinned(self._expected, outcome.usage, outcome.result)
                names += (name for name in found if name.address in wanted)
        if not (names and self._lock):
            return rows
        present, verdicts = moved_on(self._live, names), dict[Subject, Verdict]()
        for name in (name for name in names if isinstance(present.get(name.address), Entry)):
            is_held = name.address in self._lock.held  # `update` would undo the rollback
            fix = "" if is_held else update_command(self._live, self._lock, name.address)
            verdicts.setdefault(name.address, Verdict("floating", name.message(name.reads), fix))
        return [
            replace(row, verdict=worst(verdicts[row.subject], row.verdict)) if row.subject in verdicts else row
            for row in rows
        ]

    def _is_followed(self, address: Address) -> bool:
        """Whether the consumers were given the present value, which need not be fetched again."""
        return (
            not self._session.settings.frozen and self._is_locked and bool(self._lock and self._lock.follows(address))
        )

    def _waiting(
        self, rows: Mapping[Address, Row], latest: Mapping[Address, Answer], usages: Sequence[Usage]
    ) -> dict[Address, Publisher]:
        """Name who makes each missing source that a consumer asks for, or that CloudFormation reads for itself."""
        asked = {wait.address: wait.publisher for usage in usages for wait in (*usage.waits, *usage.left_out)}
        found = {}
        for address, row in rows.items():
            if isinstance(now := latest.get(address), ReadFailure) and (now.is_absent or now.is_empty):
                maker = asked.get(address)
                if not maker and row.verdict.state == "ok" and any(value.needs_source for value in row.users.values()):
                    maker = now.waits_for or (self._code.maker(address) if now.is_absent else None)
                if maker:
                    found[address] = maker
        return found

    def _with_observations(self, row: Row, latest: Mapping[Address, Answer], needed: set[Address]) -> Row:
        """Fill in what AWS and the lock have."""
        if not isinstance(address := row.subject, Address):
            return row
        now, then = latest.get(address), self._lock and self._lock.entries.get(address)
        aws = Observed.of(now) if isinstance(now, Entry) else None
        if aws and address not in needed and address.selectors:
            aws = Observed(version=aws.version)  # the parameter may have become secret since that version
        is_held = self._is_locked and self._lock is not None and address in self._lock.held
        return replace(row, aws=aws, lock=Observed.of(then) if then else None, is_held=is_held)


def _is_sound_import(row: Row, latest: Mapping[Address, Answer], needed: set[Address]) -> bool:
    """What a template imports is no value of ours, so it has a row only if the deploy cannot read it."""
    address = row.subject
    if not isinstance(address, Address) or address in needed or row.skips:
        return False
    is_import = address.kind in (EXPORT, STACK_OUTPUT) and all(value.needs_source for value in row.users.values())
    return is_import and isinstance(latest.get(address), Entry)
