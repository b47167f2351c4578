"""When a failed call is tried again.

gRPC's own retry policy does not fit. It goes by status code alone, so it would repeat a
RESOURCE_EXHAUSTED that has no hint (an oversized message, say), and it never repeats a call whose
response headers have arrived, which is how a lost reply can look.
"""

import math
import random
import time

from grpc import StatusCode

from fanfold._errors import FanfoldError

FIRST_BACKOFF_SECONDS = 0.1
MAX_BACKOFF_SECONDS = 2.0


class Attempts:
    """One call's deadline, shared by all of its attempts."""

    def __init__(self, timeout: float, max_attempts: int) -> None:
        self._deadline = time.monotonic() + timeout
        self._may_retry = max_attempts > 1
        self._retries_left: float = max_attempts - 1
        self._backoff_seconds = FIRST_BACKOFF_SECONDS

    def seconds_left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    def timeout(self) -> float | None:
        """The time left in the form that gRPC takes, where None means no deadline."""
        return None if self._deadline == math.inf else self.seconds_left()

    def persist(self) -> None:
        """Lifts the limit on retries.

        A stream that has worked once waits out an outage of any length.
        """
        self._retries_left = math.inf if self._may_retry else 0
        self._backoff_seconds = FIRST_BACKOFF_SECONDS

    def pause_after(self, error: FanfoldError) -> float:
        """The seconds to wait before the next attempt. Raises the error if there is to be none."""
        hint = error.retry_after_seconds
        passing = error.code is StatusCode.UNAVAILABLE or (
            error.code is StatusCode.RESOURCE_EXHAUSTED and hint is not None
        )
        # Jitter keeps callers that failed together from returning together.
        pause = max(hint or 0, self._backoff_seconds) * random.uniform(1, 1.3)
        if not passing or self._retries_left == 0 or pause >= self.seconds_left():
            raise error from None
        self._retries_left -= 1
        self._backoff_seconds = min(2 * self._backoff_seconds, MAX_BACKOFF_SECONDS)
        return pause
