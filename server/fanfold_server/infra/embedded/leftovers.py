"""Ends the processes that a killed server, or a killed Postgres, left behind."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

import psutil
import structlog

from fanfold_server.infra.embedded.account import child_ids
from fanfold_server.infra.embedded.folders import try_lock
from fanfold_server.infra.errors import SetupError

log = structlog.get_logger()

PROGRAMS = frozenset({"postgres", "redis-server"})
GRACE_SECONDS = 1
TIMEOUT_SECONDS = 60
POLL_SECONDS = 0.05


async def take_over(folder: Path, descriptor: int) -> None:
    """Locks `folder`. Children inherit the lock, so it is free only when all of them are gone."""
    started = time.monotonic()
    while not try_lock(descriptor):
        waited_seconds = time.monotonic() - started
        if waited_seconds > TIMEOUT_SECONDS:
            raise SetupError(f"processes of an earlier run still use {folder}. End them first.")
        if waited_seconds > GRACE_SECONDS:
            await asyncio.to_thread(_kill_servers_of, folder)
        await asyncio.sleep(POLL_SECONDS)


def marker_of(folder: Path) -> str:
    """Servers show this in their process titles. Unlike a pid, it can't pass to a stranger."""
    status = folder.stat()
    return f"fanfold-{status.st_dev:x}-{status.st_ino:x}-child"


def _kill_servers_of(folder: Path) -> None:
    marker = marker_of(folder)
    uid, _ = child_ids()
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if (
                process.name() in PROGRAMS
                and process.uids().real == uid
                and marker in " ".join(process.cmdline())
            ):
                log.warning("killing a leftover process", name=process.name(), pid=pid)
                # Postgres replays its write-ahead log, and Redis holds nothing to save.
                process.kill()
