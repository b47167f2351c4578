"""One version under test: its server and its worker, on a Postgres and a Redis of its own."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import grpc
import psutil

from fanfold.v1.admin_pb2 import ListEventsRequest, WarmFeedsRequest
from fanfold.v1.admin_pb2_grpc import AdminServiceStub
from fanfold.v1.feed_pb2_grpc import FeedServiceStub
from fanfold_loadtest import launcher
from fanfold_loadtest.bench.children import child
from fanfold_loadtest.bench.contenders import CALL_OPTIONS, environment, make_calls
from fanfold_loadtest.bench.cpu import Cost, Meter
from fanfold_loadtest.bench.plan import Plan
from fanfold_loadtest.bench.services import (
    PATIENCE_SECONDS,
    PENDING_ACTS,
    PENDING_EVENTS,
    Services,
    open_services,
)
from fanfold_loadtest.errors import CannotRun

THIS, OTHER = "this", "other"
_READERS_PER_WARMING = 500
_PAUSE_TRIES, _PAUSE_SECONDS = 100, 0.02
_HAS_EVENTS = "SELECT to_regclass('fanfold.events') IS NOT NULL"
_WORKER_HOLDS_LOCKS = (
    "SELECT count(*) > 0 FROM pg_locks JOIN pg_stat_activity USING (pid) "
    "WHERE application_name = 'worker'"
)


class Version:
    def __init__(
        self,
        name: str,
        services: Services,
        channel: grpc.aio.Channel,
        server: int,
        worker: int,
        has_events: bool,
    ) -> None:
        """`server` and `worker` are process IDs."""
        self.name = name
        # An older version has neither events nor notifications.
        self.has_events = has_events
        self.postgres = services.postgres
        self._services = services
        self._worker = psutil.Process(worker)
        self._is_paused = False
        self._methods = vars(FeedServiceStub(channel)) | vars(AdminServiceStub(channel))
        own_backend = services.postgres.get_server_pid()
        self.meter = Meter(server, services.redis_pid, services.postgres_pid, [own_backend], worker)

    def call(self, method: str, request: object) -> Any:
        return self._methods[method](request, **CALL_OPTIONS)

    @asynccontextmanager
    async def jobs_paused(self) -> AsyncIterator[None]:
        """Suspends the worker. A new one would add the cost of connecting to its first jobs."""
        try:
            await self._suspend_worker()
            self._is_paused = True
            yield
        finally:
            self._is_paused = False
            self._worker.resume()

    async def _suspend_worker(self) -> None:
        """Outside a transaction, or the writes might wait for it."""
        for _ in range(_PAUSE_TRIES):
            self._worker.suspend()
            await asyncio.sleep(_PAUSE_SECONDS)
            if not await self.postgres.fetchval(_WORKER_HOLDS_LOCKS):
                return
            self._worker.resume()
            await asyncio.sleep(_PAUSE_SECONDS)
        raise CannotRun(f"the worker of {self.name} version never let go of its locks")

    async def finish_jobs(self) -> None:
        """With the rest of the background work: notifications, and the numbering of events."""
        await self._services.pending_falls_to(0)
        if self.has_events:
            await self._services.pending_falls_to(0, PENDING_ACTS)
            # This numbers the last events now. Waiting for the worker would add its idle time.
            await self.call("ListEvents", ListEventsRequest(from_now=True))
            await self._services.pending_falls_to(0, PENDING_EVENTS)

    async def cost(
        self, calls: Iterable[Callable[[], Awaitable[object]]], in_flight: int, operations: int
    ) -> Cost:
        """CPU for each operation. That includes its jobs, unless they are paused."""
        before = self.meter.read()
        await make_calls(calls, in_flight)
        if not self._is_paused:
            await self.finish_jobs()
        return self.meter.read().each(before, operations)

    async def warm(self, readers: Sequence[str]) -> int:
        """Makes these readers' timelines live. Returns how many were not."""
        built = 0
        for start in range(0, len(readers), _READERS_PER_WARMING):
            request = WarmFeedsRequest(user_ids=readers[start : start + _READERS_PER_WARMING])
            built += (await self.call("WarmFeeds", request)).built
        return built


@asynccontextmanager
async def both_versions(plan: Plan, **settings: object) -> AsyncIterator[list[Version]]:
    """They start empty."""
    assert plan.against
    # A worker that was suspended must not take the pause for a database that does not answer.
    settings |= dict.fromkeys(
        ["postgres_timeout_seconds", "redis_timeout_seconds"], PATIENCE_SECONDS
    )
    async with (
        _starting(OTHER, plan.against, plan, settings) as other,
        _starting(THIS, launcher.FANFOLD, plan, settings) as this,
    ):
        yield [await other(), await this()]


async def on_each(versions: Iterable[Version], step: Callable[[Version], Awaitable[None]]) -> None:
    """Side by side, so only for work that is not measured."""
    await asyncio.gather(*map(step, versions))


@asynccontextmanager
async def _starting(
    name: str, program: Path, plan: Plan, settings: dict[str, object]
) -> AsyncIterator[Callable[[], Awaitable[Version]]]:
    """Yields a function that waits until it is ready, so that both can start at once."""
    log = plan.reports / f"bench-writes-{name}.log"
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory(dir=plan.work_dir))
        services = await stack.enter_async_context(open_services(Path(folder)))
        env = environment(services, **settings)
        command = [str(program), "serve", "--no-workers", "--listen", "127.0.0.1:0"]
        server = await stack.enter_async_context(child(command, log, env))
        worker_env = env | {"PGAPPNAME": "worker"}
        worker = await stack.enter_async_context(child([program, "worker"], log, worker_env))

        async def ready() -> Version:
            address = (await server.read_line()).split()[-1]
            await worker.read_line()
            channel = await stack.enter_async_context(grpc.aio.insecure_channel(address))
            has_events = await services.postgres.fetchval(_HAS_EVENTS)
            return Version(name, services, channel, server.pid, worker.pid, has_events)

        yield ready
