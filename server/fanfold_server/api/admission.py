"""Decides which calls a busy or stopping server takes on.

grpcio hands Python one call at a time, so a backlog sits in its own queue, where nothing counts
it. A probe that goes through the same queue measures the wait.

Refusing a call from Python costs about half as much as serving a page, so a server that refused all
of a large excess would do little else. Refusals therefore get a fixed share of the time. Past that
the queue fills, and grpcio drops the rest far more cheaply, though with no retry hint. A refusal
then only makes room for a call that would have been dropped, so the share shrinks to almost
nothing.

A call that has queued for so long that it cannot finish in time is always refused. Work on it would
be wasted, and would delay the calls behind it until they expire too.
"""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from enum import Enum, auto

from fanfold_server.infra.errors import Overloaded
from fanfold_server.infra.settings import Settings

PROBE_SECONDS = 0.1
# Fewer calls than this between probes cannot be a backlog.
_CALLS_WORTH_A_PROBE = 10
_SLOW_SECONDS = 0.25
_LONGEST_WAIT_SECONDS = 1.0
_WAIT_WHILE_SHEDDING = 0.05
_SHEDDING_LINGERS_SECONDS = 2
_PERIOD_SECONDS = 0.04
_SHEDDING_SHARE = 0.15
# Not 0, so that a caller who slows down on a retry hint still gets one.
_SHARE_WHILE_DROPPING = 0.01
# Nearly all calls end within this many times the mean.
_MARGIN = 3
_SMOOTHING = 1 / 16

_QUIET_SECONDS = 0.25
_LAST_CALLS_SECONDS = 0.05


class Probed(Enum):
    ANSWERED = auto()
    DROPPED = auto()
    TIMED_OUT = auto()


class Pace:
    """How long one method's calls have lately taken, once admitted.

    Calls that expire count too, which raises the mean until only those with enough time get in.
    """

    __slots__ = ("seconds",)

    def __init__(self) -> None:
        self.seconds = 0.0

    def note(self, seconds: float) -> None:
        # Capped, so that one very slow call does not outweigh many quick ones.
        self.seconds += (min(seconds, _LONGEST_WAIT_SECONDS) - self.seconds) * _SMOOTHING


class Admission:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._under_way = 0
        self._arrivals = 0
        self._probed_at_arrival = 0
        self._wait_seconds = 0.0
        self._slow_since: float | None = None
        self._queue_has_lasted = False
        self._shedding_until = 0.0
        self._dropping_until = 0.0
        self._crawling_until = 0.0
        # While the listener closes, calls wait here.
        self.closing: asyncio.Event | None = None

    @property
    def queue_seconds(self) -> float:
        """About how long calls now wait in gRPC before Python takes them up."""
        return _LONGEST_WAIT_SECONDS if self._wait_seconds == math.inf else self._wait_seconds

    def has_backlog(self) -> bool:
        return self._wait_seconds > _SLOW_SECONDS

    def enter(
        self,
        seconds_left: float | None,
        weight: int = 1,
        usual_seconds: float = 0,
        queued_seconds: float = 0,
    ) -> None:
        self._arrivals += weight
        # Also compare with the queue's wait, so that a method which is just slow is not always
        # refused.
        is_too_late = (
            seconds_left is not None
            and seconds_left < _MARGIN * usual_seconds
            and seconds_left < queued_seconds
        )
        if is_too_late or self._under_way >= self._settings.max_calls or self._sheds(seconds_left):
            raise Overloaded
        self._under_way += weight

    def leave(self, weight: int = 1) -> None:
        self._under_way -= weight

    async def measure_queue(self, probe: Callable[[], Awaitable[Probed]]) -> None:
        """Times `probe`, a call that waits in the same queue as every other."""
        started, wait, probed = time.monotonic(), 0.0, Probed.ANSWERED
        if self._arrivals - self._probed_at_arrival >= _CALLS_WORTH_A_PROBE:
            self._probed_at_arrival = self._arrivals
            probed = await probe()
            wait = time.monotonic() - started
        self.observe(started, wait, probed)

    def observe(self, at: float, wait_seconds: float, probed: Probed = Probed.ANSWERED) -> None:
        """Records a probe's result.

        A brief burst or stall is ignored: only a lasting queue counts.
        """
        if probed is Probed.DROPPED:
            self._dropping_until = at + _SHEDDING_LINGERS_SECONDS
        elif probed is Probed.TIMED_OUT:
            self._crawling_until = at + wait_seconds + _SHEDDING_LINGERS_SECONDS
        if probed is not Probed.ANSWERED:
            wait_seconds = math.inf
        self._wait_seconds = wait_seconds
        self._slow_since = (self._slow_since or at) if wait_seconds > _SLOW_SECONDS else None
        self._queue_has_lasted = (
            at - (self._slow_since or math.inf) >= self._settings.overload_seconds
        )

    def _sheds(self, seconds_left: float | None) -> bool:
        if self._wait_seconds <= _WAIT_WHILE_SHEDDING:
            return False
        # A bulk loader that waits for its replies is slowed by a queue, and gains nothing from
        # refusals. So refusals begin only when the wait threatens deadlines.
        bearable = _LONGEST_WAIT_SECONDS
        if seconds_left is not None:
            bearable = min(bearable, seconds_left / 3)
        now = time.monotonic()
        if now < self._shedding_until or (self._queue_has_lasted and self._wait_seconds > bearable):
            self._shedding_until = now + _SHEDDING_LINGERS_SECONDS
            # Refusing is futile while grpcio drops calls, unless probes also time out. Then the
            # calls are so costly that refusing them does speed the queue up.
            is_futile = self._crawling_until <= now < self._dropping_until
            share = _SHARE_WHILE_DROPPING if is_futile else _SHEDDING_SHARE
            return now / _PERIOD_SECONDS % 1 < share
        return False

    async def drain(self, stop_listening: Callable[[], Awaitable[None]]) -> None:
        """Keeps serving while callers move away, then stops without dropping a queued call."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._settings.drain_seconds):
                await self._until_quiet(_QUIET_SECONDS)
        # grpcio cancels its queued calls when it stops. So delay the replies to the remaining
        # callers, which keeps them from sending more until they have heard of the stop.
        self.closing = asyncio.Event()
        if self._settings.drain_seconds:
            with suppress(TimeoutError):
                async with asyncio.timeout(_QUIET_SECONDS):
                    await self._until_quiet(_LAST_CALLS_SECONDS)
        asyncio.get_running_loop().call_later(_LAST_CALLS_SECONDS, self.closing.set)
        await stop_listening()

    async def _until_quiet(self, seconds: float) -> None:
        seen = None
        while seen != self._arrivals:
            seen = self._arrivals
            await asyncio.sleep(seconds)
