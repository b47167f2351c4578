"""Waiting on conditions."""

import asyncio
import inspect
import time

PATIENCE_SECONDS = 30
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.005, 0.05


def _pauses(seconds):
    """They grow with the wait, so that a busy machine is not kept busier by asking."""
    started = time.monotonic()
    while True:
        waited = time.monotonic() - started
        assert waited < seconds, "the condition never came true"
        yield min(_SHORTEST_PAUSE_SECONDS + waited / 10, _LONGEST_PAUSE_SECONDS)


def until(condition, seconds=PATIENCE_SECONDS):
    """Returns the condition's first true value."""
    pauses = _pauses(seconds)
    while not (value := condition()):
        time.sleep(next(pauses))
    return value


async def eventually(condition, seconds=PATIENCE_SECONDS):
    """`until` for the event loop. The condition may return an awaitable."""
    pauses = _pauses(seconds)
    while True:
        value = condition()
        if value := (await value if inspect.isawaitable(value) else value):
            return value
        await asyncio.sleep(next(pauses))
