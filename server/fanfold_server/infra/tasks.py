"""Work that outlives the call that began it."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Hashable
from contextvars import Context
from typing import Any, Generic, TypeVar

import structlog

from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.telemetry.logs import describe

T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)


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


class SingleFlight(Generic[Key, T]):
    """At most one task for each key. Whoever asks while it runs is given that same task.

    It runs in the background, so one caller's deadline does not cancel it for the others.
    """

    def __init__(self, background: Background) -> None:
        self._background = background
        self.running: dict[Key, asyncio.Task[T]] = {}

    def start(self, key: Key, work: Callable[[], Coroutine[Any, Any, T]]) -> asyncio.Task[T]:
        if key not in self.running:
            self.running[key] = self._background.spawn(work())
            self.running[key].add_done_callback(lambda _: self.running.pop(key))
        return self.running[key]
