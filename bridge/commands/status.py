"""Run `status`: for each target, what its consumers should hold, and what they do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from bridge.aws.parallel import in_parallel
from bridge.cloudformation.built_stack import BuiltStack
from bridge.estate.consumers import Chosen, Consumer
from bridge.manifest import Target
from bridge.manifest.key_names import matches
from bridge.manifest.specs import spec_of
from bridge.model.address import Address, Entry
from bridge.model.problems import Position, Problem, raise_any, suggest
from bridge.resolve import Outcome, Value, Values, run_in_rounds
from bridge.resolve.values import Usage
from bridge.run.building import check_overrides_ahead, read_consumer
from bridge.run.session import Session
from bridge.run.shared_stacks import refuse_shared_stacks
from bridge.run.targets import as_it_is, in_workers
from bridge.status.fetching import answers, answers_or_refusals, request_rejected
from bridge.status.floating import claim_denied_secrets, is_unpinned_secret, mark_unpinned_secrets
from bridge.status.key_lookup import KnownKeys
from bridge.status.lock_entries import (
    judge_lock,
    judge_paths,
    judge_user_data,
    mark_not_compared,
    name_versions,
)
from bridge.status.missing_sources import judge_deployed_versions, judge_sources
from bridge.status.redaction import mark_secrets
from bridge.status.report import ConsumerStatus, Observed, Row, Subject, TargetStatus
from bridge.status.roots import check_root, stored_reads
from bridge.status.rows import add_possible_users, build_rows
from bridge.status.stacks import StackChecker
from bridge.status.terraform_stacks import overrides_by_stack

Expected = BuiltStack | list[Value]


@dataclass(frozen=True, kw_only=True, slots=True)
class StatusRequest:
    chosen: Chosen = field(default_factory=Chosen)
    patterns: Sequence[str] = ()
    overrides: Mapping[str, str] = field(default_factory=dict)
    pins_only: bool = False


def check_status(session: Session, targets: Sequence[Target], request: StatusRequest) -> list[TargetStatus]:
    targets = request.chosen.narrow(session.manifest, targets)
    if not request.pins_only:
        refuse_shared_stacks(session, targets, request.chosen, calls_aws=True)
    check_overrides_ahead(session, targets, request.chosen, request.overrides)
    found = in_workers(session, targets, partial(_target_status, request), then=as_it_is, calls_aws=True)
    keys = {key for target in targets for key in session.manifest.keys[target.env]}
    raise_any(
        Problem(at=Position(session.manifest.path), message=f"no value in use matches {each}", fix=suggest(each, keys))
        for each in request.patterns
        if not any(row.is_named(each) for status in found for row in status.rows)
        and not (request.pins_only and any(matches(key, each) for key in keys))
    )
    return found


def _target_status(request: StatusRequest, session: Session, target: Target) -> TargetStatus:
    return _TargetCheck(session, request, target).status()


class _TargetCheck:
    def __init__(self, session: Session, request: StatusRequest, target: Target) -> None:
        self._session, self._request, self._target = session, request, target
        stored = session.lock(target)
        self._lock = stored and stored.scrubbed(session.secrecy.covers)
        self._is_locked = session.is_frozen(target) or (request.pins_only and stored is not None)
        self._new_resolver = partial(session.first_lock_resolver, target, stored if self._is_locked else None)
        self._live = self._new_resolver()
        self._expected = session.frozen_resolver(target, stored, request.chosen) if self._is_locked else self._live
        self._scope = self._expected.scope
        self._denied: set[Address] = set()
        self._account = session.accounts.source(target, stored if self._is_locked else None).account

    def status(self) -> TargetStatus:
        pins_only = self._request.pins_only
        if pins_only and not self._is_locked:
            return TargetStatus(target=self._target, is_locked=False, rows=[], consumers={})
        outcomes = self._outcomes()
        usages = [outcome.usage for outcome in outcomes.values()]
        self._raise_general(usages)
        keys = KnownKeys(self._expected, self._lock, usages)
        statuses = self._statuses(outcomes, keys)
        all_usages = [*usages, *(status.usage for status in statuses.values())]
        self._raise_general(all_usages)
        rows = build_rows(usages, statuses, keys, is_locked=self._is_locked, pins_only=pins_only, denied=self._denied)
        if pins_only:
            rows = {subject: row for subject, row in rows.items() if isinstance(subject, Address) or row.skips}
        if patterns := self._request.patterns:
            rows = {subject: row for subject, row in rows.items() if any(row.is_named(each) for each in patterns)}
        self._compare_with_aws(rows, statuses, all_usages)
        if patterns:
            add_possible_users(rows, statuses, keys)
            users = {consumer for row in rows.values() for consumer in row.holdings}
            statuses = {name: status for name, status in statuses.items() if name in users or status.may_use_anything}
        if pins_only:
            statuses = {name: status for name, status in statuses.items() if status.verdict.state != "ok"}
        return TargetStatus(
            target=self._target,
            is_locked=self._is_locked,
            rows=sorted(rows.values(), key=lambda row: (not row.keys, row.title, str(row.subject))),
            consumers={name: status.verdict for name, status in statuses.items()},
        )

    def _outcomes(self) -> dict[Consumer | None, Outcome[Expected]]:
        """What each consumer needs. None stands for the manifest's keys, used or not."""
        chosen = self._request.chosen.jobs(self._scope)
        roots = [] if self._request.pins_only else [each.key for each in chosen if each and each.kind == "root"]
        if roots:
            self._account()
        queried = overrides_by_stack(read for key in roots for read in stored_reads(self._session, self._scope, key))

        def job(consumer: Consumer | None, values: Values) -> Expected:
            given = queried.get(consumer.key, {}) if consumer else {}
            return read_consumer(self._session, consumer, values, overrides={**given, **self._request.overrides})

        return run_in_rounds(self._expected, {consumer: partial(job, consumer) for consumer in chosen})

    def _statuses(
        self, outcomes: Mapping[Consumer | None, Outcome[Expected]], keys: KnownKeys
    ) -> dict[Consumer, ConsumerStatus]:
        pins_only = self._request.pins_only
        account = (self._lock.account if self._lock else "") if pins_only else self._account()
        new_checker = partial(StackChecker, session=self._session, expected=self._expected, keys=keys, account=account)

        def stack(consumer: Consumer) -> ConsumerStatus:
            result, checker = outcomes[consumer].result, new_checker(key=consumer.key, usage=outcomes[consumer].usage)
            built = result if isinstance(result, BuiltStack) else None
            return checker.local(built) if pins_only else checker.deployed(built)

        stacks = [each for each in outcomes if each and each.kind == "stack"]
        statuses = dict(zip(stacks, in_parallel(stack, stacks, workers=4), strict=True))
        for consumer, outcome in outcomes.items():
            if consumer and consumer.kind == "root" and not pins_only:
                selected = outcome.result if isinstance(outcome.result, list) else None
                statuses[consumer] = check_root(self._session, self._expected, consumer.key, selected, outcome.usage)
        return statuses

    def _compare_with_aws(
        self, rows: Mapping[Subject, Row], statuses: Mapping[Consumer, ConsumerStatus], usages: Sequence[Usage]
    ) -> None:
        locked = self._lock.entries if self._lock else {}
        entries = {address: entry for usage in usages for address, entry in usage.entries.items()}
        needed = {*entries, *(address for usage in usages for address in usage.problems.values())}
        addressed = {subject: row for subject, row in rows.items() if isinstance(subject, Address)}
        sourced = {address: row for address, row in addressed.items() if not address.is_user_data}
        if self._request.pins_only:  # the lock holds the whole of a value that has no version
            mark_not_compared([row for address, row in sourced.items() if not spec_of(address).has_versions])
            sourced = {address: row for address, row in sourced.items() if spec_of(address).has_versions}
        floating = {address for address, entry in entries.items() if self._is_locked and is_unpinned_secret(entry)}
        floating |= self._denied
        required = {address: row for address, row in sourced.items() if address in needed and address not in floating}
        ask = partial(answers_or_refusals, self._new_resolver)
        latest = answers(self._live, required) | ask(sourced.keys() - required.keys())
        for address, row in addressed.items():
            now, then = latest.get(address), locked.get(address)
            row.aws = Observed.of(now) if isinstance(now, Entry) else None
            row.lock = Observed.of(then) if then else None
            row.is_held = self._is_locked and self._lock is not None and address in self._lock.held
            if row.aws and address not in needed and address.selectors:
                row.aws = Observed(version=row.aws.version)  # the parameter may have become secret since that version
        if self._is_locked:
            ok = {a: row for a, row in sourced.items() if a in needed and row.verdict.state == "ok"}
            judge_lock(self._live, {a: row for a, row in ok.items() if not request_rejected(latest[a])}, locked, latest)
            judge_user_data(addressed, locked)
            if self._lock:
                judge_paths(self._live, addressed, self._lock)
        mark_unpinned_secrets(sourced, entries)
        judge_sources(sourced, latest)
        judge_deployed_versions(sourced, statuses, latest, ask)
        name_versions(self._live, required)
        mark_secrets(rows, self._live, self._lock, latest, usages)

    def _raise_general(self, usages: Sequence[Usage]) -> None:
        """A fault in one value becomes its row. Any other stops the job."""
        if not self._is_locked:
            self._denied |= claim_denied_secrets(self._live, usages)
        raise_any(problem for usage in usages for problem, address in usage.problems.items() if address is None)
