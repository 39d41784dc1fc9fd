"""Lock or update several targets, all or none."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

from bridge.lock import render_lock
from bridge.locking.next_lock import LockRun, NextLock
from bridge.locking.request import LockRequest, check_to_version, targets_to_lock, unmatched_pattern
from bridge.manifest import Target
from bridge.model.problems import raise_any
from bridge.output.writer import Writer, writing
from bridge.run.building import check_overrides_ahead
from bridge.run.session import Session
from bridge.run.shared_stacks import refuse_shared_stacks
from bridge.run.targets import for_each_target
from bridge.run.workers import worker_processes


def run(session: Session, targets: Sequence[Target], request: LockRequest, *, write: bool) -> list[NextLock]:
    manifest = session.manifest
    targets = targets_to_lock(manifest, targets, request)
    refuse_shared_stacks(session, targets, request.chosen, calls_aws=True)
    check_overrides_ahead(session, targets, request.chosen, request.overrides)
    check_to_version(manifest, targets, request)
    # Locks are read with the folder held, so that two runs at once do not undo each other.
    folder = manifest.lock_path(targets[0]).parent
    with writing(folder, durable=True) if write else nullcontext() as writer, worker_processes(session, targets):
        results = for_each_target(session, targets, partial(_staged_lock, session, request, writer), calls_aws=True)
        matched = {pattern for result in results for pattern in result.matched}
        locks = {result.target: result.lock for result in results}
        raise_any(unmatched_pattern(manifest, locks, pattern) for pattern in request.patterns if pattern not in matched)
    return results


def _staged_lock(session: Session, request: LockRequest, writer: Writer | None, target: Target) -> NextLock:
    result = LockRun(request, session, target).result()
    if writer is None:
        return result
    if result.differs:
        writer.write(session.manifest.lock_path(target), render_lock(result.lock))
    for snapshot in result.snapshots:
        if snapshot.differs:
            writer.write(snapshot.path, snapshot.content)
    return result
