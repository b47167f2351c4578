"""Keeps child processes running: the embedded Postgres and Redis, and a server's own processes."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import NoReturn

import structlog

log = structlog.get_logger()

FIRST_PAUSE_SECONDS = 0.25
MAX_PAUSE_SECONDS = 10

# Starts a process, calls its argument once the process is ready, and raises when the process ends
# or cannot start. If it is cancelled, it stops the process first.
RunOnce = Callable[[Callable[[], None]], Awaitable[NoReturn]]


@asynccontextmanager
async def supervised(name: str, run_once: RunOnce, copies: int = 1) -> AsyncIterator[None]:
    """Enters once every copy is ready, and on exit stops them all at the same time.

    If a copy's first start fails, that error is raised. After that, a copy that ends is started
    again, with a pause that doubles for as long as it keeps failing.
    """
    children = [_Child(name, run_once) for _ in range(copies)]
    try:
        for child in children:
            await child.wait_for_first_start()
        yield
    finally:
        for child in children:
            child.task.cancel()
        await asyncio.gather(*(child.task for child in children), return_exceptions=True)


class _Child:
    def __init__(self, name: str, run_once: RunOnce) -> None:
        self._name = name
        self._run_once = run_once
        self._first_start_is_over = asyncio.Event()
        self.task = asyncio.create_task(self._keep_running())
        self.task.add_done_callback(lambda _: self._first_start_is_over.set())

    async def wait_for_first_start(self) -> None:
        await self._first_start_is_over.wait()
        if self.task.done():
            self.task.result()

    async def _keep_running(self) -> None:
        pause_seconds = FIRST_PAUSE_SECONDS
        while True:
            started = time.monotonic()
            try:
                await self._run_once(self._first_start_is_over.set)
            except Exception as error:
                # A clean-up that fails during cancellation must not lead to a restart.
                if not self._first_start_is_over.is_set() or self.task.cancelling():
                    raise
                if time.monotonic() - started > MAX_PAUSE_SECONDS:
                    pause_seconds = FIRST_PAUSE_SECONDS
                log.error(
                    "restarting a child process",
                    server=self._name,
                    pause_seconds=pause_seconds,
                    reason=str(error),
                )
            await asyncio.sleep(pause_seconds)
            pause_seconds = min(2 * pause_seconds, MAX_PAUSE_SECONDS)
