"""A Postgres and a Redis that hold one network, shared by all the contenders."""

import time
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any

import asyncpg
import psutil
from redis.asyncio import Redis

from fanfold_loadtest.bench.cpu import Meter
from fanfold_loadtest.bench.data import tables
from fanfold_loadtest.bench.data.network import Network
from fanfold_loadtest.bench.plan import Plan
from fanfold_loadtest.launcher import OWN_SERVICES_ONLY
from fanfold_server.app.caches import CacheWiring
from fanfold_server.app.server import run_server
from fanfold_server.infra.embedded.services import embedded_services
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.postgres.migrate import migrate, migrations
from fanfold_server.infra.settings import DEFAULT_SCHEMA, Settings

# Only a limit, high enough that nothing is evicted.
_REDIS_MB = 16_384
_PATIENCE_SECONDS = 60


@dataclass
class Stores:
    plan: Plan
    workload: str
    network: Network
    settings: Settings
    postgres_url: str
    redis_url: str
    postgres: tables.Connection
    redis: Redis
    postgres_pid: int
    redis_pid: int
    rival_is_warm: bool = False

    async def meter(self, server_pid: int, application: str) -> Meter:
        """Counts the application's backends, and Postgres's own processes."""
        strangers: Collection[int] = await self.postgres.fetchval(
            "SELECT array_agg(pid) FROM pg_stat_activity "
            "WHERE backend_type = 'client backend' AND application_name <> $1",
            application,
        )
        return Meter(server_pid, self.redis_pid, self.postgres_pid, strangers)

    async def memory_usage(self, key: bytes) -> int:
        return int(await self.redis.memory_usage(key, samples=0) or 0)

    @asynccontextmanager
    async def caches(self, **settings: Any) -> AsyncIterator[CacheWiring]:
        """Fanfold's own cache classes, from a server in this process that nobody calls."""
        async with run_server(self.settings.model_copy(update=settings)) as server:
            yield server.caches


@contextmanager
def stage(doing: str) -> Iterator[None]:
    print(f"{doing} ...", flush=True)
    started = time.monotonic()
    yield
    print(f"{doing} took {time.monotonic() - started:.0f} s", flush=True)


@asynccontextmanager
async def open_stores(plan: Plan, workload: str, network: Network) -> AsyncIterator[Stores]:
    name = network.fingerprint(schema="".join(migrations().values()))
    wanted = Settings(
        postgres_url=None,
        postgres_schema=DEFAULT_SCHEMA,
        redis_url=None,
        data_dir=plan.work_dir / name,
        **OWN_SERVICES_ONLY,
        embedded_redis_mb=_REDIS_MB,
        listen="127.0.0.1:0",
        run_workers=False,
        lease_seconds=_PATIENCE_SECONDS,
        redis_timeout_seconds=_PATIENCE_SECONDS,
    )
    async with AsyncExitStack() as stack:
        settings = await stack.enter_async_context(embedded_services(wanted))
        assert settings.postgres_url
        assert settings.redis_url
        postgres_url = settings.postgres_url.get_secret_value()
        redis_url = settings.redis_url.get_secret_value()
        async with Database(postgres_url, 1, _PATIENCE_SECONDS) as database:
            await migrate(database)
        postgres = await asyncpg.connect(postgres_url)
        stack.callback(postgres.terminate)
        redis = await stack.enter_async_context(
            Redis.from_url(redis_url, socket_timeout=_PATIENCE_SECONDS)
        )
        with stage(f"Loading {len(network.positions):,} posts into Postgres"):
            await tables.load(postgres, network)
        yield Stores(
            plan,
            workload,
            network,
            settings,
            postgres_url,
            redis_url,
            postgres,
            redis,
            postgres_pid=psutil.Process(postgres.get_server_pid()).ppid(),
            redis_pid=(await redis.info("server"))["process_id"],
        )
