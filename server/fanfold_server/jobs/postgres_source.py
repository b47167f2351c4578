"""Takes jobs straight from their table."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from typing import Any

from fanfold_server.infra.positions import milliseconds_of
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.queues import MEDIA_QUEUES, Queue
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs import store as jobs
from fanfold_server.jobs.model import Job

_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 5
_OUTAGE_PAUSE_SECONDS = 0.25
_LONGEST_MEDIA_PAUSE_SECONDS = 60


class PostgresJobs:
    """A claim is a time in the job's row, so no transaction stays open during a fan-out."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self.news = asyncio.Event()

    async def claim(self, room: Mapping[Queue, int]) -> list[Job]:
        async with self._database.connection() as connection:
            return await jobs.claim(connection, room, self._settings.lease_seconds)

    async def renew(self, running: Sequence[Job]) -> None:
        async with self._database.connection() as connection:
            positions = [job.position for job in running]
            await jobs.renew(connection, positions, self._settings.lease_seconds)

    async def checkpoint(self, job: Job, progress: Any) -> None:
        async with self._database.connection() as connection:
            await jobs.checkpoint(connection, job.position, progress)

    async def finish(self, finished: Sequence[Job]) -> None:
        positions = [job.position for job in finished]
        async with self._database.connection() as connection:
            await jobs.finish(connection, positions, self._database.incarnation)

    async def release(self, job: Job) -> None:
        pause = _OUTAGE_PAUSE_SECONDS
        if job.queue in MEDIA_QUEUES:
            # Each try downloads and decodes a file, so the older the job, the longer it rests.
            age_seconds = time.time() - milliseconds_of(job.position) / 1000
            pause = min(max(pause, age_seconds / 2), _LONGEST_MEDIA_PAUSE_SECONDS)
        async with self._database.connection() as connection:
            await jobs.postpone(connection, job.position, pause, error=None)

    async def fail(self, job: Job, error: str) -> None:
        async with self._database.connection() as connection:
            if self._is_spent(job):
                await jobs.dead_letter(connection, job.position, error)
            else:
                pause = min(_FIRST_PAUSE_SECONDS * 2**job.attempts, _LONGEST_PAUSE_SECONDS)
                await jobs.postpone(connection, job.position, pause, error)

    def _is_spent(self, job: Job) -> bool:
        return job.attempts >= self._settings.job_attempts
