"""Keeps a process running, and starts it afresh whenever Postgres has gone back in time.

Every part is made again: pools, caches, workers and handlers. So nothing from before can be used,
and work that was under way can only touch the former cache namespace.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager

import structlog

from fanfold_server.app.process import Process
from fanfold_server.infra.errors import SetupError, Unavailable
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.telemetry.logs import describe

log = structlog.get_logger()

# Wait this many polls, so that other processes stop reading the old namespace before writes resume.
_POLLS_OF_GRACE = 3
_LONGEST_GRACE_SECONDS = 1
_RETRY_SECONDS = 0.25

# Makes the parts that depend on a process, and puts them on the stack.
Wire = Callable[[Process, AsyncExitStack], Awaitable[None]]


class _Restarts:
    def __init__(self, settings: Settings, wire: Wire, stop_serving: Callable[[], None]) -> None:
        self._settings = settings
        self._wire = wire
        self._stop_serving = stop_serving
        self.stack = AsyncExitStack()

    async def start(self, is_first: bool) -> Process:
        while True:
            process = Process(self._settings, self.stack)
            try:
                await process.start(is_first)
                await self._wire(process, self.stack)
                return process
            except (SetupError, Unavailable):
                if not process.gate.is_shut_for_good:
                    raise
            await self._retire(process)

    async def keep_running(self, process: Process) -> None:
        while True:
            await process.cluster.history.has_gone_back.wait()
            self._stop_serving()
            await self._retire(process)
            process = await self._start_again()
            log.info("started afresh, with an empty cache")

    async def _retire(self, process: Process) -> None:
        log.warning("Postgres has gone back in time, so nothing that was cached will be used")
        grace = min(_POLLS_OF_GRACE * self._settings.poll_seconds, _LONGEST_GRACE_SECONDS)
        await process.news.retire()
        await asyncio.gather(self._close(), asyncio.sleep(grace))

    async def _start_again(self) -> Process:
        has_failed = False
        while True:
            try:
                return await self.start(is_first=False)
            except Exception as error:
                if not has_failed:
                    log.warning("cannot start afresh yet", cause=describe(error))
                has_failed = True
            await self._close()
            await asyncio.sleep(_RETRY_SECONDS)

    async def _close(self) -> None:
        try:
            await self.stack.aclose()
        except Exception:
            log.exception("a part of the process did not stop cleanly")


@asynccontextmanager
async def running(
    settings: Settings, wire: Wire, stop_serving: Callable[[], None] = lambda: None
) -> AsyncIterator[None]:
    restarts = _Restarts(settings, wire, stop_serving)
    async with restarts.stack:
        process = await restarts.start(is_first=True)
        keeper = asyncio.create_task(restarts.keep_running(process))
        try:
            yield
        finally:
            keeper.cancel()
            await asyncio.wait([keeper])
