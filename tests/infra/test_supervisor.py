"""The supervisor, over real processes that say when they are ready and then wait."""

import asyncio

import pytest
from structlog.testing import capture_logs

from fanfold_server.infra import supervisor
from fanfold_server.infra.supervisor import supervised
from tests.support.waiting import eventually


class Children:
    def __init__(self, *scripts):
        """Each start runs the next shell script, and `echo; exec cat` once they run out."""
        self._scripts = list(scripts)
        self.started = []

    def alive(self):
        return [process for process in self.started if process.returncode is None]

    async def run_once(self, on_ready):
        script = self._scripts.pop(0) if self._scripts else "echo; exec cat"
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_shell(script, stdin=pipe, stdout=pipe)
        self.started.append(process)
        try:
            if await process.stdout.readline():
                on_ready()
            raise OSError(f"status {await process.wait()}")
        finally:
            process.stdin.close()
            await process.wait()


async def test_only_the_copy_that_died_is_replaced_and_all_stop_at_the_end(monkeypatch):
    monkeypatch.setattr(supervisor, "FIRST_PAUSE_SECONDS", 0.01)
    children = Children()
    with capture_logs() as logs:
        async with supervised("cat", children.run_once, copies=2):
            victim, survivor = children.alive()
            victim.kill()
            await eventually(lambda: len(children.started) == 3)
            assert children.alive() == [survivor, children.started[2]]

    assert not children.alive()
    assert [(entry["server"], entry["reason"]) for entry in logs] == [("cat", "status -9")]


async def test_a_failed_first_start_is_raised_and_stops_the_other_copies():
    children = Children("echo; exec cat", "exit 3")

    with pytest.raises(OSError, match="status 3"):
        async with supervised("cat", children.run_once, copies=2):
            pytest.fail("it was entered")

    assert len(children.started) == 2 and not children.alive()
