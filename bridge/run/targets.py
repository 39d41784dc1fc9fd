"""Run one job for each target, and report all their problems together."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from bridge.aws.client import in_parallel
from bridge.manifest import Target
from bridge.model.problems import BridgeError, FailedTarget, Problem, raise_any
from bridge.run.session import Session

R = TypeVar("R")
_TARGETS_AT_ONCE = 14  # where they wait for AWS; with fewer, a region's quota lies idle while they compute
_TARGETS_FOR_A_WORKER = 2  # it computes one while the main process stages the files of the other


def for_each_target(
    session: Session, targets: Sequence[Target], work: Callable[[Target], R], *, calls_aws: bool = False
) -> list[R]:
    """Return the results in the targets' order. Threads are used only where a target waits for AWS or a worker."""
    # The rate limit is per account, so with several targets each one's account has to be known.
    session.accounts.always_identify = len(targets) > 1
    session.on_progress(0, len(targets))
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

    for_aws = _TARGETS_AT_ONCE if calls_aws or not all(map(session.uses_lock, targets)) else 1
    for_workers = _TARGETS_FOR_A_WORKER * session.workers.count if session.workers else 1
    results = in_parallel(attempt, targets, workers=max(for_aws, for_workers))
    stopped: dict[Problem, list[Target]] = {}
    for target, result in zip(targets, results, strict=True):
        for problem in result.problems if isinstance(result, BridgeError) else ():
            stopped.setdefault(problem, []).append(target)
    raise_any(_with_targets(session, problem, its_targets) for problem, its_targets in stopped.items())
    return [result for result in results if not isinstance(result, BridgeError)]


def _with_targets(session: Session, problem: Problem, targets: Sequence[Target]) -> Problem:
    if not session.settings.has_several_targets:
        return problem
    # When the run gives up on one connection, the other targets stop too, and have no fault.
    if connection := session.aws.failed_connection(problem):
        targets = [target for target in targets if session.accounts.uses(target, connection)] or targets
    return replace(problem, targets=tuple(FailedTarget(*target, session.accounts.known(target)) for target in targets))
