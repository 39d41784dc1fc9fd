"""Run one job for each target, and report all their problems together."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from bridge.aws.parallel import in_parallel
from bridge.manifest import Target
from bridge.model.problems import BridgeError, FailedTarget, Problem, raise_any
from bridge.run.session import Session
from bridge.run.workers.count import worker_count

R = TypeVar("R")
T = TypeVar("T")
_TARGETS_AT_ONCE = 14  # where they wait for AWS; with fewer, a region's quota lies idle while they compute


def for_each_target(
    session: Session, targets: Sequence[Target], work: Callable[[Target], R], *, calls_aws: bool = False
) -> list[R]:
    """The results in the targets' order. Threads are used only where some target waits for AWS."""
    _prepare(session, targets)
    return _results(session, targets, work, _TARGETS_AT_ONCE if _waits(session, targets, calls_aws) else 1)


def in_workers(
    session: Session,
    targets: Sequence[Target],
    work: Callable[[Session, Target], R],
    *,
    then: Callable[[R], T],
    calls_aws: bool = False,
) -> list[T]:
    """The same, in several processes where that pays. `then` takes each result in this one, as soon as it is there."""
    if (count := worker_count(session, targets)) < 2:
        return for_each_target(session, targets, lambda target: then(work(session, target)), calls_aws=calls_aws)
    from bridge.run.workers.pool import running_workers

    _prepare(session, targets)
    each = -(-_TARGETS_AT_ONCE // count) if _waits(session, targets, calls_aws) else 1
    with running_workers(session, count, targets_each=each) as pool:
        # The threads to spare run `then` while the workers go on.
        return _results(session, targets, lambda target: then(pool.run(work, target)), count * (each + 1))


def as_it_is(result: R) -> R:
    return result


def _prepare(session: Session, targets: Sequence[Target]) -> None:
    # The rate limit is per account, so with several targets each one's account has to be known.
    session.accounts.always_identify = len(targets) > 1
    session.on_progress(0, len(targets))


def _waits(session: Session, targets: Sequence[Target], calls_aws: bool) -> bool:
    return calls_aws or not all(map(session.is_frozen, targets))


def _results(session: Session, targets: Sequence[Target], work: Callable[[Target], R], threads: int) -> list[R]:
    done, counting = 0, threading.Lock()

    def attempt(target: Target) -> R | BridgeError:
        nonlocal done
        try:
            return work(target)
        except BridgeError as cause:
            return cause
        finally:
            with counting:
                done += 1
                session.on_progress(done, len(targets))

    results = in_parallel(attempt, targets, workers=threads)
    stopped: dict[Problem, list[Target]] = {}
    for target, result in zip(targets, results, strict=True):
        for problem in result.problems if isinstance(result, BridgeError) else ():
            stopped.setdefault(problem, []).append(target)
    raise_any(_with_targets(session, problem, its) for problem, its in stopped.items())
    return [each for each in results if not isinstance(each, BridgeError)]


def _with_targets(session: Session, problem: Problem, targets: Sequence[Target]) -> Problem:
    if not session.settings.has_several_targets:
        return problem
    # When the run gives up on one connection, the other targets stop too, and have no fault.
    if connection := session.aws.failed_connection(problem):
        targets = [target for target in targets if session.accounts.uses(target, connection)] or targets
    return replace(problem, targets=tuple(FailedTarget(*each, session.accounts.known(each)) for each in targets))
