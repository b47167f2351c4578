"""Runs a decoder in a child process, where a hostile file can use up or crash only that."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from fanfold_server.media.model import UploadFailure
from fanfold_server.media.transcode.confine import COULD_NOT_START

Argument = str | IO[bytes]

_POLL_SECONDS = 0.02
_MAX_PRINTED_BYTES = 1 << 20
# The server's other variables hold its secrets.
_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME", "HOME")
# Someone stopped it, or it could not start.
_NOT_THE_FILES_FAULT = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT, COULD_NOT_START)


class BadFile(Exception):
    """Trying again would not help."""

    def __init__(self, failure: UploadFailure) -> None:
        self.failure = failure


class ChildFailed(Exception):
    """For a reason other than its file, so the job is tried again."""

    def __init__(self, status_code: int) -> None:
        self.status_code = status_code


def script(name: str, *arguments: object) -> list[str]:
    """The command for one of this folder's scripts."""
    return [sys.executable, "-P", str(Path(__file__).with_name(name)), *map(str, arguments)]


async def run(
    command: Sequence[Argument],
    seconds: float,
    max_file_bytes: int = _MAX_PRINTED_BYTES,
    fails_on_bad_files: bool = True,
) -> bytes:
    """Returns what it printed. An open file among the arguments is passed as a path to it."""
    words = [it if isinstance(it, str) else f"/dev/fd/{it.fileno()}" for it in command]
    with TemporaryFile() as printed:
        # The event loop's own way to start a child forks, which is unsafe beside gRPC's threads.
        child = subprocess.Popen(  # noqa: ASYNC220
            script("confine.py", os.getpid(), max_file_bytes, *words),
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=subprocess.DEVNULL,
            pass_fds=[it.fileno() for it in command if not isinstance(it, str)],
            env={name: os.environ[name] for name in _VARIABLES if name in os.environ},
            start_new_session=True,
        )
        status = await _wait(child, seconds)
        if status == 0:
            printed.seek(0)
            return printed.read(_MAX_PRINTED_BYTES)
        if status == -signal.SIGXFSZ:
            raise BadFile(UploadFailure.TOO_LARGE)
        disk_is_full = not os.fstatvfs(printed.fileno()).f_bavail
        if (
            status in _NOT_THE_FILES_FAULT
            or disk_is_full
            or (status > 0 and not fails_on_bad_files)
        ):
            raise ChildFailed(status)
        raise BadFile(UploadFailure.CORRUPT)


async def _wait(child: "subprocess.Popen[bytes]", seconds: float) -> int:
    try:
        async with asyncio.timeout(seconds):
            while (status := child.poll()) is None:  # noqa: ASYNC110
                await asyncio.sleep(_POLL_SECONDS)
            return status
    except TimeoutError:
        raise BadFile(UploadFailure.TIMED_OUT) from None
    finally:
        if child.returncode is None:
            child.kill()
            await asyncio.to_thread(child.wait)
