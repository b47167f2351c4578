"""Runs a long-lived command until it is told to stop."""

import asyncio
import gc
import os
import signal
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any


def calm_the_collector() -> None:
    """Makes garbage collection rarer, once a process has started. Calls create few cycles."""
    # What exists by now is never freed, and scanning it in a full collection would stall calls.
    gc.freeze()
    gc.set_threshold(200_000)


def _stop_when_stdin_closes() -> None:
    """A pipe closes however its writer ends, so a killed test run leaves no server behind."""

    def watch() -> None:
        with suppress(OSError):
            while os.read(0, 4096):
                pass
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def run_until_signalled(
    work: Coroutine[Any, Any, None], until_stdin_closes: bool = False, for_people: bool = False
) -> None:
    """`for_people` is for a command whose output is a report, and not a log."""
    import uvloop

    from fanfold_server.infra.telemetry.logs import configure_logs

    async def supervise() -> None:
        task = asyncio.create_task(work)

        def stop() -> None:
            # A second signal must not cut the shutdown short, and leave Postgres running.
            if not task.cancelling():
                task.cancel()

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, stop)
        if until_stdin_closes:
            _stop_when_stdin_closes()
        with suppress(asyncio.CancelledError):
            await task

    configure_logs(for_people)
    uvloop.run(supervise())
