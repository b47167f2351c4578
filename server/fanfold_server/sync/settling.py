"""Waits until the writes so far show in this server's feeds."""

import asyncio
from collections.abc import Callable

from fanfold_server.errors import Unavailable
from fanfold_server.model import milliseconds_of
from fanfold_server.store import clock, held, jobs
from fanfold_server.sync.caches import Caches

_MAX_SECONDS = 600
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.002, 0.25


class Settling:
    def __init__(self, caches: Caches, wake_worker: Callable[[], None]) -> None:
        self._caches = caches
        self._database = caches.database
        self._wake_worker = wake_worker

    async def wait(self) -> int:
        """Returns how many jobs are set aside."""
        try:
            async with asyncio.timeout(_MAX_SECONDS):
                await self._release_held_writes()
                # A deleted user's job queues others.
                for _ in range(2):
                    await self._finish_jobs()
                await self._pass_watermark()
        except TimeoutError:
            raise Unavailable(
                "STILL_BEHIND", "jobs are still unfinished after 10 minutes"
            ) from None
        # Another process may have run the jobs.
        self._caches.lru.clear()
        async with self._database.connection() as connection:
            return await jobs.count_set_aside(connection)

    async def _release_held_writes(self) -> None:
        """A post that is released may release others, to any depth."""
        async with self._database.connection() as connection:
            began_ms = milliseconds_of(await clock.next_position(connection))
            await held.queue_missed_releases(connection)
        while True:
            async with self._database.connection() as connection:
                if not await held.any_being_released(connection, began_ms):
                    return
            await self._finish_jobs()

    async def _finish_jobs(self) -> None:
        async with self._database.connection() as connection:
            mark = await clock.next_position(connection)
        self._wake_worker()
        pause = _FIRST_PAUSE_SECONDS
        while True:
            async with self._database.connection() as connection:
                if not await jobs.is_unfinished(connection, mark, every_lane=True):
                    return
            pause = await _rest(pause)

    async def _pass_watermark(self) -> None:
        """It also outlasts the outboxes that this server holds."""
        async with self._database.connection() as connection:
            mark = await clock.next_position(connection)
        horizon, pause = self._caches.horizon, _FIRST_PAUSE_SECONDS
        while horizon.watermark <= mark:
            pause = await _rest(pause)
            await horizon.poll()


async def _rest(seconds: float) -> float:
    await asyncio.sleep(seconds)
    return min(seconds * 1.5, _LONGEST_PAUSE_SECONDS)
