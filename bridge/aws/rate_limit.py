"""Keep under Parameter Store's quota, which the user's production apps share."""

import os
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

DEFAULT_RATE = 20.0  # calls a second, for each account and region; half of the quota
_SLOWEST = 2.0
_REGAINED = 0.5  # calls a second, for each answer
_LONGEST_QUEUE = 2000  # calls; a booking further ahead was made before the clock was set back
_WAIT_SECONDS = 5
_TIMESTAMP = struct.Struct("d")


class RateLimit:
    """Calls are spaced evenly, with no burst.

    Throttling means that others need the quota, so it halves the rate. The first half is given up for the rest of the
    run, and answers win back the others.
    """

    def __init__(self, max_rate: float) -> None:
        self.rate = self._ceiling = max_rate
        self.cuts = 0  # a call that was booked before the last cut has to book again
        self._next = self._last_cut = float("-inf")
        self._lock = threading.Lock()

    def delay(self, now: float) -> float:
        """Book the next call, and say how long it must wait."""
        with self._lock:
            self._next = max(self._next + 1 / self.rate, now)
            return self._next - now

    def throttled(self, now: float) -> None:
        with self._lock:
            # Calls sent together are throttled together, so cut once a second at most.
            if now >= self._last_cut + 1:
                self.rate = min(max(self.rate / 2, _SLOWEST), self._ceiling)
                self._ceiling = self._ceiling if self.cuts else self.rate
                self._next = self._last_cut = now
                self.cuts += 1

    def answered(self) -> None:
        with self._lock:
            self.rate = min(self.rate + _REGAINED, self._ceiling)


class SharedRateLimit:
    """The same limit over all of one user's processes, such as the ten that Terraform starts at once.

    The last booking is kept in a temporary file. If that cannot be used, each process has only its own limit.
    """

    def __init__(self, max_rate: float, quota_name: str) -> None:
        import hashlib

        self._name = hashlib.sha256(repr((float(max_rate), quota_name)).encode()).hexdigest()[:32]

    def delay(self, now: float, rate: float) -> float:
        """Like `RateLimit.delay`, but `now` is wall-clock time. `rate` is this process's, as throttling left it."""
        with suppress(OSError), _locked_file(self._name) as file:
            stored = file.read(_TIMESTAMP.size)
            last: float = _TIMESTAMP.unpack(stored)[0] if len(stored) == _TIMESTAMP.size else float("-inf")
            booked = max(last + 1 / rate, now) if last < now + _LONGEST_QUEUE / rate else now
            file.seek(0)
            file.write(_TIMESTAMP.pack(booked))
            return booked - now
        return 0.0


def wait_for_turn(own: RateLimit, shared: SharedRateLimit, sleep: Callable[[float], None]) -> None:
    cuts = None
    while cuts != own.cuts:
        cuts = own.cuts
        sleep(own.delay(time.monotonic()))
    sleep(shared.delay(time.time(), own.rate))


@contextmanager
def _locked_file(name: str) -> Iterator[IO[bytes]]:
    import tempfile

    if sys.platform == "win32":  # where each user has a temporary folder of their own
        from filelock import FileLock

        path = Path(tempfile.gettempdir(), f"parambridge-{name}.pace")
        with FileLock(path.with_suffix(".lock"), timeout=_WAIT_SECONDS):
            path.touch()
            with path.open("r+b") as file:
                yield file
    else:
        import fcntl

        path = Path(tempfile.gettempdir(), f"parambridge-{os.getuid()}-{name}.pace")
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        with os.fdopen(descriptor, "r+b", buffering=0) as file:
            if os.fstat(descriptor).st_uid != os.getuid():
                raise PermissionError
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file
