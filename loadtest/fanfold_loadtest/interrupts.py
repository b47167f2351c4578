"""Lets a signal unwind a run, so that its servers are stopped and its data removed."""

import asyncio
import signal
from collections.abc import Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")


async def until_signalled(run: Coroutine[Any, Any, Result]) -> Result:
    """Raises CancelledError, once the run has unwound, if a signal ended it."""
    task = asyncio.create_task(run)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            # Only once: a second signal would interrupt the clean-up.
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: task.cancelling() or task.cancel()
            )
    return await task
