"""Keeps an embedded server running."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from signal import Signals
from typing import Protocol

import structlog

from fanfold_server.infra.embedded.folders import opened
from fanfold_server.infra.embedded.home import POLL_SECONDS, START_TIMEOUT_SECONDS, Home, Process
from fanfold_server.infra.embedded.leftovers import take_over
from fanfold_server.infra.errors import SetupError

log = structlog.get_logger()

WATCH_SECONDS = 0.1
FIRST_PAUSE_SECONDS = 0.25
MAX_PAUSE_SECONDS = 10


class Server(Protocol):
    name: str
    url: str
    stop_signal: Signals

    async def prepare(self, home: Home) -> Sequence[str | Path]:
        """Readies the folder for a start, and returns the command."""

    async def is_ready(self) -> bool: ...


@asynccontextmanager
async def supervised(server: Server, parent_folder: Path) -> AsyncIterator[None]:
    """Enters once the server answers. Only a failure of the first start is raised."""
    folder = parent_folder / server.name
    ready = asyncio.Event()
    supervisor = asyncio.create_task(_keep_running(server, folder, ready))
    supervisor.add_done_callback(lambda _: ready.set())
    try:
        await ready.wait()
        if supervisor.done():
            supervisor.result()
        yield
    finally:
        supervisor.cancel()
        await asyncio.wait([supervisor])
        # A busy backend outlives a Postgres that was killed.
        with suppress(OSError, SetupError), opened(folder) as lock:
            await take_over(folder, lock)


async def _keep_running(server: Server, folder: Path, ready: asyncio.Event) -> None:
    pause_seconds = FIRST_PAUSE_SECONDS
    while True:  # Until cancelled.
        started = time.monotonic()
        try:
            await _run_once(server, folder, ready)
        except Exception as error:
            # A clean-up that fails during cancellation must not lead to a restart.
            task = asyncio.current_task()
            if not ready.is_set() or (task and task.cancelling()):
                raise
            if time.monotonic() - started > MAX_PAUSE_SECONDS:
                pause_seconds = FIRST_PAUSE_SECONDS
            log.error(
                "restarting an embedded server",
                server=server.name,
                pause_seconds=pause_seconds,
                reason=str(error),
            )
        await asyncio.sleep(pause_seconds)
        pause_seconds = min(2 * pause_seconds, MAX_PAUSE_SECONDS)


async def _run_once(server: Server, folder: Path, ready: asyncio.Event) -> None:
    async with (
        Home.claim(folder, server.stop_signal) as home,
        home.running(await server.prepare(home)) as process,
    ):
        await _wait_until_ready(server, home, process)
        log.info("embedded server is ready", server=server.name, pid=process.pid)
        ready.set()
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
