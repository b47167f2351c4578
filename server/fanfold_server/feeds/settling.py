"""Waits until the writes so far show in this server's feeds and notifications."""

import asyncio
from collections.abc import Callable

from fanfold_hotpath.post_cache import PostCache
from fanfold_server.accounts import counts
from fanfold_server.events import log, reports
from fanfold_server.infra.cluster import clock
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.positions import milliseconds_of
from fanfold_server.infra.postgres.database import Database
from fanfold_server.jobs import store as jobs
from fanfold_server.posts import deferred

_MAX_SECONDS = 600
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.002, 0.25


class Settling:
    def __init__(
        self,
        database: Database,
        cluster: ClusterState,
        lru: PostCache,
        wake_worker: Callable[[], None],
    ) -> None:
        self._database = database
        self._cluster = cluster
        self._lru = lru
        self._wake_worker = wake_worker

    async def wait(self) -> int:
        """Returns how many jobs are dead-lettered."""
        try:
            async with asyncio.timeout(_MAX_SECONDS):
                await self._release_deferred_writes()
                await self._finish_notifying()
                # Twice, since a deleted user's job queues further jobs.
                for _ in range(2):
                    await self._finish_jobs()
                await counts.compact(self._database)
                await self._finish_jobs()
                await self._pass_watermark()
                await log.number_all(self._database)
        except TimeoutError:
            raise Unavailable(
                "STILL_BEHIND", "jobs are still unfinished after 10 minutes"
            ) from None
        # Another process may have run the jobs, which leaves this one's cached posts stale.
        self._lru.clear()
        async with self._database.connection() as connection:
            return await jobs.count_dead_letters(connection)

    async def _release_deferred_writes(self) -> None:
        """Loops, since a released write may create a post that further writes are waiting for."""
        async with self._database.connection() as connection:
            began_ms = milliseconds_of(await clock.next_position(connection))
            await deferred.queue_missed_releases(connection)
        while True:
            async with self._database.connection() as connection:
                if not await deferred.any_being_released(connection, began_ms):
                    return
            await self._finish_jobs()

    async def _finish_notifying(self) -> None:
        async with self._database.connection() as connection:
            newest, pause = await reports.newest_act(connection), _FIRST_PAUSE_SECONDS
        while True:
            async with self._database.connection() as connection:
                oldest = await reports.oldest_act(connection)
            if oldest is None or oldest > newest:
                return
            pause = await _rest(pause)

    async def _finish_jobs(self) -> None:
        async with self._database.connection() as connection:
            now = await clock.next_position(connection)
        self._wake_worker()
        pause = _FIRST_PAUSE_SECONDS
        while True:
            async with self._database.connection() as connection:
                if not await jobs.is_unfinished(connection, now, every_queue=True):
                    return
            pause = await _rest(pause)

    async def _pass_watermark(self) -> None:
        """Waits for the watermark to pass now.

        By then this server's cached outboxes have expired.
        """
        async with self._database.connection() as connection:
            now = await clock.next_position(connection)
        cluster, pause = self._cluster, _FIRST_PAUSE_SECONDS
        while cluster.watermark <= now:
            pause = await _rest(pause)
            await cluster.poll()


async def _rest(seconds: float) -> float:
    await asyncio.sleep(seconds)
    return min(seconds * 1.5, _LONGEST_PAUSE_SECONDS)
