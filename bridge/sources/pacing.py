"""Keep under Parameter Store's quota, which the user's production apps share."""

import threading

QUOTA = 40.0  # calls a second, for each account and region
_BURST = 36  # short of the quota's, since calls that leave evenly may arrive in a bunch
_SLOWEST = 2.0
_CUT = 0.7
_REGAINED = 0.5  # calls a second, for each answer


class Pace:
    """At the default, a burst just short of the quota and then the quota. A chosen rate is spaced evenly.

    Throttling means that others are calling too, so it cuts the rate; answers bring it back.
    """

    def __init__(self, max_rate: float | None) -> None:
        self.rate = self._ceiling = max_rate or QUOTA
        self._burst_seconds = 0.0 if max_rate else (_BURST - 1) / QUOTA
        self._next = self._last_cut = float("-inf")
        self._lock = threading.Lock()

    def delay(self, now: float) -> float:
        """Book the next call, and say how long it must wait."""
        with self._lock:
            self._next = max(self._next + 1 / self.rate, now - self._burst_seconds)
            return max(self._next - now, 0.0)

    def throttled(self, now: float) -> None:
        with self._lock:
            self._burst_seconds = 0.0
            # Calls that left together are refused together, which is one piece of news.
            if now >= self._last_cut + 1:
                self._last_cut = now
                self.rate = min(max(self.rate * _CUT, _SLOWEST), self._ceiling)

    def answered(self) -> None:
        with self._lock:
            self.rate = min(self.rate + _REGAINED, self._ceiling)
