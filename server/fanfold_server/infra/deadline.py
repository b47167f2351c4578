"""The deadline of the call that is being served.

A handler is cancelled at its deadline, which ends every query and command that it waits for.
A wait that has a fallback must end sooner, and asks here how long it may take.
"""

import math
import time
from contextvars import ContextVar

_ends_at: ContextVar[float] = ContextVar("deadline", default=math.inf)


def begin_call(seconds_left: float | None) -> None:
    if seconds_left is not None:
        _ends_at.set(time.monotonic() + seconds_left)


def end_at(monotonic_seconds: float) -> None:
    """Sets the deadline of a background task that works on behalf of calls."""
    _ends_at.set(monotonic_seconds)


def ends_at() -> float:
    """By `time.monotonic`. Infinite for a call with no deadline."""
    return _ends_at.get()


def patience(at_most_seconds: float) -> float:
    """How long a wait may take: at most half of the call's time, leaving half for the fallback."""
    return max(0, min(at_most_seconds, (_ends_at.get() - time.monotonic()) / 2))
