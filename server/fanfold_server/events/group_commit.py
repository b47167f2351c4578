"""Gathers the single writes that arrive together, so that they share one transaction.

A lone caller does not wait. After a transaction of several calls, the next waits a moment for as
many again, since those callers are likely to write again. So does one that would overlap another.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from fanfold_server.events.changes import Change, Write
from fanfold_server.infra import deadline
from fanfold_server.infra.tasks import Background

_LONGEST_WAIT_SECONDS = 0.01
# A group this large gains little from waiting for more.
_FULL_GROUP = 32

# Gives a write for each change, or None if it has made none of them. Its second argument says
# whether every caller is still waiting.
MakeTogether = Callable[[list[Change], Callable[[], bool]], Awaitable[list[Write[Change]] | None]]


@dataclass(eq=False, slots=True)
class _Call:
    change: Change
    ends_at: float
    written: asyncio.Future[Write[Change]]


class GroupCommit:
    def __init__(self, make: MakeTogether, background: Background) -> None:
        self._make = make
        self._background = background
        self._loop = asyncio.get_running_loop()
        self._gathering: list[_Call] = []
        self._expected_calls = 1
        self._starting: asyncio.Handle | None = None
        self._groups: dict[asyncio.Task[None], Sequence[_Call]] = {}

    async def join(self, change: Change) -> Write[Change]:
        call = _Call(change, deadline.ends_at(), self._loop.create_future())
        self._gathering.append(call)
        if len(self._gathering) == (_FULL_GROUP if self._groups else self._expected_calls):
            self._start_in(0)
        elif not self._starting:
            self._start_in(_LONGEST_WAIT_SECONDS)
        try:
            return await call.written
        except asyncio.CancelledError:
            # A transaction that nobody waits for would only keep its locks and its connection.
            for task, calls in self._groups.items():
                if call in calls and all(it.written.cancelled() for it in calls):
                    task.cancel()
            raise

    def _start_in(self, seconds: float) -> None:
        if self._starting:
            self._starting.cancel()
        self._starting = self._loop.call_later(seconds, self._start_gathered)

    def _start_gathered(self) -> None:
        calls, self._gathering, self._starting = self._gathering, [], None
        self._start(calls)

    def _start(self, calls: Sequence[_Call]) -> None:
        if waiting := [call for call in calls if not call.written.cancelled()]:
            task = self._background.spawn(self._run(waiting))
            self._groups[task] = waiting
            task.add_done_callback(self._end)

    def _end(self, task: asyncio.Task[None]) -> None:
        callers = len(self._groups.pop(task)) + len(self._gathering)
        self._expected_calls = min(callers, _FULL_GROUP)

    async def _run(self, calls: Sequence[_Call]) -> None:
        deadline.end_at(max(call.ends_at for call in calls))

        def all_wait() -> bool:
            return not any(call.written.cancelled() for call in calls)

        if writes := await self._make([call.change for call in calls], all_wait):
            for call, write in zip(calls, writes, strict=True):
                if not call.written.cancelled():
                    call.written.set_result(write)
        elif all_wait():
            for call in calls:
                self._start([call])
        else:
            self._start(calls)
