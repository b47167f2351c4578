"""Work that outlives the call that began it."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import Context
from typing import Any, TypeVar

import structlog

from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.telemetry.logs import describe

T = TypeVar("T")

log = structlog.get_logger()


class Background:
    """Owns tasks, so that none is collected early, fails unseen or outlasts the server."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        # An empty context, so that the task does not inherit its caller's deadline.
        task = asyncio.create_task(work, context=Context())
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def repeat(self, name: str, seconds: float, step: Callable[[], Awaitable[None]]) -> None:
        """Runs `step` for ever, with a pause after each run. An outage is logged once."""

        async def loop() -> None:
            failing = False
            while True:
                try:
                    await step()
                    if failing:
                        log.info("resumed", task=name)
                    failing = False
                except Exception as error:
                    if not failing:
                        expected = isinstance(error, Unavailable)
                        cause = describe(error.__cause__ or error if expected else error)
                        log.warning("paused", task=name, cause=cause, exc_info=not expected)
                    failing = True
                await asyncio.sleep(seconds)

        self.spawn(loop())

    async def close(self) -> None:
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks, timeout=1)

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, Unavailable):
            log.error("a background task failed", exc_info=error)
