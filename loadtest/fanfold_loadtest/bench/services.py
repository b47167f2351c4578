"""A Postgres and a Redis of the benchmark's own, which start empty or as they were left."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import asyncpg
import psutil
from redis.asyncio import Redis

from fanfold_loadtest.bench.data.tables import Connection
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.launcher import OWN_SERVICES_ONLY
from fanfold_server.infra.embedded.services import embedded_services
from fanfold_server.infra.settings import DEFAULT_SCHEMA, Settings

PATIENCE_SECONDS = 60
# Only a limit, high enough that nothing is evicted.
_REDIS_MB = 16_384
_POLL_SECONDS = 0.02
_DRAIN_SECONDS = 120
PENDING_JOBS = "SELECT count(*) FROM fanfold.jobs WHERE state = 'pending'"
PENDING_ACTS = "SELECT coalesce(sum(size), 0) FROM fanfold.new_acts"
PENDING_EVENTS = "SELECT coalesce(sum(size), 0) FROM fanfold.new_events"


@dataclass
class Services:
    settings: Settings
    postgres_url: str
    redis_url: str
    postgres: Connection
    redis: Redis
    postgres_pid: int
    redis_pid: int

    async def pending_falls_to(self, most: float, backlog: str = PENDING_JOBS) -> int:
        """Asks Postgres, since asking a server would add to the CPU that is being measured."""
        for _ in range(int(_DRAIN_SECONDS / _POLL_SECONDS)):
            pending: int = await self.postgres.fetchval(backlog)
            if pending <= most:
                return pending
            await asyncio.sleep(_POLL_SECONDS)
        raise CannotRun(f"the worker did not drain its backlog in {_DRAIN_SECONDS} s")


@asynccontextmanager
async def open_services(data_dir: Path) -> AsyncIterator[Services]:
    wanted = Settings(
        postgres_url=None,
        postgres_schema=DEFAULT_SCHEMA,
        redis_url=None,
        data_dir=data_dir,
        **OWN_SERVICES_ONLY,
        embedded_redis_mb=_REDIS_MB,
        listen="127.0.0.1:0",
        run_workers=False,
        lease_seconds=PATIENCE_SECONDS,
        redis_timeout_seconds=PATIENCE_SECONDS,
    )
    async with AsyncExitStack() as stack:
        settings = await stack.enter_async_context(embedded_services(wanted))
        assert settings.postgres_url
        assert settings.redis_url
        postgres_url = settings.postgres_url.get_secret_value()
        redis_url = settings.redis_url.get_secret_value()
        postgres = await asyncpg.connect(postgres_url)
        stack.callback(postgres.terminate)
        redis = await stack.enter_async_context(
            Redis.from_url(redis_url, socket_timeout=PATIENCE_SECONDS)
        )
        yield Services(
            settings,
            postgres_url,
            redis_url,
            postgres,
            redis,
            postgres_pid=psutil.Process(postgres.get_server_pid()).ppid(),
            redis_pid=(await redis.info("server"))["process_id"],
        )
