"""Claims jobs for the queues that have room, runs them, and records how they ended."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress

import structlog

from fanfold_server.infra.errors import SetupError, Unavailable
from fanfold_server.infra.positions import milliseconds_of
from fanfold_server.infra.queues import Queue
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background
from fanfold_server.infra.telemetry import metrics
from fanfold_server.infra.telemetry.logs import describe
from fanfold_server.jobs.model import Job, JobKind
from fanfold_server.jobs.source import JobSource

log = structlog.get_logger()

JOBS_AT_ONCE = {
    Queue.SMALL: 128,
    Queue.LARGE: 2,
    Queue.FOLLOW: 64,
    Queue.REACTION: 128,
    Queue.ACCOUNT: 2,
    Queue.IMPORT: 1,
    Queue.REBUILD: 2,
}
# Their jobs are short, so those of one kind share their queries and their round trips to Redis.
_QUEUES_RUN_TOGETHER = Queue.SMALL, Queue.FOLLOW, Queue.REACTION
# Under load, the jobs of half a poll share one claim. With a backlog, those of this long do.
_GATHER_SECONDS = 0.005
_DRAIN_SECONDS = 2

# Runs jobs of one kind. If it fails, it may be given them again one by one.
Handler = Callable[[Sequence[Job]], Awaitable[None]]


class Handlers:
    def __init__(self, by_kind: Mapping[JobKind, Handler]) -> None:
        self._by_kind = by_kind

    async def run(self, *jobs: Job) -> None:
        await self._by_kind[JobKind(jobs[0].kind)](jobs)


class Worker:
    def __init__(
        self,
        source: JobSource,
        handlers: Handlers,
        jobs_at_once: Mapping[Queue, int],
        background: Background,
        settings: Settings,
    ) -> None:
        self.handlers = handlers
        self._jobs_at_once = jobs_at_once
        if queues := settings.worker_lanes:
            if idle := [queue for queue in queues if queue not in jobs_at_once]:
                raise SetupError(f"the lane {idle[0]} is for uploads, and needs s3_bucket")
            self._jobs_at_once = {queue: jobs_at_once[queue] for queue in queues}
        self._source = source
        self._background = background
        self._settings = settings
        self._running: dict[asyncio.Task[None], Sequence[Job]] = {}
        # The running jobs whose claims are renewed, by position.
        self._claimed: dict[int, Job] = {}
        self._renewing = asyncio.Lock()
        self._finished: list[Job] = []
        self._full_queues: set[Queue] = set()
        self._woken = source.news
        self._stopping = False

    def start(self) -> None:
        self._background.repeat("worker", self._settings.poll_seconds, self._work)
        self._background.repeat("claims", self._settings.lease_seconds / 3, self._renew_claims)

    async def drain(self) -> None:
        """Takes no more jobs, and gives the running ones a moment. The rest are claimed again."""
        self._stopping = True
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                while self._running:
                    await asyncio.wait(self._running)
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
        busy = Counter(job.queue for jobs in self._running.values() for job in jobs)
        room = {queue: max(0, most - busy[queue]) for queue, most in self._jobs_at_once.items()}
        claimed = await self._source.claim(room)
        running = {job.position for jobs in self._running.values() for job in jobs}
        groups = defaultdict[object, list[Job]](list)
        for job in claimed:
            room[job.queue] -= 1
            # After an outage, a claim can have expired and come back to this worker.
            if job.position not in running:
                group = (job.queue, job.kind) if _runs_with_others(job) else job.position
                groups[group].append(job)
        for jobs in groups.values():
            self._start(jobs)
        self._full_queues = {queue for queue, left in room.items() if not left}
        return bool(claimed)

    def _start(self, jobs: Sequence[Job]) -> None:
        task = self._background.spawn(self._run(jobs))
        self._running[task] = jobs
        task.add_done_callback(self._make_room)

    async def _renew_claims(self) -> None:
        """An expired claim counts as an attempt, and a slow Postgres is not the job's fault."""
        async with self._renewing:
            if self._claimed:
                await self._source.renew(list(self._claimed.values()))

    async def _run(self, jobs: Sequence[Job]) -> None:
        job = jobs[0]
        if job.kind not in list(JobKind):
            # During an upgrade, a newer worker will take it.
            await asyncio.gather(*map(self._source.release, jobs))
            return
        if len(jobs) == 1 and job.attempts > self._settings.job_attempts:
            await self._source.fail(job, "its workers died or stalled")
            return
        try:
            await self._run_claimed(jobs)
        except Exception as error:
            if len(jobs) > 1:
                # One bad job, or one node of a cluster that is down, must not fail the others.
                for job in jobs:
                    self._start([job])
            elif isinstance(error, Unavailable):
                await self._source.release(job)
            else:
                log.exception(
                    "a job failed", job=job.position, kind=job.kind, attempts=job.attempts
                )
                await self._source.fail(job, describe(error))
        else:
            self._finished += jobs
            if job.kind == JobKind.POST:
                now, lags = time.time(), metrics.FANOUT_LAG_SECONDS.labels(job.queue)
                for job in jobs:
                    lags.observe(max(0, now - milliseconds_of(job.position) / 1000))

    async def _run_claimed(self, jobs: Sequence[Job]) -> None:
        def stop_renewing() -> None:
            for job in jobs:
                self._claimed.pop(job.position, None)

        self._claimed |= {job.position: job for job in jobs}
        try:
            await self.handlers.run(*jobs)
        except Exception:
            # A renewal that came after the job's release would put it off for a whole lease.
            async with self._renewing:
                stop_renewing()
            raise
        finally:
            stop_renewing()

    def _make_room(self, task: asyncio.Task[None]) -> None:
        if self._running.pop(task)[0].queue in self._full_queues:
            self._woken.set()

    async def _record_finished(self) -> None:
        if finished := self._finished[:]:
            await self._source.finish(finished)
            recorded = {job.position for job in finished}
            self._finished = [job for job in self._finished if job.position not in recorded]


def _runs_with_others(job: Job) -> bool:
    """A job that has failed before runs alone, and so does a release, which may take long."""
    return job.queue in _QUEUES_RUN_TOGETHER and job.attempts == 1 and job.kind != JobKind.RELEASE
