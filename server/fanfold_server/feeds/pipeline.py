"""Takes every read of posts through the page builder, a batch at a time.

    calls ──▶ arrivals ──▶ ┌─▶ the builder advances each read ──▶ replies
                 ▲         └── one fetch from the caches for all ─┐
                 │                                                │ a read still lacks something
                 └────────── it waits alone, for Postgres or an outside service

So a slow or cold read leaves its batch, and joins a later one when it has what it needs.
"""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing
from typing import Any, NamedTuple

from fanfold_hotpath.builder import Builder, Read
from fanfold_hotpath.need import Unreadable
from fanfold_server.infra import deadline
from fanfold_server.infra.errors import DeadlineExceeded, Unavailable
from fanfold_server.infra.tasks import Background

# A batch this large gains little from waiting for more.
_FULL_BATCH = 16
_LINGER_SECONDS = 0.005
_IDLE_TICKS = 4
# A tick of the event loop in which anything else runs takes longer than this.
_IDLE_TICK_SECONDS = 15e-6
# Calls that have queued for far longer lose nothing by this wait, and larger batches serve more.
_BACKLOG_LINGER_SECONDS = 0.025
# A call's pages are handed over together, unless some need more rounds than this.
_ROUNDS_TOGETHER = 8

# Takes keys, and returns the values that it finds, by key.
Find = Callable[[list[Any]], Awaitable[dict[Any, Any]]]


class Lookup(NamedTuple):
    # Fetches for a whole batch, from this process and Redis. In an outage it just finds less.
    fetch: Find | None = None
    # Loads for one read the keys that `fetch` did not find. It may be slow, or raise Unavailable.
    load: Find | None = None


class _Call:
    """The reads that one caller waits for."""

    __slots__ = "finished", "loading", "outages", "unfinished", "woken"

    def __init__(self, reads: list[Read]) -> None:
        self.unfinished = len(reads)
        self.finished: list[Read] = []
        self.woken: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.loading: list[asyncio.Task[None]] = []
        # By need: why a value could not be read.
        self.outages: dict[str, Unavailable] = {}
        for read in reads:
            read.caller = self

    def finish(self, read: Read) -> None:
        # Break the reference cycle, so that the garbage collector is not needed.
        read.caller = None
        if isinstance(read.error, Unreadable):
            read.end(self.outages.get(read.error.need) or _unreadable(read.error.need))
        self.finished.append(read)
        self.unfinished -= 1
        if not self.unfinished:
            self.wake()

    def wake(self) -> None:
        if self.finished and not self.woken.done():
            self.woken.set_result(None)

    def abandon(self, reads: list[Read]) -> None:
        if self.unfinished:
            for task in self.loading:
                task.cancel()
            for read in reads:
                if read.caller:
                    read.caller = None
                    read.end()


class Pipeline:
    def __init__(
        self,
        builder: Builder,
        lookups: Mapping[str, Lookup],
        clock: Callable[[], float],
        background: Background,
        has_backlog: Callable[[], bool],
    ) -> None:
        self._has_backlog = has_backlog
        self._builder = builder
        self._lookups = lookups
        self._clock = clock
        self._background = background
        self._arrivals: list[Read] = []

    async def read(self, read: Read) -> Any:
        """Runs one read, and returns its reply."""
        read.deadline = deadline.ends_at()
        call = _Call(reads := [read])
        self._submit(reads)
        try:
            await call.woken
        finally:
            call.abandon(reads)
        if read.error:
            raise read.error
        return read.reply

    async def read_all(self, reads: list[Read]) -> None:
        """Returns once each has its reply. It raises the first error."""
        for read in reads:
            read.deadline = deadline.ends_at()
        async with aclosing(self.as_ready(reads)) as groups:
            async for finished in groups:
                if error := next((read.error for read in finished if read.error), None):
                    raise error

    async def as_ready(self, reads: list[Read]) -> AsyncGenerator[list[Read], None]:
        """Yields the reads as they finish. Those that finish together come as one group."""
        call = _Call(reads)
        self._submit(reads)
        try:
            while call.unfinished or call.finished:
                await call.woken
                finished, call.finished = call.finished, []
                call.woken = asyncio.get_running_loop().create_future()
                yield finished
        finally:
            call.abandon(reads)

    def _submit(self, reads: list[Read], lingers: bool = True) -> None:
        if not self._arrivals:
            self._background.spawn(self._run_batch(lingers))
        self._arrivals += reads

    async def _run_batch(self, lingers: bool) -> None:
        if lingers and self._has_backlog():
            await asyncio.sleep(_BACKLOG_LINGER_SECONDS)
        elif lingers:
            await self._linger()
        reads, self._arrivals = self._arrivals, []
        calls, rounds = {read.caller for read in reads if read.caller}, 0
        try:
            while reads:
                wanted = self._builder.advance(reads, self._clock())
                _finish_those_done(reads)
                if (rounds := rounds + 1) >= _ROUNDS_TOGETHER:
                    for call in calls:
                        call.wake()
                reads, waiting = self._builder.give(reads, await self._fetch(wanted))
                for read in waiting:
                    read.caller.loading.append(self._background.spawn(self._load_alone(read)))
        except Exception as error:
            for read in reads:
                read.end(read.error if read.is_done else error)
            _finish_those_done(reads)
        for call in calls:
            call.wake()

    async def _linger(self) -> None:
        """Lets more calls arrive before a batch starts, since grpcio hands over one at a time.

        An idle process hardly waits.
        """
        now, idle_ticks = time.perf_counter(), 0
        start_at = now + _LINGER_SECONDS
        while len(self._arrivals) < _FULL_BATCH and now < start_at and idle_ticks < _IDLE_TICKS:
            before = now
            await asyncio.sleep(0)
            now = time.perf_counter()
            idle_ticks = idle_ticks + 1 if now - before < _IDLE_TICK_SECONDS else 0

    async def _fetch(self, wanted: dict[str, set[Any]]) -> dict[str, dict[Any, Any]]:
        """The needs are fetched side by side, so their commands share one write to Redis."""
        fetches = {
            need: fetch(list(keys))
            for need, keys in wanted.items()
            if (fetch := self._lookups[need].fetch)
        }
        if len(fetches) > 1:
            return dict(zip(fetches, await asyncio.gather(*fetches.values()), strict=True))
        return {need: await fetching for need, fetching in fetches.items()}

    async def _load_alone(self, read: Read) -> None:
        call: _Call = read.caller
        seconds_left = None if read.deadline == math.inf else read.deadline - time.monotonic()
        deadline.begin_call(seconds_left)
        try:
            async with asyncio.timeout(seconds_left):
                for need, keys in read.lacking().items():
                    try:
                        if load := self._lookups[need].load:
                            read.add(need, await load(keys))
                    except Unavailable as outage:
                        call.outages[need] = outage
        except Exception as error:
            read.end(DeadlineExceeded() if isinstance(error, TimeoutError) else error)
            _finish_those_done([read])
            call.wake()
        else:
            self._submit([read], lingers=False)


def _finish_those_done(reads: list[Read]) -> None:
    for read in reads:
        if read.is_done and read.caller:
            read.caller.finish(read)


def _unreadable(need: str) -> Unavailable:
    """For posts and outboxes, which are loaded many at a time, and fail one by one."""
    return Unavailable(f"{need.upper()}_UNAVAILABLE", f"the feed's {need} cannot be read")
