"""Work out a target's next lock."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from bridge.address import Address, Entry, fold
from bridge.errors import Problem, raise_any
from bridge.lock import Lock
from bridge.manifest import Target
from bridge.manifest.names import child_key
from bridge.manifest.scope import Scope
from bridge.resolver import Pending, Resolver
from bridge.values import Outcome, Values, settle
from bridge.values.selection import all_values
from bridge.workflows.consumers import Chosen, Consumer, build, consumers, root_values, warnings_of
from bridge.workflows.locking.changes import Change, compare
from bridge.workflows.locking.moves import Moves
from bridge.workflows.locking.switches import changed_by_switch
from bridge.workflows.session import Session

Outcomes = Mapping[Consumer | None, Outcome[Sequence[Problem]]]  # None reads every key, for whoever may ask


@dataclass(frozen=True, kw_only=True, slots=True)
class Request:
    chosen: Chosen = field(default_factory=Chosen)
    update: bool = False
    patterns: Sequence[str] = ()  # what `update` moves; none means all
    to_version: str | None = None
    overrides: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, slots=True)
class Relocked:
    target: Target
    lock: Lock
    differs: bool  # from the stored lock
    changes: list[Change]
    warnings: list[Problem]
    matched: set[str]  # the patterns that named something here


def relock(session: Session, request: Request, target: Target) -> Relocked:
    stored = session.lock(target)
    source = session.source(target, stored, for_lock=True)
    before = stored.scrubbed(session.secrecy.covers) if stored else Lock(account=source.account(), region=target.region)
    scope = Scope(session.manifest, target, lambda: before.account)
    matcher = Moves(scope, request.patterns)

    def moves(address: Address) -> bool:
        return request.update and matcher(address)

    # The stored lock, so that user data which today's scripts still give keeps its bytes. The resolver hides the rest.
    resolver = Resolver(
        scope,
        session.secrecy,
        source=source,
        lock=stored or before,
        moves=moves,
        to_version=request.to_version,
        exporter=session.exporter,
    )
    chosen: list[Consumer | None] = [*request.chosen.among(scope), *([None] if request.chosen.is_all else [])]
    outcomes = settle(resolver, {consumer: _job(session, request, consumer) for consumer in chosen})
    is_whole = request.chosen.is_all and not request.overrides
    is_whole &= not any(outcome.notes.problems for outcome in outcomes.values())
    # A consumer that is not being read may need a value of which the others need only the version.
    entries, keys = _used(outcomes, keep_values={} if is_whole else before.entries)
    switched = changed_by_switch(resolver, before, entries, keys)
    switched = {key: problem for key, problem in switched.items() if not moves(keys[key])}
    faults = {problem: address for each in outcomes.values() for problem, address in each.notes.problems.items()}
    faults |= {problem: keys.pop(key) for key, problem in switched.items()}
    # `update KEY` is not held up by a fault in some other value.
    raise_any(problem for problem, address in faults.items() if not request.patterns or not address or moves(address))
    matched = {pattern for address in entries for pattern in matcher.matched_by(address)}
    _add_path_parameters(resolver, before, entries, keys)
    if switched or not is_whole:
        entries, keys = {**before.entries, **entries}, _merged_keys(before.keys, keys)
    after = replace(before, entries=entries, keys=keys)
    warnings = [*faults, *warnings_of(outcomes.values())]
    warnings += [problem for outcome in outcomes.values() for problem in outcome.result or ()]
    if others := [consumer for consumer in consumers(scope) if consumer not in chosen and after != before]:
        offline = session.frozen_reader(target, after)
        outcomes = {**outcomes, **settle(offline, {each: _job(session, request, each) for each in others})}
    sensitive = {address for address in (*before.entries, *entries) if session.secrecy.covers(address)}
    changes = compare(scope, before, after, users=_users(scope, outcomes), sensitive=sensitive)
    warnings += _left_with_gaps(changes, {each: outcomes[each] for each in others}, target)
    warnings += _made_again(changes, resolver.target_flags)
    return Relocked(
        target=target, lock=after, differs=after != stored, changes=changes, warnings=warnings, matched=matched
    )


def _job(session: Session, request: Request, consumer: Consumer | None) -> Callable[[Values], Sequence[Problem]]:
    """A job gives what would stop `generate-params` later: a lock is still worth writing."""

    def stack(key: str, values: Values) -> Sequence[Problem]:
        return build(session, key, values, overrides=request.overrides).problems

    def keys(values: Values) -> Sequence[Problem]:
        _ = root_values(consumer.key, values) if consumer else all_values(values, with_outputs=True)
        return ()

    return partial(stack, consumer.key) if consumer and consumer.kind == "stack" else keys


def _used(
    outcomes: Outcomes, *, keep_values: Mapping[Address, Entry]
) -> tuple[dict[Address, Entry], dict[str, Address]]:
    notes = [outcome.notes for outcome in outcomes.values()]
    pins = {address: entry for each in notes for address, entry in each.entries.items()}
    valued = {address: each.entries[address] for each in notes for address in each.valued}
    for address, entry in pins.items():
        if address not in keep_values or keep_values[address].value is None:
            pins[address] = replace(entry, value=None)
    return pins | valued, {key: address for each in notes for key, address in each.keys.items()}


def _add_path_parameters(
    resolver: Resolver, before: Lock, entries: dict[Address, Entry], keys: dict[str, Address]
) -> None:
    """A path is locked whole, even for one consumer: its listing is everyone's."""
    for path_key, path in [(key, address) for key, address in keys.items() if address.kind == "ssm_path"]:
        for name in entries[path].value or ():
            key, address = child_key(path_key, path.name, name), path.child(name)
            if key in keys or key in before.keys:
                continue
            try:
                answer = before.entries.get(address) or resolver.answer(address, with_value=True)
            except Pending:
                continue
            if isinstance(answer, Entry):
                entries.setdefault(address, answer)
                keys[key] = address


def _merged_keys(before: Mapping[str, Address], used: Mapping[str, Address]) -> dict[str, Address]:
    respelled = set(map(fold, used))
    return {**{key: address for key, address in before.items() if fold(key) not in respelled}, **used}


def _made_again(changes: Sequence[Change], flags: str) -> list[Problem]:
    return [
        Problem(
            message=f"{change.address.name} was deleted and created again, and is at version {change.new.version} as "
            "before, so a stack that pins it will see no change",
            fix=f"write it once more, and run `parambridge update {change.address.name} {flags}`",
        )
        for change in changes
        if (change.action, change.address.kind) == ("moved", "ssm")
        and change.old
        and change.new
        and change.old.version == change.new.version
    ]


def _users(scope: Scope, outcomes: Outcomes) -> dict[Address, list[Consumer]]:
    users: dict[Address, list[Consumer]] = {}
    for consumer in consumers(scope):
        if outcome := outcomes.get(consumer):
            for address in {*outcome.notes.entries, *filter(None, outcome.notes.problems.values())}:
                users.setdefault(address, []).append(consumer)
    return users


def _left_with_gaps(changes: Sequence[Change], others: Outcomes, target: Target) -> list[Problem]:
    affected = {consumer for change in changes if change.old for consumer in change.affected}
    return [
        Problem(
            message=f"{consumer} uses a value that moved, and the lock of {target} lacks something that it needs",
            fix=f"run `parambridge lock --env {target.env} --{consumer.kind} {consumer.key}`",
        )
        for consumer, outcome in others.items()
        if consumer and consumer in affected and outcome.notes.problems
    ]
