"""`--values`: add the texts of pins, and the author of each version, to the changes of a lock."""

from collections.abc import Sequence
from dataclasses import replace

from bridge.locking.changes import LockChange, diff_of
from bridge.locking.sides import Side
from bridge.locking.versions import Versions
from bridge.model.problems import Problem
from bridge.run.session import Session


def with_values(session: Session, side: Side, changes: Sequence[LockChange]) -> tuple[list[LockChange], list[Problem]]:
    """`side` has the lock that the changes lead to. The problems are warnings."""
    versions = Versions(session, side)
    entries = {
        (address, entry)
        for change in changes
        for address, entry in ((change.old_address or change.address, change.old), (change.address, change.new))
        if entry
    }
    described = versions.described(entries)
    hidden = versions.hidden({address for address, _ in entries})

    def shown(change: LockChange) -> LockChange:
        old = change.old and described[change.old_address or change.address, change.old]
        new = change.new and described[change.address, change.new]
        if change.is_secret or change.address in hidden or change.old_address in hidden:
            old, new = (entry and replace(entry, value=None) for entry in (old, new))
            return replace(change, old=old, new=new, diff=(), is_secret=True)
        return replace(change, old=old, new=new, diff=change.diff or diff_of(old, new, is_encoded=False))

    return list(map(shown, changes)), versions.warnings
