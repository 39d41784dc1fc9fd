"""`update --from`: what each entry moves to, so that it holds what another environment's lock does."""

import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from bridge.estate.consumers import consumers
from bridge.lock import Lock
from bridge.locking.counterparts import counterparts
from bridge.locking.matching_versions import OtherLock, VersionMatcher
from bridge.locking.moves import Moves, has_other_value
from bridge.locking.published import PublishedResolver
from bridge.locking.reading import Outcomes, fetch_or_stop, read_consumers, where_read
from bridge.locking.request import LockRequest
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.model.address import Address, Entry
from bridge.model.problems import Position, Problem, error, raise_any, shown
from bridge.resolve.resolver import Resolver
from bridge.run.session import Session
from bridge.sources.protocol import ReadFailure


@dataclass(frozen=True, kw_only=True, slots=True)
class Promotion:
    """What `--from` could take from another environment's lock, and what it could not."""

    source: Target
    entries: Mapping[Address, Entry]
    left: Mapping[Address, str]  # with the reason
    named_by_values: Collection[Address]  # read only once a promoted value has changed a name


def promotion(session: Session, request: LockRequest, ours: PublishedResolver, moves: Moves) -> Promotion:
    """`ours` knows the next lock's publishers. It and `moves` are told what is promoted."""
    assert request.from_env
    scope, lock, source = ours.scope, ours.lock, ours.source
    other = _other_lock(session, request.from_env, scope.target)
    frozen = session.frozen_resolver(other.target, other.lock)
    stacks = [consumer for consumer in consumers(frozen.scope) if consumer.kind == "stack"]
    theirs = read_consumers(session, frozen, (*stacks, None), request.overrides)
    matcher = VersionMatcher(ours, other, moves)
    chosen = request.chosen.jobs(scope)

    def is_open(address: Address) -> bool:
        """What the lock lacks would take the latest, so it is promoted whether or not a KEY names it."""
        return moves.is_asked_for(address) or address not in lock.entries

    # Unlike `ours`, it does not refuse a locked value that has become secret, so that value can be promoted too.
    resolver = PublishedResolver(session, request, scope, source, lock, moves)
    resolver.set_published(ours.published)
    seen: set[Address] = set()
    named_by_values: set[Address] = set()
    # A promoted value can be part of another's name, so this goes on until no new name turns up.
    while True:
        resolver.set_promoted(matcher.entries)
        found = counterparts(read_consumers(session, resolver, chosen, request.overrides), theirs, other.lock)
        new = {address: others for address, others in found.items() if address not in seen and not address.is_user_data}
        if not new:
            break
        named_by_values.update(new if seen else ())
        seen |= new.keys()
        matcher.match({address: others for address, others in new.items() if is_open(address)})
    raise_any(
        Problem(
            message=f"{address.name} cannot be promoted to {scope.target}, where {publisher} sets it",
            fix=f"leave it out; to end a hold on it, {ours.fixes.update(shlex.quote(address.name))}",
        )
        for address, publisher in sorted(matcher.published.items())
        if address in seen and moves.patterns.names_exactly(address)
    )
    raise_any(
        Problem(
            message=f"{address.name} cannot be promoted from {other.target} to {scope.target}: {reason}",
            fix=f"leave it out, or write the tested value to it in {scope.target.region} first; for a secret, use "
            "`update KEY` with no --from, which takes the latest version unless you give --to",
        )
        for address, reason in matcher.left.items()
        if moves.patterns.names_exactly(address)
    )
    if not frozen.scope.environment.spec.locked:
        moving = (
            address
            for address, entry in matcher.entries.items()
            if has_other_value(address, lock.entries.get(address), entry)
        )
        _check_live_lock(frozen, other, {matcher.pairs[address] for address in moving if not address.is_path})
    ours.set_promoted(matcher.entries)
    moves.promoted_backwards = matcher.backwards
    return Promotion(source=other.target, entries=matcher.entries, left=matcher.left, named_by_values=named_by_values)


def check_new_entries(found: Promotion, resolver: Resolver, outcomes: Outcomes, new: Mapping[Address, Entry]) -> None:
    """An entry that the lock lacks, and that cannot be promoted, would take a version that nobody tested."""
    scope, problems = resolver.scope, []
    for address in sorted(new.keys() & found.left.keys() - found.entries.keys()):
        if resolver.publisher(address) or not _has_a_choice(address, new[address]):
            continue
        way_on = f"run `{resolver.fixes.lock_command}`, which takes the latest version of each new entry"
        if address in found.named_by_values:
            way_on = "move the value that names it with `update KEY --to VERSION`, which takes its latest version"
        problems.append(
            Problem(
                at=where_read(scope, outcomes, address),
                message=f"{address.name} is new in {scope.target}, and cannot be promoted from {found.source}: "
                f"{found.left[address]}",
                fix=f"write the tested value to it, if it is a plain parameter; or first {way_on}",
            )
        )
    raise_any(problems)


def not_promoted(found: Promotion, after: Lock) -> dict[Address, str]:
    """The reason for each entry that stays, and for each parameter that does not join its path."""
    paths = [address for address in after.keys.values() if address.is_path]
    return {
        address: reason
        for address, reason in sorted(found.left.items())
        if address in after.entries or any(map(address.is_under, paths))
    }


def _has_a_choice(address: Address, entry: Entry) -> bool:
    """False where a deploy reads the same, whatever the lock says."""
    return not (address.get("version") or entry.is_absent or entry.is_unpinned_secret)


def _check_live_lock(theirs: Resolver, other: OtherLock, addresses: Collection[Address]) -> None:
    """A live environment runs what AWS has, so its lock stands for what was tested only while the two agree."""
    now = fetch_or_stop(other.source, addresses)
    environment = theirs.scope.environment
    raise_any(
        Problem(
            at=environment.at,
            message=f"{other.target.env} is not locked, and its runs no longer read the {address.name} in its lock",
            fix=f"run `parambridge update {theirs.fixes.target_flags}`, or give {environment.name} `locked: true`",
        )
        for address in sorted(addresses)
        if isinstance(answer := now[address], ReadFailure)
        or has_other_value(address, other.lock.entries[address], answer)
    )


def _other_lock(session: Session, env: str, target: Target) -> OtherLock:
    """That of the same region, or else the environment's only one."""
    manifest = session.manifest
    offered = manifest.targets([env])
    if env == target.env:
        raise error(f"--from and --env both name {env}", fix="name the environment whose lock was tested")
    fitting = [other for other in offered if other.region == target.region] or offered
    if len(fitting) > 1:
        message = f"{env} is not in {target.region}, and has several locks to choose from"
        fix = f"leave {target.region} out with --region, and update it by itself"
        raise error(message, at=manifest.environments[env].at_field("regions"), fix=fix)
    (other,) = fitting
    if (lock := session.lock(other)) is None:
        message = f"{other} has no lock to promote: {shown(manifest.lock_path(other))} does not exist"
        fix = f"run `{session.fixes(Scope(manifest, other)).lock_command}`, and test it there first"
        raise error(message, at=Position(manifest.path), fix=fix)
    lock = lock.scrubbed(session.secrecy.covers)
    return OtherLock(target=other, lock=lock, source=session.accounts.source(other, lock))
