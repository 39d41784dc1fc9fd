"""What changed in a lock since a git revision."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bridge.estate.consumers import Consumer
from bridge.estate.root_queries import RootQueries, root_queries, root_usage
from bridge.lock import Lock
from bridge.locking.changes import Action, LockChange, compare
from bridge.locking.diff.hiding import hidden_entries
from bridge.locking.diff.locks import every_lock, required_lock, side_of
from bridge.locking.revisions import lock_at
from bridge.manifest import Target
from bridge.model.address import Address, fold
from bridge.model.problems import Problem, error
from bridge.run.session import Session
from bridge.run.targets import for_each_target
from bridge.terraform.roots.variables import TerraformCode

_Users = Mapping[Address, Sequence[Consumer]]


@dataclass(frozen=True, kw_only=True, slots=True)
class LockSince:
    target: Target
    lock: Lock  # today's, without what is secret
    old_account: str | None  # None where there was no lock then
    changes: list[LockChange]
    warnings: list[Problem]

    @property
    def differs(self) -> bool:
        return bool(self.changes) or self.old_account != self.lock.account


def changes_since(session: Session, targets: Sequence[Target], revision: str, *, is_all: bool) -> list[LockSince]:
    """With `is_all`, a live environment that has no lock, and had none, is passed over."""
    manifest, others = session.manifest, every_lock(session)

    def one(target: Target) -> LockSince | None:
        old = lock_at(manifest, target, revision)
        is_live = not (manifest.environments[target.env].spec.locked or old or manifest.lock_path(target).exists())
        return None if is_all and is_live else _since(session, target, old, required_lock(session, target), others)

    if not (found := [each for each in for_each_target(session, targets, one) if each]):
        raise error("no environment has a lock to compare", fix="make one with `parambridge lock`")
    return found


def _since(session: Session, target: Target, old: Lock | None, new: Lock, others: Sequence[Lock]) -> LockSince:
    before = old or Lock(account=new.account, region=new.region)
    resolver, code = session.frozen_resolver(target, new), TerraformCode(session.manifest)
    scope = resolver.scope
    queries = {key: root_queries(resolver, key, code) for key in scope.root_keys}
    sides = [side_of(session, target, new), side_of(session, target, before)]
    hidden = hidden_entries(session, sides, others)
    users: dict[Address, list[Consumer]] = {}
    for _, lock, outcomes in sides if before.entries.keys() - new.entries.keys() else sides[:1]:
        usages = {each: outcome.usage for each, outcome in outcomes.items()}
        resolver = session.frozen_resolver(target, lock)
        usages |= {Consumer("root", key): root_usage(session, resolver, key, each) for key, each in queries.items()}
        for consumer, usage in usages.items():
            for address in usage.entries:
                if consumer and (lock is new or address not in new.entries):
                    users.setdefault(address, []).append(consumer)
    plain = new.entries.keys() - hidden
    # A scrubbed script has no digest either, so its change would not be seen.
    changes = compare(scope, before, new, users=users, hidden=hidden, is_checked=False, plain=plain)
    before, after = before.scrubbed(hidden.__contains__), new.scrubbed(hidden.__contains__)
    changes += _key_changes(before, after, changes, users, hidden)
    changes.sort(key=lambda each: (not each.keys, each.keys, each.address))
    # No lock tells whether a source that has left it is now secret.
    changes = [
        replace(each, old=replace(each.old, value=None)) if each.old and each.address not in new.entries else each
        for each in changes
    ]
    warnings = list(_unread_code(queries)) if changes else []
    return LockSince(
        target=target, lock=after, old_account=old.account if old else None, changes=changes, warnings=warnings
    )


def _unread_code(queries: Mapping[str, RootQueries]) -> Iterator[Problem]:
    for key, each in queries.items():
        for part in each.unknown:
            yield replace(part, message=f"{part.message} is not read, so every value is taken to affect root {key}")
        for part in each.unread:
            yield replace(part, message=f"{part.message} is not read, so more may affect root {key}")


def _key_changes(
    before: Lock, after: Lock, listed: Sequence[LockChange], users: _Users, hidden: set[Address]
) -> Iterator[LockChange]:
    """The keys that came or went while their entry stayed."""
    named = {fold(key) for change in listed for key in change.keys}
    sides: tuple[tuple[Action, Lock, Lock], ...] = (("added", after, before), ("removed", before, after))
    for action, lock, other in sides:
        known = named | set(map(fold, other.keys))
        for key, address in lock.keys.items():
            if fold(key) not in known and (entry := lock.entries.get(address)):
                yield LockChange(
                    action=action,
                    address=address,
                    keys=(key,),
                    old=entry if lock is before else None,
                    new=entry if lock is after else None,
                    is_secret=address in hidden,
                    diff=(),
                    affected=tuple(users.get(address, ())),
                    is_held=address in after.held,
                )
