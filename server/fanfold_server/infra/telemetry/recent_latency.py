"""The latency that `GetStatus` reports."""

import math
import time
from collections import Counter, deque

_SLICE_SECONDS = 10
_SLICES = 6
# Each bucket is 5% wider than the one before.
_GROWTH = 1.05


class RecentLatency:
    """A histogram of the last minute's durations, in constant memory."""

    def __init__(self) -> None:
        self._slices: deque[tuple[int, Counter[int]]] = deque(maxlen=_SLICES)

    def record(self, seconds: float, count: int = 1) -> None:
        now = int(time.monotonic() // _SLICE_SECONDS)
        if not self._slices or self._slices[-1][0] != now:
            self._slices.append((now, Counter()))
        self._slices[-1][1][math.ceil(math.log(max(seconds, 1e-6), _GROWTH))] += count

    def p99_seconds(self) -> float | None:
        oldest = time.monotonic() // _SLICE_SECONDS - _SLICES
        buckets = sum((counts for at, counts in self._slices if at > oldest), Counter[int]())
        slower_allowed = buckets.total() // 100
        for bucket in sorted(buckets, reverse=True):
            slower_allowed -= buckets[bucket]
            if slower_allowed < 0:
                return float(_GROWTH**bucket)
        return None
