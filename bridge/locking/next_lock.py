"""Work out a target's next lock."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bridge.estate.consumers import consumers
from bridge.lock import Lock
from bridge.locking.changes import LockChange, compare
from bridge.locking.entries import NextEntries
from bridge.locking.first_lock import check_first_lock
from bridge.locking.holds import Holds, check_new_holds
from bridge.locking.moves import Moves
from bridge.locking.new_secrets import (
    WithholdingResolver,
    exposed_text_warnings,
    plaintext_left_errors,
    scrubbed_key_warnings,
    used_a_new_secret,
)
from bridge.locking.override_marks import only_with_overrides, stored_marks
from bridge.locking.promotion import check_new_entries, not_promoted, promotion
from bridge.locking.published import Published, credential_questions, waiting_in
from bridge.locking.publishers import cycles, doubts, find_publishers, fixes_from_code
from bridge.locking.reading import Outcomes, built_stacks, combined, faults_of, read_consumers
from bridge.locking.request import LockRequest
from bridge.locking.shown_values import with_values
from bridge.locking.sides import Side
from bridge.locking.spellings import split_secrets
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.model.address import Address
from bridge.model.consumer import Consumer
from bridge.model.problems import BridgeError, Problem, raise_any
from bridge.resolve.resolver import Resolver
from bridge.resolve.rounds import warnings_of
from bridge.resolve.secret_tracking import SecretTracker
from bridge.run.first_stamps import first_stamps, unasked_tasks
from bridge.run.relied_defaults import check_relied_defaults
from bridge.run.session import Session
from bridge.run.snapshots import Snapshot, snapshots


@dataclass(frozen=True, kw_only=True, slots=True)
class NextLock:
    target: Target
    lock: Lock
    differs: bool  # from the stored lock
    changes: list[LockChange]
    warnings: list[Problem]
    matched: set[str]  # the patterns that named something here
    snapshots: list[Snapshot]
    promoted_from: Target | None
    not_promoted: dict[Address, str]  # with the reason
    waiting: Published  # of the entries that this run read; empty with --check, which does not look

    @property
    def changes_a_file(self) -> bool:
        return self.differs or any(snapshot.differs for snapshot in self.snapshots)


class LockRun:
    """One `lock` or `update` of one target: read its consumers, choose the entries, then report the changes."""

    def __init__(self, request: LockRequest, session: Session, target: Target) -> None:
        self._request, self._session, self._target = request, session, target
        self._stored = session.lock(target)
        self._source = session.accounts.source(target, self._stored, for_lock=True)
        self._current = current = self._stored or Lock(account=self._source.account(), region=target.region)
        self._scope = scope = Scope(session.manifest, target, current.account)
        self._moves = Moves(scope, request, current)
        self._secrets = SecretTracker(scope, session.secrecy, current, self._source)
        self._secret_without_aws = self._secrets.in_lock()
        # The lock is not scrubbed yet, so that unchanged user data keeps its bytes. The resolver withholds secrets.
        self._resolver = WithholdingResolver(session, request, scope, self._secrets, current, self._moves)
        self._promotion = None
        if request.from_env:
            self._read_with_publishers()
            self._promotion = promotion(session, request, self._resolver, self._moves)

    def result(self) -> NextLock:
        request, resolver, secrets = self._request, self._resolver, self._secrets
        outcomes = self._read_with_publishers()
        usage, scrubbed = combined(outcomes), secrets.to_scrub()
        before = self._current.scrubbed(scrubbed.__contains__)
        entries = self._entries(before, outcomes)
        faults = usage.problems | entries.refuse_switches(resolver, secrets.is_secret, self._moves)
        faults |= dict.fromkeys(credential_questions(resolver, usage))
        holds = Holds(request, resolver, self._moves, before, outcomes)
        self._stop_at_faults(faults, holds, outcomes)
        released = filter(holds.is_released, before.held) if entries.is_whole else ()
        matched = {
            pattern for address in (*entries.used, *released) for pattern in self._moves.patterns.matched_by(address)
        }
        entries.add_path_parameters(resolver)
        if self._promotion:
            check_new_entries(self._promotion, resolver, outcomes, entries.new())
        after = self._marked_and_held(entries, holds, outcomes)
        raise_any(split_secrets(before, after))
        after, unsettled = self._with_tasks(after, outcomes)
        if request.chosen.is_all and not request.patterns and waiting_in(after):
            raise_any(self._session.compute(cycles, self._session, self._target, after))
        warnings = [*faults, *unsettled, *warnings_of(outcomes.values())]
        warnings += (problem for built in built_stacks(outcomes) for problem in built.problems)

        # The consumers that were not chosen may be affected too, and may know of a credential.
        others = self._read_other_consumers(after, outcomes) if after != before else {}
        after = secrets.scrub(after) if others else after
        hidden = scrubbed | set(filter(secrets.is_secret, (*before.entries, *after.entries)))
        everyone = {**outcomes, **others}
        users = _users(self._scope, everyone)
        changes = compare(self._scope, before, after, users=users, hidden=hidden, is_checked=request.update)
        warnings += _change_warnings(resolver, changes, others)
        warnings += holds.step_back_warnings(self._source)
        warnings += check_new_holds(resolver, before, after, everyone)
        if request.shows_values:
            changes, unread_texts = with_values(self._session, Side(self._scope, after, everyone), changes)
            warnings += unread_texts
        warnings += entries.kept_warnings(resolver, self._moves, after)
        warnings += scrubbed_key_warnings(resolver, after, scrubbed - set(faults.values()))
        warnings += exposed_text_warnings(resolver, after)
        if not request.is_check:
            warnings += self._session.compute(doubts, self._session, self._target, after)
        files = snapshots(self._session, self._target, after)
        warnings += (snapshot.warning for snapshot in files if snapshot.warning)
        waiting = {address: publisher for address, publisher in waiting_in(after).items() if address in entries.used}
        return NextLock(
            target=self._target,
            lock=after,
            differs=after != self._stored,
            changes=changes,
            warnings=warnings,
            matched=matched,
            waiting={} if request.is_check else waiting,
            snapshots=files,
            promoted_from=self._promotion.source if self._promotion else None,
            not_promoted=not_promoted(self._promotion, after) if self._promotion else {},
        )

    def _read_with_publishers(self) -> Outcomes:
        """Who publishes a value decides what is read, and what is read can be part of a maker's name."""
        session, request, resolver, tried = self._session, self._request, self._resolver, []
        while resolver.published not in tried:
            tried.append(resolver.published)
            outcomes = self._read_chosen_consumers()
            entries = self._entries(self._current, outcomes)
            draft = self._secrets.scrub(entries.as_lock(resolver.published))
            usage = combined(outcomes)
            asked = {*entries.used, *filter(None, usage.problems.values()), *resolver.missing()}
            published, placeholders = session.compute(
                find_publishers, session, request, self._target, draft, asked, usage.named_by
            )
            resolver.set_published(published)
            resolver.placeholders |= placeholders
        return outcomes

    def _entries(self, before: Lock, outcomes: Outcomes) -> NextEntries:
        usage = combined(outcomes)
        marked = set() if self._request.prune else stored_marks(self._session, self._scope, self._current, usage)
        return NextEntries(self._request, before, outcomes, marked)

    def _read_chosen_consumers(self) -> Outcomes:
        """They are read again if one got a text that turns out to be secret now."""
        chosen, overrides = self._request.chosen.jobs(self._scope), self._request.overrides
        outcomes = read_consumers(self._session, self._resolver, chosen, overrides)
        self._secrets.add_credentials(outcome.usage for outcome in outcomes.values())
        if used_a_new_secret(self._secrets, self._request, self._current, combined(outcomes)):
            return read_consumers(self._session, self._resolver, chosen, overrides)
        return outcomes

    def _read_other_consumers(self, after: Lock, chosen: Outcomes) -> Outcomes:
        if not (others := [consumer for consumer in consumers(self._scope) if consumer not in chosen]):
            return {}
        resolver = self._session.frozen_resolver(self._target, after)
        outcomes = read_consumers(self._session, resolver, others, self._request.overrides)
        self._secrets.add_credentials(outcome.usage for outcome in outcomes.values())
        return outcomes

    def _stop_at_faults(self, faults: Mapping[Problem, Address | None], holds: Holds, outcomes: Outcomes) -> None:
        """`update KEY` is not held up by a fault in some other value."""
        missing = self._resolver.missing().intersection(faults.values())
        fixes = fixes_from_code(self._session, self._target, self._current, missing) if missing else {}
        fatal = [
            replace(problem, fix=fixes[address]) if address in fixes else problem
            for problem, address in faults.items()
            if not self._request.patterns or not address or self._moves.is_asked_for(address)
        ]
        if fatal := fatal or [*holds.refusals(self._source), *holds.lost_versions(self._source)]:
            newly_secret = self._secrets.in_lock() - self._secret_without_aws
            raise BridgeError(*fatal, *plaintext_left_errors(self._resolver, newly_secret))
        if self._secrets.has_called_aws or not self._request.is_check:
            built = {stack.key: outcome.result for stack, outcome in outcomes.items() if stack and outcome.result}
            check_relied_defaults(self._session, self._scope, built, self._current)

    def _with_tasks(self, after: Lock, outcomes: Outcomes) -> tuple[Lock, list[Problem]]:
        """Record the tasks that a stamp does not harm. `update KEY` is not held up by the others, and warns of them."""
        request = self._request
        built = {stack.key: outcome.result for stack, outcome in outcomes.items() if stack and outcome.result}
        is_anew = not (request.patterns or request.is_check)
        tasks = unasked_tasks(built, unless_in=None if is_anew else after)
        may_call = self._secrets.has_called_aws or not request.is_check
        problems = first_stamps(self._session, self._scope, tasks, self._current) if may_call else {}
        raise_any(() if request.patterns else problems.values())
        # A run with another --set may have other tasks, so a stack that stamps by default keeps its own until --prune.
        keeping = {
            stack.name
            for stack in map(self._scope.stack, self._scope.stack_keys if after.tasks else ())
            if stack.key not in built or (stack.stamp and stack.restart is None and not request.prune)
        }
        kept = {task for task in after.tasks if not is_anew or task.partition(":")[0] in keeping}
        safe = {task.in_lock(built[key].name) for key, own in tasks.items() if key not in problems for task in own}
        return replace(after, tasks=frozenset(kept | safe)), list(problems.values())

    def _marked_and_held(self, entries: NextEntries, holds: Holds, outcomes: Outcomes) -> Lock:
        """Each step that can learn of a credential, or bring an entry back, is followed by a scrub."""
        after = self._secrets.scrub(entries.as_lock(self._resolver.published))
        if self._request.overrides:
            marks = only_with_overrides(self._session, self._scope, after, outcomes, self._secrets)
            after = replace(after, by_override=after.by_override | marks)
        check_first_lock(self._session, self._target, self._stored, after)
        after = self._secrets.scrub(holds.applied(after, is_whole=entries.drops_unused))
        # An entry that was not read goes on following, or deploys would step back to its last value seen.
        unread = {address: who for address, who in self._current.publishers.items() if address not in entries.used}
        known = {**unread, **after.publishers}
        after = replace(after, publishers={address: known[address] for address in after.entries if address in known})
        in_templates = {
            address for outcome in outcomes.values() if outcome.result for address in outcome.usage.read_with_value
        }
        return self._moves.with_previous(after, in_templates=in_templates)


def _users(scope: Scope, outcomes: Outcomes) -> dict[Address, list[Consumer]]:
    users: dict[Address, list[Consumer]] = {}
    for consumer in consumers(scope):
        if outcome := outcomes.get(consumer):
            for address in {*outcome.usage.entries, *filter(None, outcome.usage.problems.values())}:
                users.setdefault(address, []).append(consumer)
    return users


def _change_warnings(resolver: Resolver, changes: Sequence[LockChange], others: Outcomes) -> Iterator[Problem]:
    """`others` are the consumers that were not chosen, read from the next lock."""
    with_gaps = [consumer for consumer, outcome in others.items() if consumer and faults_of(outcome.usage)]
    target, flags = resolver.scope.target, resolver.fixes.target_flags
    affected = {consumer for change in changes if change.old for consumer in change.affected}
    for consumer in filter(affected.__contains__, with_gaps):
        # A root gets the target's flags, since --root would refuse a --set.
        own_flags = resolver.fixes.stack_flags(consumer.key) if consumer.kind == "stack" else flags
        message = f"{consumer} uses a value that moved, and the lock of {target} lacks something that it needs"
        yield Problem(message=message, fix=f"run `parambridge lock {own_flags}`")
