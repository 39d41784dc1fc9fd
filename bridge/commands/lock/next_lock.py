"""Work out a target's next lock."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bridge.commands.chosen_consumers import Consumer, consumers
from bridge.commands.consumers import warnings_of
from bridge.commands.first_lock import check_first_lock
from bridge.commands.lock.changes import LockChange, compare
from bridge.commands.lock.hold_problems import bypassed_holds, hold_warnings
from bridge.commands.lock.lock_warnings import change_warnings, override_warnings
from bridge.commands.lock.moves import Moves
from bridge.commands.lock.new_secrets import (
    WithholdingResolver,
    exposed_text_warnings,
    plaintext_left_errors,
    scrubbed_key_warnings,
)
from bridge.commands.lock.pin_values import with_pin_values
from bridge.commands.lock.promotion import Promotion, promotion
from bridge.commands.lock.request import LockRequest, Outcomes, combined, job_of
from bridge.commands.lock.switched_sources import changed_by_switch
from bridge.commands.session import Session
from bridge.commands.snapshots import Snapshot, snapshots
from bridge.lock import Lock
from bridge.manifest import Target
from bridge.manifest.key_names import child_key
from bridge.manifest.scope import Scope
from bridge.model.address import Address, Entry, fold
from bridge.model.problems import BridgeError, Problem, raise_any
from bridge.resolve import run_in_rounds
from bridge.resolve.resolver import Resolver, Unresolved
from bridge.resolve.secret_tracking import SecretTracker
from bridge.resolve.values import Usage

if TYPE_CHECKING:
    from bridge.cloudformation.build import BuiltStack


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
    promoted = _promoted(session, request, scope, current, secrets, moves)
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
    reachable = (
        _reachable_by_overrides(session, scope, current, outcomes, usage) if is_whole and not request.prune else {}
    )
    # A parameter that is not bound always comes from --set, so such a stack's entries need no mark.
    always_set = any(_has_unbound(outcome.result) for outcome in outcomes.values())
    kept = {each: with_value for each, with_value in reachable.items() if always_set or each in current.by_override}
    # A consumer that is not being read may need a value of which the others need only the version.
    valued = {address: before.entries[address] for address, with_value in kept.items() if with_value}
    entries, keys = _entries(usage, keep_values=valued if is_whole else before.entries), usage.keys
    switched = changed_by_switch(resolver, secrets.is_secret, before, entries, keys)
    switched = {
        key: problem
        for key, problem in switched.items()
        if not moves.accepts_switch(before.switched(keys)[key], keys[key])
    }
    faults = usage.problems | {problem: keys.pop(key) for key, problem in switched.items()}
    # `update KEY` is not held up by a fault in some other value.
    if fatal := [
        each for each, address in faults.items() if not request.patterns or not address or moves.is_asked_for(address)
    ]:
        raise BridgeError(*fatal, *plaintext_left_errors(resolver, secrets.in_lock() - known_without_aws))
    matched = {pattern for address in entries for pattern in moves.patterns.matched_by(address)}
    _add_path_parameters(resolver, before, entries, keys)
    unread = {each: valued.get(each) or replace(before.entries[each], value=None) for each in kept.keys() - entries}
    entries |= unread
    if switched or not is_whole:
        entries, keys = {**before.entries, **entries}, _merged_keys(before.keys, keys)
    after = secrets.scrub(replace(before, entries=entries, keys=keys))
    marked = _only_with_overrides(session, target, after, outcomes) if request.overrides else set()
    marked.update(() if request.prune else current.by_override)
    after = replace(after, by_override=frozenset(marked & after.entries.keys()))
    after = moves.with_holds(after, usage.entries)
    check_first_lock(session, target, stored, after)
    raise_any(bypassed_holds(resolver, before, after, moves))
    warnings = [*(promoted.warnings if promoted else ()), *faults, *warnings_of(outcomes.values())]
    warnings += [problem for outcome in outcomes.values() if outcome.result for problem in outcome.result.problems]
    if others := [consumer for consumer in consumers(scope) if consumer not in chosen and after != before]:
        offline = session.frozen_resolver(target, after)
        outcomes = {**outcomes, **run_in_rounds(offline, {each: job_of(session, request, each) for each in others})}
        secrets.add_credentials(outcomes[each].usage for each in others)
        after = secrets.scrub(after)
    hidden = scrubbed | set(filter(secrets.is_secret, (*before.entries, *entries)))
    changes = compare(scope, before, after, users=_users(scope, outcomes), hidden=hidden, is_checked=request.update)
    warnings += change_warnings(resolver, changes, [each for each in others if outcomes[each].usage.problems])
    warnings += hold_warnings(resolver, before, after, moves, outcomes)
    if request.shows_values:
        changes, unread_texts = with_pin_values(changes, secrets)
        warnings += unread_texts
    not_moved, dropped = filter(moves, unread), reachable.keys() - after.entries.keys()
    warnings += override_warnings(request.overrides, fixes.target_flags, not_moved=not_moved, dropped=dropped)
    warnings += scrubbed_key_warnings(resolver, after, scrubbed - set(faults.values()))
    warnings += exposed_text_warnings(resolver, after)
    files = snapshots(session, target, after)
    warnings += (each.warning for each in files if each.warning)
    return NextLock(
        target=target,
        lock=after,
        differs=after != stored,
        changes=changes,
        warnings=warnings,
        matched=matched,
        snapshots=files,
        promoted_from=promoted.source if promoted else None,
        not_promoted=_not_promoted(promoted, current, after),
    )


def _promoted(
    session: Session, request: LockRequest, scope: Scope, current: Lock, secrets: SecretTracker, moves: Moves
) -> Promotion | None:
    if request.from_env is None:
        return None
    found = promotion(session, request, scope, current, secrets, moves)
    moves.promoted = found.entries
    raise_any(
        Problem(
            message=f"{address.name} cannot be promoted from {found.source} to {scope.target}: {reason}",
            fix=f"leave it out, or write the tested value to it in {scope.target.region} first; for a secret, use "
            "`update KEY` with no --from, which takes the latest version unless you give --to",
        )
        for address, reason in found.left.items()
        if moves.patterns.names_exactly(address)
    )
    return found


def _not_promoted(promoted: Promotion | None, before: Lock, after: Lock) -> dict[Address, str]:
    return {
        address: f"{reason}; it is new here, and takes the latest" if is_new else reason
        for address, reason in sorted(promoted.left.items() if promoted else ())
        if (is_new := address in after.entries and address not in before.entries)
        or address in after.entries
        or any(address.is_under(path) for path in after.keys.values() if path.is_path)
    }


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


def _reachable_by_overrides(
    session: Session, scope: Scope, current: Lock, outcomes: Outcomes, usage: Usage
) -> dict[Address, bool]:
    spare = {a: e for a, e in current.entries.items() if a not in (usage.entries if e.value is None else usage.valued)}
    if not (spare and scope.stack_keys):
        return {}
    from bridge.commands.lock.override_pins import overridable_entries

    skipped = {
        consumer.key: {each.address for each in outcome.result.skipped if each.address and each.floats}
        for consumer, outcome in outcomes.items()
        if consumer and outcome.result
    }
    return overridable_entries(scope, session.templates, session.secrecy, replace(current, entries=spare), skipped)


def _has_unbound(built: "BuiltStack | None") -> bool:
    return built is not None and any(name not in built.bound for name in built.declared)


def _only_with_overrides(session: Session, target: Target, after: Lock, outcomes: Outcomes) -> set[Address]:
    """The entries that this run's stacks use, and would not use, or not by value, without its --set."""
    stacks = {each: outcome for each, outcome in outcomes.items() if each and outcome.result}
    plain = run_in_rounds(
        session.frozen_resolver(target, after), {each: job_of(session, LockRequest(), each) for each in stacks}
    )
    return {
        address
        for each, outcome in stacks.items()
        if not _has_unbound(plain[each].result)
        for address in outcome.usage.entries.keys() - after.keys.values()
        if address not in (plain[each].usage.valued if address in outcome.usage.valued else plain[each].usage.entries)
    }


def _entries(usage: Usage, *, keep_values: Mapping[Address, Entry]) -> dict[Address, Entry]:
    """The used entries. One that only pins loses its value, unless `keep_values` has a value for it."""
    valued = usage.valued | {address for address, entry in keep_values.items() if entry.value is not None}
    return {a: entry if a in valued else replace(entry, value=None) for a, entry in usage.entries.items()}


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
