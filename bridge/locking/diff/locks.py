"""The locks that `diff` reads, and what their consumers make of them."""

from contextlib import suppress

from bridge.estate.consumers import Consumer, consumers
from bridge.lock import Lock
from bridge.locking.diff.hiding import Side
from bridge.locking.request import LockRequest, job_of
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.model.problems import BridgeError, error, shown
from bridge.resolve import run_in_rounds
from bridge.run.session import Session


def required_lock(session: Session, target: Target) -> Lock:
    if (lock := session.lock(target)) is None:
        message = f"{target} has no lock to compare: {shown(session.manifest.lock_path(target))} does not exist"
        raise error(message, fix=f"run `{session.fixes(Scope(session.manifest, target, str)).lock_command}`")
    return lock


def every_lock(session: Session) -> list[Lock]:
    """Any of them may know that a source has become secret."""
    manifest, locks = session.manifest, []
    for target in manifest.targets_of([*manifest.names.exact, *manifest.locked_previews()]):
        with suppress(BridgeError):  # a run for that target reports it
            locks.append(session.lock(target))
    return [lock for lock in locks if lock]


def side_of(session: Session, target: Target, lock: Lock) -> Side:
    resolver = session.frozen_resolver(target, lock)
    everyone: list[Consumer | None] = [*consumers(resolver.scope)]
    jobs = {each: job_of(session, LockRequest(), each) for each in everyone}
    return Side(resolver.scope, lock, run_in_rounds(resolver, jobs))
