"""Where a worker gets its jobs. Whatever carries them, their state is in Postgres."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from fanfold_server.infra.queues import Queue
from fanfold_server.jobs.model import Job


class JobSource(Protocol):
    # Set when a claim may find more than it did.
    news: asyncio.Event

    async def claim(self, room: Mapping[Queue, int]) -> list[Job]:
        """Due jobs that nobody holds. One that is not finished or renewed in time is due again."""

    async def renew(self, running: Sequence[Job]) -> None: ...

    async def checkpoint(self, job: Job, progress: Any) -> None:
        """Saves where to resume."""

    async def finish(self, finished: Sequence[Job]) -> None: ...

    async def release(self, job: Job) -> None:
        """For a job that is not at fault: however long an outage lasts, it sets none aside."""

    async def fail(self, job: Job, error: str) -> None:
        """The job is tried again after a pause or, past its attempts, set aside."""
