"""How long a run waits for AWS.

A socket's time-out restarts with every byte, and covers neither DNS nor later calls. So the whole run has one
deadline: it passes when a call is waiting and AWS has answered nothing for `seconds`.
"""

import os
import re
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from bridge.model.problems import error

T = TypeVar("T")

DEFAULT_SECONDS = 30.0
_POLL_SECONDS = 0.1


class DeadlinePassed(Exception):
    """This call, or another, has waited too long."""


class Deadline:
    """The time limit that all of a run's calls share."""

    def __init__(self) -> None:
        self.seconds = seconds_setting("PARAMBRIDGE_TIMEOUT") or DEFAULT_SECONDS
        self.attempts = _setting("AWS_MAX_ATTEMPTS", r"[0-9]{1,6}", "attempts") or float("inf")
        self._last_answer = float("-inf")
        self._has_given_up = threading.Event()

    def answered(self) -> None:
        self._last_answer = time.monotonic()

    def give_up(self) -> None:
        """Make every wait, now and later, raise DeadlinePassed."""
        self._has_given_up.set()

    def left(self, since: float, now: float) -> float:
        """The seconds that remain to a call first sent at `since`."""
        return max(since, self._last_answer) + self.seconds - now

    def backoff(self, failures: int) -> float:
        import random

        return random.uniform(0.5, 1) * min(0.1 * 2.0 ** min(failures, 10), self.seconds / 6)

    def sleep(self, seconds: float, *, since: float | None) -> None:
        """Wait, unless the deadline passes.

        With no `since` the call has yet to be sent, and its clock is not running.
        """
        end = time.monotonic() + seconds
        self._check(since)
        while (rest := end - time.monotonic()) > 0:
            # A hundred threads may wait for their turn. With no clock to watch, they need not wake so often.
            self._has_given_up.wait(min(rest, 1 if since is None else _POLL_SECONDS))
            self._check(since)

    def run(self, work: Callable[[], T], *, since: float) -> T:
        """Run `work` within the deadline, on a thread of its own, since a blocked socket cannot be interrupted."""
        from queue import Empty, SimpleQueue

        outcomes: SimpleQueue[tuple[T] | Exception] = SimpleQueue()

        def attempt() -> None:
            try:
                outcomes.put((work(),))
            except Exception as cause:
                outcomes.put(cause)

        threading.Thread(target=attempt, daemon=True).start()
        while True:
            try:
                outcome = outcomes.get(timeout=_POLL_SECONDS)
            except Empty:
                self._check(since)
                continue
            if isinstance(outcome, Exception):
                raise outcome
            return outcome[0]

    def _check(self, since: float | None) -> None:
        if self._has_given_up.is_set() or (since is not None and self.left(since, time.monotonic()) <= 0):
            raise DeadlinePassed


def seconds_setting(name: str) -> float | None:
    return _setting(name, r"[0-9]{1,6}(\.[0-9]+)?", "seconds")


def _setting(name: str, pattern: str, unit: str) -> float | None:
    if not (text := os.environ.get(name)):
        return None
    if not re.fullmatch(pattern, text) or float(text) < 1:
        raise error(f"{name} must be a number of {unit} from 1, not {text!r}", fix="correct it, or unset it")
    return float(text)
