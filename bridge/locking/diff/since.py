"""What changed in a lock since a git revision."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bridge.estate.deployment import broken_code_warning, unread_warning
from bridge.estate.estate import Codebase, Estate
from bridge.lock import Lock
from bridge.locking.changes import Action, LockChange, compare
from bridge.locking.shown_values import with_values
from bridge.locking.sides import hidden_entries, side_of
from bridge.manifest import Target
from bridge.model.address import Address, fold
from bridge.model.consumer import Consumer
from bridge.model.problems import Problem
from bridge.run.session import Session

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


def lock_since(
    session: Session,
    codebase: Codebase,
    target: Target,
    old: Lock | None,
    new: Lock,
    others: Sequence[Lock],
    *,
    shows_values: bool,
) -> LockSince:
    before = old or Lock(account=new.account, region=new.region)
    earlier, today = (Estate(codebase, target, lock) for lock in (before, new))
    side = side_of(session, target, new)
    hidden = hidden_entries(session, [side, side_of(session, target, before)], others)
    users = {address: earlier.readers_of(address) for address in before.entries.keys() - new.entries.keys()}
    users |= {address: today.readers_of(address) for address in new.entries}
    plain = new.entries.keys() - hidden
    # A scrubbed script has no digest either, so its change would not be seen.
    changes = compare(today.scope, before, new, users=users, hidden=hidden, is_checked=False, plain=plain)
    before, after = before.scrubbed(hidden.__contains__), new.scrubbed(hidden.__contains__)
    changes += _key_changes(before, after, changes, users, hidden)
    changes.sort(key=lambda change: (not change.keys, change.keys, change.address))
    # No lock tells whether a source that has left it is now secret.
    changes = [
        replace(change, old=replace(change.old, value=None))
        if change.old and change.address not in new.entries
        else change
        for change in changes
    ]
    warnings = list(_unread_code(today)) if changes else []
    if shows_values:
        changes, unread = with_values(session, side, changes)
        warnings += unread
    return LockSince(
        target=target, lock=after, old_account=old.account if old else None, changes=changes, warnings=warnings
    )


def _unread_code(estate: Estate) -> Iterator[Problem]:
    for root in (deployment for deployment in estate.deployments if deployment.consumer.kind == "root"):
        affected_by_all = f"every value is taken to affect {root.consumer}"
        if root.problems:
            yield broken_code_warning(root, affected_by_all)
        for part in root.unread:
            yield unread_warning(part, affected_by_all if part.may_read_keys else f"more may affect {root.consumer}")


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
