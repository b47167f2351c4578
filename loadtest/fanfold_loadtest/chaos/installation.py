"""The four processes of a run: Postgres, Redis, a server and a worker."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.fleet.postgres_server import PostgresServer, new_postgres
from fanfold_loadtest.fleet.proxy import Proxy, proxying
from fanfold_loadtest.fleet.redis_server import RedisServer
from fanfold_loadtest.launcher import FANFOLD, environment

_START_SECONDS = 60


class Command:
    """A `fanfold` process that can be killed and started again."""

    def __init__(self, arguments: list[str], env: dict[str, str], log: TextIO) -> None:
        self.env = env
        self.arguments = arguments
        self._log = log
        self._process: asyncio.subprocess.Process | None = None

    async def start(self) -> str:
        """Returns the line that it prints when it is ready."""
        self._process = await asyncio.create_subprocess_exec(
            FANFOLD,
            *self.arguments,
            env=self.env,
            stdout=asyncio.subprocess.PIPE,
            stderr=self._log,
        )
        assert self._process.stdout
        with suppress(TimeoutError):
            if greeting := await asyncio.wait_for(self._process.stdout.readline(), _START_SECONDS):
                return greeting.decode()
        raise CannotRun(f"`fanfold {self.arguments[0]}` did not start; see {self._log.name}")

    def send_signal(self, number: int) -> None:
        assert self._process
        self._process.send_signal(number)

    async def kill(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()
            await self._process.communicate()


@dataclass
class Installation:
    address: str
    server: Command
    worker: Command
    # The primaries, which a fault may replace, and the addresses by which Fanfold knows them.
    postgres: PostgresServer
    redis: RedisServer
    postgres_address: Proxy
    redis_address: Proxy
    # For the servers that faults start.
    daemons: ExitStack


@asynccontextmanager
async def installed(settings: Mapping[str, object], log: TextIO) -> AsyncIterator[Installation]:
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="fanfold-chaos-"))
        postgres = stack.enter_context(new_postgres())
        redis = stack.enter_context(RedisServer(Path(folder)))
        daemons = stack.enter_context(ExitStack())
        postgres_address = await stack.enter_async_context(proxying(postgres.port))
        redis_address = await stack.enter_async_context(proxying(redis.port))
        env = environment(
            **settings,
            postgres_url=postgres.url(postgres_address.port),
            redis_url=f"redis://127.0.0.1:{redis_address.port}",
            listen="127.0.0.1:0",
        )
        server = Command(["serve", "--no-workers"], env, log)
        worker = Command(["worker"], env, log)
        # Their data is about to be removed, so there is nothing to drain for.
        stack.push_async_callback(server.kill)
        stack.push_async_callback(worker.kill)
        address = (await server.start()).split()[-1]
        server.env = env | {"FANFOLD_LISTEN": address}
        await worker.start()
        yield Installation(
            address, server, worker, postgres, redis, postgres_address, redis_address, daemons
        )
