"""Runs one embedded server: starts it, waits until it answers, and watches it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from signal import Signals
from typing import NoReturn, Protocol

import structlog

from fanfold_server.infra.embedded.folders import opened
from fanfold_server.infra.embedded.home import POLL_SECONDS, START_TIMEOUT_SECONDS, Home, Process
from fanfold_server.infra.embedded.leftovers import take_over
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.supervisor import supervised

log = structlog.get_logger()

WATCH_SECONDS = 0.1


class Server(Protocol):
    name: str
    url: str
    stop_signal: Signals

    async def prepare(self, home: Home) -> Sequence[str | Path]:
        """Readies the folder for a start, and returns the command."""

    async def is_ready(self) -> bool: ...


@asynccontextmanager
async def running(server: Server, parent_folder: Path) -> AsyncIterator[None]:
    """Enters once the server answers, and restarts it whenever it dies."""
    folder = parent_folder / server.name
    try:
        async with supervised(server.name, partial(_run_once, server, folder)):
            yield
    finally:
        # A backend that is busy with a query outlives a Postgres that was killed.
        with suppress(OSError, SetupError), opened(folder) as lock:
            await take_over(folder, lock)


async def _run_once(server: Server, folder: Path, on_ready: Callable[[], None]) -> NoReturn:
    async with (
        Home.claim(folder, server.stop_signal) as home,
        home.running(await server.prepare(home)) as process,
    ):
        await _wait_until_ready(server, home, process)
        log.info("embedded server is ready", server=server.name, pid=process.pid)
        on_ready()
        while process.poll() is None:
            # A full disk or a deleted log is no reason to stop a working server.
            with suppress(OSError):
                home.rotate_full_log()
            await asyncio.sleep(WATCH_SECONDS)
        raise SetupError(f"{server.name} exited with status {process.returncode}")


async def _wait_until_ready(server: Server, home: Home, process: Process) -> None:
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while not await server.is_ready():
        if process.poll() is not None:
            raise home.failure(f"{server.name} could not start (status {process.returncode})")
        if time.monotonic() > deadline:
            raise home.failure(f"{server.name} did not answer in {START_TIMEOUT_SECONDS} s")
        await asyncio.sleep(POLL_SECONDS)
