"""Work out a target's next lock."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bridge.estate.consumers import Consumer, consumers
from bridge.lock import FORMAT, Lock
from bridge.locking.changes import LockChange, compare
from bridge.locking.first_lock import check_first_lock
from bridge.locking.holds import Holds, check_new_holds
from bridge.locking.lock_warnings import change_warnings, kept_warnings
from bridge.locking.moves import Moves
from bridge.locking.new_secrets import (
    WithholdingResolver,
    exposed_text_warnings,
    plaintext_left_errors,
    scrubbed_key_warnings,
)
from bridge.locking.override_marks import only_with_overrides, possibly_from_overrides
from bridge.locking.pin_values import with_pin_values
from bridge.locking.promotion import check_new_entries, not_promoted, promotion
from bridge.locking.request import LockRequest, Outcomes, combined, job_of
from bridge.locking.switched_sources import changed_by_switch
from bridge.manifest import Target
from bridge.manifest.key_names import child_key
from bridge.manifest.scope import Scope
from bridge.model.address import Address, Entry, fold
from bridge.model.problems import BridgeError, Problem
from bridge.resolve import run_in_rounds
from bridge.resolve.resolver import Resolver, Unresolved
from bridge.resolve.secret_tracking import SecretTracker
from bridge.resolve.values import Usage
from bridge.run.building import warnings_of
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

    @property
    def changes_a_file(self) -> bool:
        return self.differs or any(each.differs for each in self.snapshots)


def next_lock(request: LockRequest, session: Session, target: Target) -> NextLock:
    stored = session.lock(target)
    source = session.accounts.source(target, stored, for_lock=True)
    current = stored or Lock(account=source.account(), region=target.region)
    scope = Scope(session.manifest, target, lambda: current.account)
    moves = Moves(scope, request, current)
    secrets = SecretTracker(scope, session.secrecy, current, source)
    known_without_aws = secrets.in_lock()
    fixes = session.fixes(scope)
    promoted = promotion(session, request, scope, current, secrets, moves)
    # The lock is not scrubbed yet, so that unchanged user data keeps its bytes. The resolver withholds what is secret.
    resolver = WithholdingResolver(
        scope,
        session.secrecy,
        secrets,
        current,
        fixes,
        moves=moves,
        to_version=request.to_version,
        promoted=moves.promoted,
    )
    chosen = request.chosen.jobs(scope)
    jobs = {consumer: job_of(session, request, consumer) for consumer in chosen}
    outcomes = run_in_rounds(resolver, jobs)
    secrets.add_credentials(each.usage for each in outcomes.values())
    if _used_a_secret(secrets, request, current, combined(outcomes)):
        outcomes = run_in_rounds(resolver, jobs)
    usage = combined(outcomes)
    scrubbed = secrets.to_scrub()
    before = current.scrubbed(scrubbed.__contains__)
    is_whole = request.chosen.is_all and (request.prune or not request.overrides) and not usage.problems
    unexplained = set() if request.prune else possibly_from_overrides(session, scope, current, usage)
    marked = set() if request.prune else unexplained | current.by_override & current.entries.keys()
    for_overrides = {address: before.entries[address] for address in marked}
    # A consumer that is not being read may need a value of which the others need only the version.
    entries, keys = _entries(usage, keep_values=for_overrides if is_whole else before.entries), usage.keys
    new_sources = {keys[key] for key in before.switched(keys)}
    switched = changed_by_switch(resolver, secrets.is_secret, before, entries, keys)
    switched = {
        key: problem
        for key, problem in switched.items()
        if not moves.accepts_switch(before.switched(keys)[key], keys[key])
    }
    faults = usage.problems | {problem: keys.pop(key) for key, problem in switched.items()}
    holds = Holds(request, resolver, moves, before, outcomes)
    # `update KEY` is not held up by a fault in some other value.
    if fatal := [
        each for each, address in faults.items() if not request.patterns or not address or moves.is_asked_for(address)
    ] or list(holds.lost_versions(source)):
        raise BridgeError(*fatal, *plaintext_left_errors(resolver, secrets.in_lock() - known_without_aws))
    if secrets.has_called_aws or not request.is_check:
        built = {each.key: outcome.result for each, outcome in outcomes.items() if each and outcome.result}
        check_relied_defaults(session, scope, built, current)
    released = filter(holds.is_released, before.held) if is_whole else ()
    matched = {pattern for address in (*entries, *released) for pattern in moves.patterns.matched_by(address)}
    _add_path_parameters(resolver, before, entries, keys)
    if promoted:
        new = {each: entry for each, entry in entries.items() if each not in before.entries and each not in new_sources}
        check_new_entries(promoted, resolver, outcomes, new)
    unread = marked - entries.keys()
    stranded = _stranded(before, outcomes) - marked - entries.keys() if is_whole and not request.prune else set()
    entries = {address: before.entries[address] for address in stranded} | for_overrides | entries
    if switched or not is_whole:
        entries, keys = {**before.entries, **entries}, _merged_keys(before.keys, keys)
    after = secrets.scrub(replace(before, format=FORMAT, entries=entries, keys=keys))
    marked |= only_with_overrides(session, scope, after, outcomes, secrets) if request.overrides else set()
    after = replace(after, by_override=frozenset(marked))
    check_first_lock(session, target, stored, after)
    after = secrets.scrub(holds.applied(after, is_whole=is_whole and not switched))
    after = moves.with_previous(after, in_templates={a for o in outcomes.values() if o.result for a in o.usage.valued})
    warnings = [*faults, *warnings_of(outcomes.values())]
    warnings += [problem for outcome in outcomes.values() if outcome.result for problem in outcome.result.problems]
    if others := [consumer for consumer in consumers(scope) if consumer not in chosen and after != before]:
        offline = session.frozen_resolver(target, after)
        outcomes = {**outcomes, **run_in_rounds(offline, {each: job_of(session, request, each) for each in others})}
        secrets.add_credentials(outcomes[each].usage for each in others)
        after = secrets.scrub(after)
    hidden = scrubbed | set(filter(secrets.is_secret, (*before.entries, *entries)))
    changes = compare(scope, before, after, users=_users(scope, outcomes), hidden=hidden, is_checked=request.update)
    warnings += change_warnings(resolver, changes, [each for each in others if outcomes[each].usage.problems])
    warnings += check_new_holds(resolver, before, after, outcomes)
    if request.shows_values:
        changes, unread_texts = with_pin_values(changes, secrets)
        warnings += unread_texts
    if is_whole:
        not_moved = filter(moves.is_asked_for, unread - unexplained)
        warnings += kept_warnings(
            resolver, after, not_moved=not_moved, unexplained=unread & unexplained, stranded=stranded
        )
    warnings += scrubbed_key_warnings(resolver, after, scrubbed - set(faults.values()))
    warnings += exposed_text_warnings(resolver, after)
    files = snapshots(session, target, after)
    warnings += (each.warning for each in files if each.warning)
    return NextLock(
        target=target,
        lock=after,
        differs=_differs(stored, after),
        changes=changes,
        warnings=warnings,
        matched=matched,
        snapshots=files,
        promoted_from=promoted.source if promoted else None,
        not_promoted=not_promoted(promoted, after) if promoted else {},
    )


def _differs(stored: Lock | None, after: Lock) -> bool:
    """The marks that format 1 lacks wait for the next write, so that an upgrade alone never fails `--check`."""
    if stored and not stored.marks_every_override and stored.by_override <= after.by_override:
        return replace(stored, by_override=after.by_override) != after
    return stored != after


def _stranded(before: Lock, outcomes: Outcomes) -> set[Address]:
    """The pins that a stack with a problem may have failed to read. If dropped, they would come back at the latest."""
    if not any(outcome.result and outcome.result.problems for outcome in outcomes.values()):
        return set()
    return before.entries.keys() - before.keys.values() - before.held


def _used_a_secret(secrets: SecretTracker, request: LockRequest, current: Lock, usage: Usage) -> bool:
    """Ask AWS what has become secret, unless this is a `lock` that lacked nothing. True if a job got such a text."""
    used = {address: usage.entries[address] for address in usage.valued}
    plain = [address for address, entry in used.items() if entry.value is not None]
    if (request.update or secrets.has_called_aws) and not secrets.has_failed_call:
        changed = {
            address for address in (*current.entries, *used) if current.entries.get(address) != used.get(address)
        }
        script_changes = any(address.is_user_data and address in current.entries for address in changed)
        if request.update or script_changes:
            secrets.read_lock()
        texts = (*plain, *(address for address, entry in current.entries.items() if entry.value is not None))
        secrets.read(address for address in texts if address in changed and not address.is_path)
        if script_changes and secrets.unverified_user_data():
            secrets.read_earlier_versions()
    return any(map(secrets.is_secret, plain))


def _entries(usage: Usage, *, keep_values: Mapping[Address, Entry]) -> dict[Address, Entry]:
    """The used entries. One that only pins loses its value, unless `keep_values` has a value for it."""
    valued = usage.valued | {address for address, entry in keep_values.items() if entry.value is not None}
    withheld = {address for address, entry in keep_values.items() if entry.withheld}
    return {
        address: entry if address in valued else replace(entry, value=None, withheld=address in withheld)
        for address, entry in usage.entries.items()
    }


def _add_path_parameters(
    resolver: Resolver, before: Lock, entries: dict[Address, Entry], keys: dict[str, Address]
) -> None:
    """A path is locked whole, even for one consumer, since all consumers share its listing."""
    for path_key, path in [(key, address) for key, address in keys.items() if address.is_path]:
        for name in entries[path].value or ():
            key, address = child_key(path_key, path.name, name), path.child(name)
            if key in keys or key in before.keys:
                continue
            try:
                answer = before.entries.get(address) or resolver.answer(address, with_value=True)
            except Unresolved:
                continue
            if isinstance(answer, Entry):
                entries.setdefault(address, answer)
                keys[key] = address


def _merged_keys(before: Mapping[str, Address], used: Mapping[str, Address]) -> dict[str, Address]:
    respelled = set(map(fold, used))
    return {**{key: address for key, address in before.items() if fold(key) not in respelled}, **used}


def _users(scope: Scope, outcomes: Outcomes) -> dict[Address, list[Consumer]]:
    users: dict[Address, list[Consumer]] = {}
    for consumer in consumers(scope):
        if outcome := outcomes.get(consumer):
            for address in {*outcome.usage.entries, *filter(None, outcome.usage.problems.values())}:
                users.setdefault(address, []).append(consumer)
    return users
