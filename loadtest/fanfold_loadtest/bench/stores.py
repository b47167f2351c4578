"""A Postgres and a Redis that hold one network, shared by all the contenders."""

import time
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any

from fanfold_loadtest.bench.cpu import Meter
from fanfold_loadtest.bench.data import tables
from fanfold_loadtest.bench.data.network import Network
from fanfold_loadtest.bench.plan import Plan
from fanfold_loadtest.bench.services import PATIENCE_SECONDS, Services, open_services
from fanfold_server.app.caches import CacheWiring
from fanfold_server.app.server import run_server
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.postgres.migrate import migrate, migrations


@dataclass
class Stores(Services):
    plan: Plan
    workload: str
    network: Network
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
    async with open_services(plan.work_dir / name) as services:
        async with Database(services.postgres_url, 1, PATIENCE_SECONDS) as database:
            await migrate(database)
        with stage(f"Loading {len(network.positions):,} posts into Postgres"):
            await tables.load(services.postgres, network)
        yield Stores(**vars(services), plan=plan, workload=workload, network=network)
