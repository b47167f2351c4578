"""Gathers the single writes that arrive together, so that they share one transaction."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from fanfold_server.events.changes import Change, Write
from fanfold_server.infra import deadline
from fanfold_server.infra.tasks import Background, linger

# Calls gather while another transaction is under way, but a slow one holds them only this long.
_LONGEST_WAIT_SECONDS = 0.01
# A group this large gains little from waiting for more.
_FULL_GROUP = 32
_LARGEST_GROUP = 100

# Gives a write for each change, or None if they cannot be made together.
MakeTogether = Callable[[list[Change]], Awaitable[list[Write[Change]] | None]]


@dataclass(eq=False, slots=True)
class _Call:
    change: Change
    ends_at: float
    written: asyncio.Future[Write[Change]]


class GroupCommit:
    def __init__(self, make: MakeTogether, background: Background) -> None:
        self._make = make
        self._background = background
        self._gathering: list[_Call] = []
        self._groups: dict[asyncio.Task[None], Sequence[_Call]] = {}

    async def join(self, change: Change) -> Write[Change]:
        if not self._gathering:
            self._background.spawn(self._gather())
        call = _Call(change, deadline.ends_at(), asyncio.get_running_loop().create_future())
        self._gathering.append(call)
        try:
            return await call.written
        except asyncio.CancelledError:
            # A transaction that nobody waits for would only keep its locks and its connection.
            for task, calls in self._groups.items():
                if call in calls and all(it.written.cancelled() for it in calls):
                    task.cancel()
            raise

    async def _gather(self) -> None:
        if self._groups:
            await asyncio.wait(
                self._groups, timeout=_LONGEST_WAIT_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
        await linger(lambda: len(self._gathering) >= _FULL_GROUP)
        calls, self._gathering = self._gathering, []
        for start in range(0, len(calls), _LARGEST_GROUP):
            self._start(calls[start : start + _LARGEST_GROUP])

    def _start(self, calls: Sequence[_Call]) -> None:
        if waiting := [call for call in calls if not call.written.cancelled()]:
            task = self._background.spawn(self._run(waiting))
            self._groups[task] = waiting
            task.add_done_callback(self._groups.pop)

    async def _run(self, calls: Sequence[_Call]) -> None:
        deadline.end_at(max(call.ends_at for call in calls))
        writes = await self._make([call.change for call in calls])
        for at, call in enumerate(calls):
            if writes is None:
                self._start([call])
            elif not call.written.cancelled():
                call.written.set_result(writes[at])
