"""Stores for one measure alone, with the schema of the version that will serve from them."""

import asyncio
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fanfold_loadtest import launcher
from fanfold_loadtest.bench import contenders
from fanfold_loadtest.bench.data import tables
from fanfold_loadtest.bench.data.network import Network
from fanfold_loadtest.bench.plan import Plan
from fanfold_loadtest.bench.services import open_services
from fanfold_loadtest.bench.stores import Stores, stage
from fanfold_loadtest.errors import CannotRun


@asynccontextmanager
async def fresh_stores(
    plan: Plan, network: Network, program: Path = launcher.FANFOLD
) -> AsyncIterator[Stores]:
    with TemporaryDirectory(dir=plan.work_dir) as folder:
        async with open_services(Path(folder)) as services:
            command, env = [str(program), "migrate"], contenders.environment(services)
            done = await asyncio.to_thread(
                subprocess.run, command, env=env, capture_output=True, text=True, check=False
            )
            if done.returncode:
                raise CannotRun(f"{program} did not make its tables:\n{done.stderr}")
            with stage(f"Loading {len(network.positions):,} posts into Postgres"):
                await tables.load(services.postgres, network)
            yield Stores(**vars(services), plan=plan, workload="generated", network=network)
