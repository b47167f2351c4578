"""Runs several server processes on one port, and replaces those that die."""

import asyncio
import multiprocessing
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import NoReturn

from fanfold_server.api.server import Addresses
from fanfold_server.app.server import run_server
from fanfold_server.cli.signals import calm_the_collector, run_until_signalled
from fanfold_server.infra.addresses import host_and_port, with_port
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.supervisor import supervised
from fanfold_server.infra.telemetry import metrics_page

_STOP_SECONDS = 30
# gRPC does not survive a fork.
_SPAWNING = multiprocessing.get_context("spawn")


@asynccontextmanager
async def run_processes(settings: Settings) -> AsyncIterator[Addresses]:
    """Yields the addresses, once every process serves. The kernel spreads connections over them."""
    listen = settings.metrics_listen
    with (
        _reserve(settings.listen) as address,
        _reserve(settings.http_listen) if settings.http_listen else nullcontext() as http_address,
        metrics_page.serving_for_children(listen) if listen else nullcontext(),
    ):
        # The kernel would let the two share it, and hand each the other's callers.
        if http_address and host_and_port(http_address)[1] == host_and_port(address)[1]:
            raise SetupError("listen and http_listen need different ports")
        settings = settings.model_copy(update={"listen": address, "http_listen": http_address})
        async with supervised("fanfold", partial(_run_once, settings), settings.processes):
            yield Addresses(address, http_address)


@contextmanager
def _reserve(listen: str) -> Iterator[str]:
    """Binds without sharing first, so that a port which another server holds is refused."""
    family = socket.AF_INET6 if listen.startswith("[") else socket.AF_INET
    with socket.socket(family) as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            reserved.bind(host_and_port(listen))
        except OSError as error:
            raise SetupError(f"cannot listen on {listen}: {error.strerror}") from None
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        yield with_port(listen, reserved.getsockname()[1])


async def _run_once(settings: Settings, on_ready: Callable[[], None]) -> NoReturn:
    pipe, childs_end = _SPAWNING.Pipe()
    with pipe:
        with childs_end:
            process = _SPAWNING.Process(target=_main, args=(settings, childs_end))
            process.start()
        try:
            await _wait_until_serving(pipe)
            on_ready()
            await _readable(process.sentinel)
        finally:
            await _stop(process, settings.drain_seconds)
    raise SetupError(f"the server process {process.pid} exited with status {process.exitcode}")


async def _wait_until_serving(pipe: Connection) -> None:
    await _readable(pipe.fileno())
    try:
        problem = pipe.recv()
    except EOFError:
        problem = "a server process ended as it started"
    if problem:
        raise SetupError(problem)


async def _stop(process: BaseProcess, drain_seconds: float) -> None:
    process.terminate()
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(_readable(process.sentinel), drain_seconds + _STOP_SECONDS)
    finally:
        process.kill()
        process.join()
        metrics_page.forget_child(process.pid)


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
                # The parent never writes, so the pipe becomes readable only when the parent dies.
                await _readable(parent.fileno())
        except SetupError as error:
            parent.send(str(error))

    run_until_signalled(serve())
