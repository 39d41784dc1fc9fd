"""Lock or update several targets, all or none."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

from bridge.lock import render_lock
from bridge.locking.next_lock import NextLock, next_lock
from bridge.locking.request import LockRequest
from bridge.manifest import Manifest, Target
from bridge.manifest.key_names import is_glob, matches
from bridge.model.problems import Position, Problem, error, raise_any, suggest
from bridge.output.writer import Writer, writing
from bridge.run.building import check_overrides_ahead
from bridge.run.session import Session
from bridge.run.shared_stacks import refuse_shared_stacks
from bridge.run.targets import as_it_is, in_workers


def run(session: Session, targets: Sequence[Target], request: LockRequest, *, write: bool) -> list[NextLock]:
    manifest = session.manifest
    if request.from_env:
        targets = _promoted_to(manifest, targets, request)
    targets = request.chosen.narrow(manifest, targets)
    refuse_shared_stacks(session, targets, request.chosen, calls_aws=True)
    check_overrides_ahead(session, targets, request.chosen, request.overrides)
    if request.to_version and (len(request.patterns) != 1 or is_glob(request.patterns[0]) or len(targets) != 1):
        fix = "name one KEY, one --env and one --region: version numbers differ from region to region"
        raise error("--to moves one value in one target", fix=fix)
    if request.to_version:
        _refuse_live(manifest, targets, "--to")
    # Locks are read with the folder held, so that two runs at once do not undo each other.
    with writing(manifest.lock_path(targets[0]).parent, durable=True) if write else nullcontext() as writer:
        then = partial(_staged, writer, manifest) if writer else as_it_is
        results = in_workers(session, targets, partial(next_lock, request), then=then, calls_aws=True)
        matched = {pattern for each in results for pattern in each.matched}
        raise_any(_unmatched(manifest, results, pattern) for pattern in request.patterns if pattern not in matched)
    return results


def _promoted_to(manifest: Manifest, targets: Sequence[Target], request: LockRequest) -> Sequence[Target]:
    """--all leaves out a live target, unless it has a lock for its runs with --frozen."""
    others = [each for each in targets if each.env != request.from_env]
    with_locks = [
        each for each in others if manifest.environments[each.env].spec.locked or manifest.lock_path(each).exists()
    ]
    if request.is_for_all and with_locks:
        return with_locks
    _refuse_live(manifest, others, "--from")
    return others or targets


def _refuse_live(manifest: Manifest, targets: Sequence[Target], flag: str) -> None:
    raise_any(
        Problem(
            at=environment.at,
            message=f"{flag} would have no effect: {env} is not locked, so its runs read the latest from AWS",
            fix=f"give {environment.name} `locked: true`, or write the value that you want to AWS",
        )
        for env in dict.fromkeys(each.env for each in targets)
        if not (environment := manifest.environments[env]).spec.locked
    )


def _staged(writer: Writer, manifest: Manifest, result: NextLock) -> NextLock:
    if result.differs:
        writer.write(manifest.lock_path(result.target), render_lock(result.lock))
    for snapshot in result.snapshots:
        if snapshot.differs:
            writer.write(snapshot.path, snapshot.content)
    return result


def _unmatched(manifest: Manifest, results: Sequence[NextLock], pattern: str) -> Problem:
    declared = [entry for each in results for entry in manifest.keys[each.target.env].values()]
    for entry in declared:
        if matches(entry.name, pattern):
            if not entry.spec.has_address:
                return Problem(
                    at=entry.at,
                    message=f"{entry.name} is a `value:`, which is not locked",
                    fix="edit its value in the manifest",
                )
            message = f"the chosen stacks and roots do not use {entry.name}"
            return Problem(at=entry.at, message=message, fix="leave out --stack and --root")
    if any(pattern in (one.name, str(one)) for each in results for one in each.lock.entries):
        message = f"{pattern} is locked, but this run does not use it"
        return Problem(message=message, fix="pass the --set that names it, or leave out --stack and --root")
    names = {entry.name for entry in declared}
    names.update(name for each in results for name in (*each.lock.keys, *(one.name for one in each.lock.entries)))
    return Problem(
        at=Position(manifest.path), message=f"no key or source matches {pattern}", fix=suggest(pattern, names)
    )
