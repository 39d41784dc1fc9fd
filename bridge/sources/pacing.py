"""Keep under Parameter Store's quota, which the user's production apps share."""

import threading
import time

QUOTA = 40.0  # calls a second, for each account and region


class Pace:
    """At the default, a burst just short of the quota and then the quota. A chosen rate is spaced evenly."""

    def __init__(self, max_rate: float | None) -> None:
        self._interval = 1 / (max_rate or QUOTA)
        self._burst_seconds = 0.0 if max_rate else 0.85
        self._next = float("-inf")
        self._lock = threading.Lock()

    def delay(self, now: float) -> float:
        """Book the next call, and say how long it must wait."""
        with self._lock:
            self._next = max(self._next + self._interval, now - self._burst_seconds)
            return max(self._next - now, 0.0)

    def wait(self) -> None:
        time.sleep(self.delay(time.monotonic()))
