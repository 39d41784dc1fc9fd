"""Work out a target's next lock."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from bridge.commands.choice import Chosen, Consumer, consumers
from bridge.commands.consumers import read_consumer, warnings_of
from bridge.commands.lock.changes import LockChange, compare
from bridge.commands.lock.new_secrets import WithholdingResolver, still_locked, taken_out
from bridge.commands.lock.switched_sources import changed_by_switch
from bridge.commands.lock.update_patterns import UpdatePatterns
from bridge.commands.session import Session
from bridge.lock import Lock
from bridge.manifest import Target
from bridge.manifest.names import child_key
from bridge.manifest.scope import Scope
from bridge.model.address import Address, Entry, fold
from bridge.model.dynamic_references import find_references
from bridge.model.problems import BridgeError, Problem
from bridge.resolve import Outcome, Values, run_in_rounds
from bridge.resolve.resolver import Resolver, Unresolved
from bridge.resolve.secret_tracking import SecretTracker

if TYPE_CHECKING:
    from bridge.cloudformation.build import BuiltStack

Outcomes = Mapping[Consumer | None, Outcome["BuiltStack | None"]]  # None reads every key, for whoever may ask


@dataclass(frozen=True, kw_only=True, slots=True)
class LockRequest:
    chosen: Chosen = field(default_factory=Chosen)
    update: bool = False
    patterns: Sequence[str] = ()  # what `update` moves; none means all
    to_version: str | None = None
    overrides: Mapping[str, str] = field(default_factory=dict)
    prune: bool = False  # also drop what only a run with other overrides could use


@dataclass(frozen=True, kw_only=True, slots=True)
class NextLock:
    target: Target
    lock: Lock
    differs: bool  # from the stored lock
    changes: list[LockChange]
    warnings: list[Problem]
    matched: set[str]  # the patterns that named something here


def next_lock(session: Session, request: LockRequest, target: Target) -> NextLock:
    stored = session.lock(target)
    source = session.accounts.source(target, stored, for_lock=True)
    current = stored or Lock(account=source.account(), region=target.region)
    scope = Scope(session.manifest, target, lambda: current.account)
    patterns = UpdatePatterns(scope, request.patterns)

    def moves(address: Address) -> bool:
        return request.update and patterns(address)

    secrets = SecretTracker(scope, session.secrecy, current, source)
    known_without_aws = secrets.in_lock()
    # The stored lock, so that user data which today's scripts still give keeps its bytes. The resolver hides the rest.
    fixes = session.fixes(scope)
    resolver = WithholdingResolver(
        scope, session.secrecy, secrets, current, fixes, moves=moves, to_version=request.to_version
    )
    chosen: list[Consumer | None] = [*request.chosen.among(scope), *([None] if request.chosen.is_all else [])]
    jobs = {consumer: _job(session, request, consumer) for consumer in chosen}
    outcomes = run_in_rounds(resolver, jobs)
    if _used_a_secret(secrets, request, current, outcomes):
        outcomes = run_in_rounds(resolver, jobs)
    scrubbed = secrets.to_scrub()
    before = current.scrubbed(scrubbed.__contains__)
    is_whole = request.chosen.is_all and (request.prune or not request.overrides)
    is_whole &= not any(outcome.usage.problems for outcome in outcomes.values())
    reachable = _reachable_by_overrides(session, scope, current, outcomes) if is_whole and not request.prune else {}
    # A parameter that nothing feeds always comes from --set, so such a stack's entries need no mark.
    always_set = any(_has_unbound(outcome.result) for outcome in outcomes.values())
    kept = {each: with_value for each, with_value in reachable.items() if always_set or each in current.by_override}
    # A consumer that is not being read may need a value of which the others need only the version.
    valued = {address: before.entries[address] for address, with_value in kept.items() if with_value}
    entries, keys = _used(outcomes, keep_values=valued if is_whole else before.entries)
    switched = changed_by_switch(resolver, before, entries, keys)
    switched = {key: problem for key, problem in switched.items() if not moves(keys[key])}
    faults = {problem: address for each in outcomes.values() for problem, address in each.usage.problems.items()}
    faults |= {problem: keys.pop(key) for key, problem in switched.items()}
    # `update KEY` is not held up by a fault in some other value.
    if fatal := [each for each, address in faults.items() if not request.patterns or not address or moves(address)]:
        raise BridgeError(*fatal, *still_locked(resolver, secrets.in_lock() - known_without_aws))
    matched = {pattern for address in entries for pattern in patterns.matched_by(address)}
    _add_path_parameters(resolver, before, entries, keys)
    unread = {each: valued.get(each) or replace(before.entries[each], value=None) for each in kept.keys() - entries}
    entries |= unread
    if switched or not is_whole:
        entries, keys = {**before.entries, **entries}, _merged_keys(before.keys, keys)
    after = replace(before, entries=entries, keys=keys).scrubbed(secrets.is_secret)
    marked = _only_with_overrides(session, target, after, outcomes) if request.overrides else set()
    marked.update(() if request.prune else current.by_override)
    after = replace(after, by_override=frozenset(marked & after.entries.keys()))
    warnings = [*faults, *warnings_of(outcomes.values())]
    warnings += [problem for outcome in outcomes.values() if outcome.result for problem in outcome.result.problems]
    if others := [consumer for consumer in consumers(scope) if consumer not in chosen and after != before]:
        offline = session.frozen_resolver(target, after)
        outcomes = {**outcomes, **run_in_rounds(offline, {each: _job(session, request, each) for each in others})}
    hidden = scrubbed | set(filter(secrets.is_secret, (*before.entries, *entries)))
    changes = compare(scope, before, after, users=_users(scope, outcomes), hidden=hidden, is_checked=request.update)
    warnings += _left_with_gaps(changes, {each: outcomes[each] for each in others}, resolver)
    warnings += _made_again(changes, resolver.fixes.target_flags)
    warnings += _not_moved(sorted(filter(moves, unread)), resolver.fixes.target_flags)
    warnings += _passed_references(request.overrides)
    warnings += _dropped(sorted(reachable.keys() - after.entries.keys()), resolver.fixes.target_flags)
    warnings += taken_out(resolver, after, scrubbed - set(faults.values()))
    return NextLock(
        target=target, lock=after, differs=after != stored, changes=changes, warnings=warnings, matched=matched
    )


def _job(session: Session, request: LockRequest, consumer: Consumer | None) -> Callable[[Values], "BuiltStack | None"]:
    """A stack's problems would stop `generate-params` later, but a lock is still worth writing."""

    def job(values: Values) -> "BuiltStack | None":
        result = read_consumer(session, consumer, values, overrides=request.overrides)
        return None if isinstance(result, list) else result

    return job


def _used_a_secret(secrets: SecretTracker, request: LockRequest, current: Lock, outcomes: Outcomes) -> bool:
    """Ask AWS what has become secret, unless this is a `lock` that lacked nothing. True if a job got such a text."""
    usages = [outcome.usage for outcome in outcomes.values()]
    used = {address: each.entries[address] for each in usages for address in each.valued}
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


def _reachable_by_overrides(session: Session, scope: Scope, current: Lock, outcomes: Outcomes) -> dict[Address, bool]:
    usages = [outcome.usage for outcome in outcomes.values()]
    used = {address for each in usages for address in each.entries}
    valued = {address for each in usages for address in each.valued}
    spare = {
        address: entry
        for address, entry in current.entries.items()
        if address not in (used if entry.value is None else valued)
    }
    if not (spare and scope.stack_keys):
        return {}
    from bridge.commands.lock.override_pins import overridable_entries

    skipped = {
        consumer.key: {each.address for each in outcome.result.skipped if each.address and each.floats}
        for consumer, outcome in outcomes.items()
        if consumer and outcome.result
    }
    return overridable_entries(scope, session.templates, session.secrecy, replace(current, entries=spare), skipped)


def _passed_references(overrides: Mapping[str, str]) -> list[Problem]:
    """No template names such a reference, so a later run cannot tell its pin from one that is unused."""
    return [
        Problem(
            message=f"--set {name} passes a whole reference, and a `lock` or `update` without it may drop its pin",
            fix=f"give {name} that reference under the stack's `parameters`",
        )
        for name, text in overrides.items()
        if find_references(text)
    ]


def _has_unbound(built: "BuiltStack | None") -> bool:
    return built is not None and any(name not in built.bound for name in built.declared)


def _only_with_overrides(session: Session, target: Target, after: Lock, outcomes: Outcomes) -> set[Address]:
    """The entries that this run's stacks use, and would not use, or not by value, without its --set."""
    stacks = {each: outcome for each, outcome in outcomes.items() if each and outcome.result}
    plain = run_in_rounds(
        session.frozen_resolver(target, after), {each: _job(session, LockRequest(), each) for each in stacks}
    )
    return {
        address
        for each, outcome in stacks.items()
        if not _has_unbound(plain[each].result)
        for address in outcome.usage.entries.keys() - after.keys.values()
        if address not in (plain[each].usage.valued if address in outcome.usage.valued else plain[each].usage.entries)
    }


def _dropped(addresses: Sequence[Address], flags: str) -> list[Problem]:
    """A lock that an earlier release wrote has no marks, so one of these may have come from --set."""
    return [
        Problem(
            message=f"{address} is dropped, as no run without --set uses it",
            fix=f"if you deploy with --set, restore the lock and run `parambridge lock {flags}` with that --set",
        )
        for address in addresses
    ]


def _not_moved(addresses: Sequence[Address], flags: str) -> list[Problem]:
    return [
        Problem(
            message=f"{address} stays as it is locked: only a run with --set can use it",
            fix=f"pass that --set to move it, or run `parambridge lock {flags} --prune` to drop it",
        )
        for address in addresses
    ]


def _used(
    outcomes: Outcomes, *, keep_values: Mapping[Address, Entry]
) -> tuple[dict[Address, Entry], dict[str, Address]]:
    usages = [outcome.usage for outcome in outcomes.values()]
    pins = {address: entry for each in usages for address, entry in each.entries.items()}
    valued = {address: each.entries[address] for each in usages for address in each.valued}
    for address, entry in pins.items():
        if address not in keep_values or keep_values[address].value is None:
            pins[address] = replace(entry, value=None)
    return pins | valued, {key: address for each in usages for key, address in each.keys.items()}


def _add_path_parameters(
    resolver: Resolver, before: Lock, entries: dict[Address, Entry], keys: dict[str, Address]
) -> None:
    """A path is locked whole, even for one consumer: its listing is everyone's."""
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


def _made_again(changes: Sequence[LockChange], flags: str) -> list[Problem]:
    return [
        Problem(
            message=f"{change.address.name} was deleted and created again, and is at version {change.new.version} as "
            "before, so a stack that pins it will see no change",
            fix=f"write it once more, and run `parambridge update {change.address.name} {flags}`",
        )
        for change in changes
        if change.action == "moved"
        and change.address.is_parameter
        and change.old
        and change.new
        and change.old.version == change.new.version
    ]


def _users(scope: Scope, outcomes: Outcomes) -> dict[Address, list[Consumer]]:
    users: dict[Address, list[Consumer]] = {}
    for consumer in consumers(scope):
        if outcome := outcomes.get(consumer):
            for address in {*outcome.usage.entries, *filter(None, outcome.usage.problems.values())}:
                users.setdefault(address, []).append(consumer)
    return users


def _left_with_gaps(changes: Sequence[LockChange], others: Outcomes, resolver: Resolver) -> list[Problem]:
    target = resolver.scope.target
    affected = {consumer for change in changes if change.old for consumer in change.affected}
    return [
        Problem(
            message=f"{consumer} uses a value that moved, and the lock of {target} lacks something that it needs",
            fix=f"run `parambridge lock {_flags_for(consumer, resolver)}`",
        )
        for consumer, outcome in others.items()
        if consumer and consumer in affected and outcome.usage.problems
    ]


def _flags_for(consumer: Consumer, resolver: Resolver) -> str:
    if consumer.kind == "stack":
        return resolver.fixes.stack_flags(consumer.key)
    return resolver.fixes.target_flags  # --root would refuse a --set
