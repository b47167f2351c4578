"""Offers calls at a fixed rate, whether or not the server keeps up."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from random import Random

from grpc import StatusCode

from fanfold_loadtest.thin_channel import Reply, ThinChannel

_MAX_IN_FLIGHT = 50_000
_GRACE_SECONDS = 2


@dataclass
class Outcome:
    """What became of the calls that were due after the warm-up."""

    seconds: float
    offered: int = 0
    # By method path, the latency of each call that succeeded in time, counted from when it was due.
    latencies: dict[str, list[float]] = field(default_factory=dict)
    # The others that were answered, by status.
    failures: Counter[str] = field(default_factory=Counter)
    hinted: int = 0
    # Successes that arrived within the counted seconds, whenever they were due. A queue that drains
    # afterwards would make a server look faster than it is.
    delivered: int = 0

    @property
    def succeeded(self) -> int:
        return sum(map(len, self.latencies.values()))

    def percentile_ms(self, path: str, share: float) -> float:
        return percentile_ms(self.latencies.get(path, ()), share)


def percentile_ms(seconds: Sequence[float], share: float) -> float:
    return 1000 * sorted(seconds)[math.ceil(share * len(seconds)) - 1] if seconds else math.inf


async def offer(
    channels: Sequence[ThinChannel],
    next_call: Callable[[], tuple[str, bytes]],
    rate: float,
    seconds: float,
    warm_up_seconds: float = 0,
    timeout: float = 1,
    on_reply: Callable[[float, float, Reply], None] | None = None,
    until: Callable[[], bool] = lambda: False,
) -> Outcome:
    """Arrivals are Poisson. `next_call` gives each one's method path and serialised request.

    `on_reply` is told when each counted call was due, the seconds that it took, and its reply.
    `until` ends the arrivals early.
    """
    outcome, arrivals = Outcome(seconds), Random(0)
    due = time.monotonic()
    counted_from = due + warm_up_seconds
    end = counted_from + seconds

    def record(path: str, due: float, reply: Reply) -> None:
        now = time.monotonic()
        latency = now - due
        if counted_from <= now < end:
            outcome.delivered += reply.status is StatusCode.OK and latency <= timeout
        if due < counted_from:
            return
        if on_reply:
            on_reply(due, latency, reply)
        if latency > timeout:
            outcome.failures[StatusCode.DEADLINE_EXCEEDED.name] += 1
        elif reply.status is StatusCode.OK:
            outcome.latencies.setdefault(path, []).append(latency)
        else:
            outcome.failures[reply.status.name] += 1
            outcome.hinted += reply.has_retry_hint

    while (due := due + arrivals.expovariate(rate)) < end and not until():
        if (early := due - time.monotonic()) > 0:
            # uvloop's timers count in milliseconds, and would spin on less.
            await asyncio.sleep(max(early, 0.001))
        outcome.offered += due >= counted_from
        if (channel := arrivals.choice(channels)).in_flight < _MAX_IN_FLIGHT:
            path, request = next_call()
            channel.start(path, request, timeout, partial(record, path, due))

    give_up_at = time.monotonic() + timeout + _GRACE_SECONDS
    while any(channel.in_flight for channel in channels) and time.monotonic() < give_up_at:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    return outcome
