"""Where a worker gets its jobs. Whatever carries them, their state is in Postgres."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from fanfold_server.infra.queues import Queue
from fanfold_server.jobs.model import Job


class JobSource(Protocol):
    # Set when there may be new jobs to claim.
    news: asyncio.Event

    async def claim(self, room: Mapping[Queue, int]) -> list[Job]:
        """Claims due jobs. One that is not finished or renewed in time becomes due again."""

    async def renew(self, running: Sequence[Job]) -> None: ...

    async def checkpoint(self, job: Job, progress: Any) -> None:
        """Saves where to resume."""

    async def finish(self, finished: Sequence[Job]) -> None: ...

    async def release(self, job: Job) -> None:
        """Puts back a job that failed through an outage.

        This never counts as one of its attempts.
        """

    async def fail(self, job: Job, error: str) -> None:
        """The job is tried again after a pause or, once its attempts are used up, dead-lettered."""
