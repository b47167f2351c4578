"""Runs several server processes on one port, and replaces those that die."""

import asyncio
import multiprocessing
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import structlog

from fanfold_server.app.server import run_server
from fanfold_server.cli.signals import calm_the_collector, run_until_signalled
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background
from fanfold_server.infra.telemetry import metrics_page

log = structlog.get_logger()

_RESTART_PAUSE_SECONDS = 0.5
_STOP_SECONDS = 30
# gRPC does not survive a fork.
_SPAWNING = multiprocessing.get_context("spawn")


@asynccontextmanager
async def run_processes(settings: Settings) -> AsyncIterator[str]:
    """Yields the address, once every process serves. The kernel deals connections among them."""
    listen = settings.metrics_listen
    with (
        _reserve(settings.listen) as address,
        metrics_page.serving_for_children(listen) if listen else nullcontext(),
    ):
        settings = settings.model_copy(update={"listen": address})
        children, keepers = [_Child(settings) for _ in range(settings.processes)], Background()
        try:
            for child in children:
                child.start()
            for child in children:
                await child.until_serving()
            for child in children:
                keepers.spawn(child.keep_alive())
            yield address
        finally:
            await keepers.close()
            await asyncio.gather(*(child.stop(settings.drain_seconds) for child in children))


@contextmanager
def _reserve(listen: str) -> Iterator[str]:
    """Binds without sharing first, so that a port which another server holds is refused."""
    host, _, port = listen.rpartition(":")
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    with socket.socket(family) as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            held.bind((host.strip("[]"), int(port)))
        except OSError as error:
            raise SetupError(f"cannot listen on {listen}: {error.strerror}") from None
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        yield f"{host}:{held.getsockname()[1]}"


class _Child:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: BaseProcess | None = None

    def start(self) -> None:
        self._pipe, theirs = _SPAWNING.Pipe()
        with theirs:
            self._process = _SPAWNING.Process(target=_main, args=(self._settings, theirs))
            self._process.start()

    async def until_serving(self) -> None:
        await _readable(self._pipe.fileno())
        try:
            problem = self._pipe.recv()
        except EOFError:
            problem = "a server process ended as it started"
        if problem:
            raise SetupError(problem)

    async def keep_alive(self) -> None:
        while process := self._process:
            await _readable(process.sentinel)
            await self.stop(0)
            log.warning("replacing a server process", pid=process.pid, status=process.exitcode)
            await asyncio.sleep(_RESTART_PAUSE_SECONDS)
            self.start()
            try:
                await self.until_serving()
            except SetupError as error:
                log.warning("a server process could not start", cause=str(error))

    async def stop(self, drain_seconds: float) -> None:
        if process := self._process:
            process.terminate()
            try:
                await asyncio.wait_for(_readable(process.sentinel), drain_seconds + _STOP_SECONDS)
            except TimeoutError:
                process.kill()
            process.join()
            metrics_page.forget_child(process.pid)
            self._pipe.close()
            self._process = None


async def _readable(descriptor: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)


def _main(settings: Settings, parent: Connection) -> None:
    async def serve() -> None:
        try:
            async with run_server(settings):
                calm_the_collector()
                parent.send(None)
                # The parent never writes, so this is its death.
                await _readable(parent.fileno())
        except SetupError as error:
            parent.send(str(error))

    run_until_signalled(serve())
