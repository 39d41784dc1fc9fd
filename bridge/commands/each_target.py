"""Run one job for each target, and report all their problems together."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from bridge.aws.parallel import in_parallel
from bridge.commands.session import Session
from bridge.manifest import Target
from bridge.model.problems import BridgeError, FailedTarget, Problem, raise_any

R = TypeVar("R")
_TARGETS_AT_ONCE = 9


def for_each_target(
    session: Session, targets: Sequence[Target], work: Callable[[Target], R], *, calls_aws: bool = False
) -> list[R]:
    """The results in the targets' order. Threads are used only where some target waits for AWS."""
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

    # The rate limit is per account, so with several targets each one's account has to be known.
    session.accounts.always_identify = len(targets) > 1
    session.on_progress(0, len(targets))
    waits = calls_aws or not all(map(session.is_frozen, targets))
    results = in_parallel(attempt, targets, workers=_TARGETS_AT_ONCE if waits else 1)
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
