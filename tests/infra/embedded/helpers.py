import asyncio
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import asyncpg
import psutil
import redis.asyncio

from fanfold_server.infra.embedded.leftovers import marker_of

SERVE_UNTIL_STDIN_CLOSES = """
import asyncio, signal, sys
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.embedded.services import embedded_services

async def serve():
    signal.signal(signal.SIGINT, lambda *_: None)
    async with embedded_services(Settings(data_dir=sys.argv[1])):
        await asyncio.to_thread(sys.stdin.read)

asyncio.run(serve())
"""


async def until(condition, timeout=30):
    """Returns the condition's first true result. The condition may be a coroutine function."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        result = condition()
        if result := await result if asyncio.iscoroutine(result) else result:
            return result
        await asyncio.sleep(0.01)
    raise AssertionError("the condition never held")


async def sql(settings, query):
    connection = await asyncpg.connect(settings.postgres_url.get_secret_value())
    try:
        return await connection.fetchval(query)
    finally:
        await connection.close()


async def redis_command(settings, *command):
    url = settings.redis_url.get_secret_value()
    async with redis.asyncio.from_url(url, decode_responses=True) as client:
        return await client.execute_command(*command)


async def both_answer(settings):
    try:
        return await sql(settings, "SELECT true") and await redis_command(settings, "PING")
    except (OSError, asyncpg.PostgresError, redis.RedisError):
        return False


def processes_of(settings, name):
    """The live processes of one embedded server, the main one first."""
    marker = marker_of(settings.data_dir / "embedded" / name)
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if marker in " ".join(process.cmdline()):
                found.append((process.ppid(), process))
    pids = {process.pid for _, process in found}
    return [process for _, process in sorted(found, key=lambda pair: pair[0] in pids)]


def children_of(settings):
    return processes_of(settings, "postgres") + processes_of(settings, "redis")


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def send(signal, processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal)


@contextmanager
def python_process(code, *arguments):
    """Leads its own process group, as a command in a terminal does."""
    command = [sys.executable, "-c", code, *map(os.fspath, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


def server_process(settings):
    return python_process(SERVE_UNTIL_STDIN_CLOSES, settings.data_dir)
