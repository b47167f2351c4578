"""The queue of HTTP calls that have yet to start, which grpcio keeps for gRPC's.

The event loop reads every ready connection in one turn. If all those calls started at once, each
would take as long as all of them, and under overload none would end in time.

Refusals are paced too. A connection has one call at a time, so a caller who ignores the retry hint
cannot make the server spend its time on refusing.
"""

import asyncio
import math
import time
from collections import deque
from contextvars import ContextVar
from dataclasses import dataclass, field

_STARTS_A_TURN = 32
_REFUSALS_A_TURN = 4
# While others wait behind it, a call may spend this share of its time in the queue.
_QUEUED_SHARE = 1 / 3

# How long this task's call was queued. It is infinite if the call is to be refused.
waited_seconds = ContextVar("waited_seconds", default=0.0)


@dataclass(slots=True)
class _Waiter:
    latest_start: float
    turn: asyncio.Event = field(default_factory=asyncio.Event)
    may_start: bool = False


class Backlog:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._queued = deque[_Waiter]()
        self._refused = deque[_Waiter]()
        self._starts_left = _STARTS_A_TURN
        self._is_counting_turns = False

    async def wait(self, timeout_seconds: float) -> float:
        """Returns when the call may go on, with the value that it gave `waited_seconds`."""
        if not self._is_counting_turns:
            self._is_counting_turns = True
            asyncio.get_running_loop().call_soon(self._begin_turn)
        if self._starts_left:
            self._starts_left -= 1
            return 0
        arrived = time.monotonic()
        waiter = _Waiter(arrived + timeout_seconds * _QUEUED_SHARE)
        (self._queued if len(self._queued) < self._limit else self._refused).append(waiter)
        await waiter.turn.wait()
        waited_seconds.set(seconds := time.monotonic() - arrived if waiter.may_start else math.inf)
        return seconds

    def _begin_turn(self) -> None:
        self._is_counting_turns = bool(self._queued or self._refused)
        self._starts_left, now = _STARTS_A_TURN, time.monotonic()
        while self._queued and self._starts_left:
            waiter = self._queued.popleft()
            if now > waiter.latest_start and len(self._queued) >= self._starts_left:
                self._refused.append(waiter)
            else:
                self._starts_left -= 1
                waiter.may_start = True
                waiter.turn.set()
        for _ in range(min(_REFUSALS_A_TURN, len(self._refused))):
            self._refused.popleft().turn.set()
        if self._is_counting_turns:
            asyncio.get_running_loop().call_soon(self._begin_turn)
