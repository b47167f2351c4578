"""A program that can be killed and started again, and that dies with this process."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from fanfold_loadtest.errors import CannotRun
from fanfold_server.infra.embedded import launch

_PATIENCE_SECONDS = 120
_POLL_SECONDS = 0.02


class Daemon:
    def __init__(
        self, command: Sequence[object], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        """The program runs in the folder that holds its log."""
        self.log = log
        self._command = command
        self._env = env
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        with self.log.open("w") as output:
            self._process = subprocess.Popen(
                dying_with_us(self._command, signal.SIGKILL),
                cwd=self.log.parent,
                env=self._env,
                stdout=output,
                stderr=output,
            )

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def wait_for_line(self, *parts: str) -> str:
        """Waits for a line of its log that contains one of these texts, and returns that line."""

        def found() -> list[str]:
            lines = self.log.read_text(errors="replace").splitlines()
            if not self.is_running:
                raise CannotRun("\n".join([f"{self.log.stem} has ended:", *lines[-20:]]))
            return [line for line in lines if any(part in line for part in parts)]

        wait_until(found, f"{self.log.stem} did not start")
        return found()[0]


def dying_with_us(command: Sequence[object], last_signal: signal.Signals) -> list[str]:
    """Wraps a command so that it gets this signal when the current process ends."""
    launcher = [launch.__file__, os.getpid(), int(last_signal), os.geteuid(), os.getegid()]
    return [sys.executable, "-P", *map(str, [*launcher, *command])]


def wait_until(condition: Callable[[], object], otherwise: str) -> None:
    give_up_at = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > give_up_at:
            raise CannotRun(otherwise)
        time.sleep(_POLL_SECONDS)
