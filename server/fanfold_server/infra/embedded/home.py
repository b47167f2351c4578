"""An embedded server's folder and log, and the running of programs there."""

import asyncio
import os
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from signal import Signals

from fanfold_server.infra.embedded.account import child_ids, hand_over, path_for_child
from fanfold_server.infra.embedded.folders import opened
from fanfold_server.infra.embedded.leftovers import marker_of, take_over
from fanfold_server.infra.errors import SetupError

Process = subprocess.Popen[bytes]

# The server's other variables may hold secrets, or PG* settings meant for another Postgres.
INHERITED_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
START_TIMEOUT_SECONDS = 600
STOP_TIMEOUT_SECONDS = 60
POLL_SECONDS = 0.02
MAX_LOG_BYTES = 16 * 2**20
LOG_TAIL_LINES = 15


class Home:
    """A server's locked folder, for one run of that server from its preparation to its exit."""

    def __init__(self, folder: Path, lock: int, stop_signal: Signals) -> None:
        self.folder = folder
        self.folder_for_child = path_for_child(folder, lock)
        self.marker = marker_of(folder)
        self._lock = lock
        self._stop_signal = stop_signal
        self._log = folder.with_suffix(".log")
        self._log_offset = 0

    @classmethod
    @asynccontextmanager
    async def claim(cls, folder: Path, stop_signal: Signals) -> AsyncIterator["Home"]:
        await asyncio.to_thread(folder.mkdir, 0o700, exist_ok=True)
        with opened(folder) as lock:
            await take_over(folder, lock)
            await asyncio.to_thread(hand_over, folder)
            yield cls(folder, lock, stop_signal)

    @asynccontextmanager
    async def running(self, command: Sequence[str | Path]) -> AsyncIterator[Process]:
        process = self._spawn(command)
        try:
            yield process
        finally:
            if process.poll() is None:
                await asyncio.to_thread(self._stop, process)

    async def run(self, program: Path, *arguments: str | Path) -> str:
        """Runs a program to its end, and returns the last of its output."""
        async with self.running([program, *arguments]) as process:
            for _ in range(int(START_TIMEOUT_SECONDS / POLL_SECONDS)):
                if process.poll() is not None:
                    break
                await asyncio.sleep(POLL_SECONDS)
            if process.returncode != 0:
                raise self.failure(f"{program.name} failed")
        return self.log_tail()

    def failure(self, problem: str) -> SetupError:
        return SetupError(f"{problem}. The end of {self._log}:\n{self.log_tail()}")

    def log_tail(self) -> str:
        with self._log.open("rb") as log:
            log.seek(self._log_offset)
            lines = log.read(MAX_LOG_BYTES).splitlines()[-LOG_TAIL_LINES:]
        return b"\n".join(lines).decode(errors="replace")

    def rotate_full_log(self) -> None:
        # The child keeps the file open for appending, so it is emptied in place.
        if self._log.stat().st_size > MAX_LOG_BYTES:
            shutil.copyfile(self._log, self._log.with_suffix(".log.1"))
            os.truncate(self._log, 0)
            self._log_offset = 0

    def _spawn(self, command: Sequence[str | Path]) -> Process:
        launcher = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launch.py"))]
        launcher += map(str, (os.getpid(), self._stop_signal.value, *child_ids()))
        inherited = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
        with self._log.open("ab") as log:
            self._log_offset = log.tell()
            return subprocess.Popen(
                [*launcher, *command],
                cwd=self.folder,
                env={**inherited, "LC_ALL": "C", "TZ": "UTC"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[self._lock],
                umask=0o077,
                # Ctrl-C reaches only the server, which drains before it stops its children.
                start_new_session=True,
            )

    def _stop(self, process: Process) -> None:
        # Sent every second, since a program that is only just starting may ignore it.
        for _ in range(STOP_TIMEOUT_SECONDS):
            process.send_signal(self._stop_signal)
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
                return
        process.kill()
        process.wait()
