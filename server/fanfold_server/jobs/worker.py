"""Claims jobs for the lanes that have room, runs them, and records how they ended."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

import structlog

from fanfold_server.app.caches import Caches
from fanfold_server.app.jobs import Handlers, Release
from fanfold_server.infra.errors import SetupError, Unavailable
from fanfold_server.infra.positions import milliseconds_of
from fanfold_server.infra.queues import Queue
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background
from fanfold_server.infra.telemetry import metrics
from fanfold_server.infra.telemetry.logs import describe
from fanfold_server.jobs.model import Job, JobKind
from fanfold_server.jobs.source import JobSource

if TYPE_CHECKING:
    from fanfold_server.media.jobs import MediaJobs

log = structlog.get_logger()

_JOBS_AT_ONCE = {
    Queue.SMALL: 32,
    Queue.LARGE: 2,
    Queue.FOLLOW: 8,
    Queue.REACTION: 16,
    Queue.ACCOUNT: 2,
    Queue.IMPORT: 1,
    Queue.REBUILD: 2,
}
# Under load, the jobs of half a poll share one claim. With a backlog, those of this long do.
_GATHER_SECONDS = 0.005
_DRAIN_SECONDS = 2


class Worker:
    def __init__(
        self,
        source: JobSource,
        caches: Caches,
        media: "MediaJobs | None",
        release: Release,
        background: Background,
        settings: Settings,
    ) -> None:
        self.handlers = Handlers(caches, source.checkpoint, media, release, settings)
        self._jobs_at_once = _JOBS_AT_ONCE | (media.jobs_at_once if media else {})
        if queues := settings.worker_lanes:
            if idle := [queue for queue in queues if queue not in self._jobs_at_once]:
                raise SetupError(f"the lane {idle[0]} is for uploads, and needs s3_bucket")
            self._jobs_at_once = {queue: self._jobs_at_once[queue] for queue in queues}
        self._source = source
        self._background = background
        self._settings = settings
        self._running: dict[asyncio.Task[None], Job] = {}
        # The running jobs whose claims are renewed.
        self._held: dict[int, Job] = {}
        self._renewing = asyncio.Lock()
        self._finished: list[Job] = []
        self._full_queues: set[Queue] = set()
        self._woken = source.news
        self._stopping = False

    def start(self) -> None:
        self._background.repeat("worker", self._settings.poll_seconds, self._work)
        self._background.repeat("claims", self._settings.lease_seconds / 3, self._renew_claims)

    def wake(self) -> None:
        """Spares a job that this process just committed the wait for the next poll."""
        self._woken.set()

    async def drain(self) -> None:
        """Takes no more jobs, and gives the running ones a moment. The rest are claimed again."""
        self._stopping = True
        if self._running:
            await asyncio.wait(self._running, timeout=_DRAIN_SECONDS)
        with suppress(Unavailable):
            await self._record_finished()

    async def _work(self) -> None:
        while not self._stopping:
            self._woken.clear()
            await self._record_finished()
            is_busy = await self._claim() and not self._full_queues
            await asyncio.sleep(self._settings.poll_seconds / 2 if is_busy else _GATHER_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(self._settings.poll_seconds):
                    await self._woken.wait()

    async def _claim(self) -> bool:
        busy = Counter(job.queue for job in self._running.values())
        room = {queue: most - busy[queue] for queue, most in self._jobs_at_once.items()}
        claimed = await self._source.claim(room)
        running = {job.position for job in self._running.values()}
        for job in claimed:
            room[job.queue] -= 1
            # After an outage, a claim can have lapsed and come back to this worker.
            if job.position not in running:
                task = self._background.spawn(self._run(job))
                self._running[task] = job
                task.add_done_callback(self._make_room)
        self._full_queues = {queue for queue, left in room.items() if not left}
        return bool(claimed)

    async def _renew_claims(self) -> None:
        """A lapsed claim counts as an attempt, and a slow Postgres is not the job's fault."""
        async with self._renewing:
            if self._held:
                await self._source.renew(list(self._held.values()))

    async def _run(self, job: Job) -> None:
        if job.kind not in list(JobKind):
            # During an upgrade, a newer worker will take it.
            await self._source.release(job)
            return
        if job.attempts > self._settings.job_attempts:
            await self._source.fail(job, "its workers died or stalled")
            return
        try:
            await self._run_claimed(job)
        except Unavailable:
            await self._source.release(job)
        except Exception as error:
            log.exception("a job failed", job=job.position, kind=job.kind, attempts=job.attempts)
            await self._source.fail(job, describe(error))
        else:
            self._finished.append(job)
            if job.kind == JobKind.POST:
                lag = time.time() - milliseconds_of(job.position) / 1000
                metrics.FANOUT_LAG_SECONDS.labels(job.queue).observe(max(0, lag))

    async def _run_claimed(self, job: Job) -> None:
        self._held[job.position] = job
        try:
            await self.handlers.run(job)
        except Exception:
            # A renewal that came after the job's release would put it off for a whole lease.
            async with self._renewing:
                del self._held[job.position]
            raise
        finally:
            self._held.pop(job.position, None)

    def _make_room(self, task: asyncio.Task[None]) -> None:
        if self._running.pop(task).queue in self._full_queues:
            self.wake()

    async def _record_finished(self) -> None:
        if finished := self._finished[:]:
            await self._source.finish(finished)
            recorded = {job.position for job in finished}
            self._finished = [job for job in self._finished if job.position not in recorded]
