"""Starts the processes under test, and stops them."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from subprocess import PIPE, Popen

from fanfold_loadtest.errors import CannotRun

_ANSWER_SECONDS = 300
_STOP_SECONDS = 30


class Child:
    def __init__(self, process: Popen[str], log: Path) -> None:
        self.pid = process.pid
        self._process = process
        self._log = log

    async def read_line(self) -> str:
        assert self._process.stdout
        async with asyncio.timeout(_ANSWER_SECONDS):
            line: str = await asyncio.to_thread(self._process.stdout.readline)
        if not line:
            raise CannotRun(f"a process ended early; see {self._log}")
        return line

    def write_line(self, line: str) -> None:
        print(line, file=self._process.stdin, flush=True)


@asynccontextmanager
async def child(
    command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None
) -> AsyncIterator[Child]:
    with (
        log.open("a") as errors,
        Popen(command, env=env, stdin=PIPE, stdout=PIPE, stderr=errors, text=True) as process,  # noqa: ASYNC220
    ):
        try:
            yield Child(process, log)
        finally:
            process.terminate()
            try:
                await asyncio.to_thread(process.wait, _STOP_SECONDS)
            finally:
                process.kill()
