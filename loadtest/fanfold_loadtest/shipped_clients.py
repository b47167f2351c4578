"""Calls a busy server through both Python clients, to see what an app would be told."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial

from fanfold import AsyncClient, Client, FanfoldError

DROPPED = "UNAVAILABLE (CALL_DROPPED)"

# Enough for one to go alone, and the others as a batch.
_READS_AT_ONCE = 3
_PAUSE_SECONDS = 0.25


@asynccontextmanager
async def calling(address: str, user_id: str, timeout: float) -> AsyncIterator[Counter[str]]:
    """Makes a few single calls, batches and streams until the block ends. Counts their outcomes.

    Retries are off, since they would hide most failures.
    """
    outcomes, is_over = Counter[str](), False

    async def note(call: Awaitable[object]) -> None:
        try:
            await call
        except FanfoldError as error:
            outcomes[
                f"{error.code.name} ({error.reason})" if error.reason else error.code.name
            ] += 1
        else:
            outcomes["OK"] += 1

    def watch_blocking() -> None:
        with blocking.watch_home_feed(user_id, token, timeout=timeout) as counts:
            next(counts)

    async def watch() -> None:
        async with client.watch_home_feed(user_id, token, timeout=timeout) as counts:
            await anext(counts)

    async def keep_calling() -> None:
        in_thread = partial(asyncio.get_running_loop().run_in_executor, threads)
        calls: list[Callable[[], Awaitable[object]]] = [
            *[partial(client.get_home_feed, user_id)] * _READS_AT_ONCE,
            *[partial(in_thread, blocking.get_home_feed, user_id)] * _READS_AT_ONCE,
            partial(client.create_post, user_id, "Still open."),
            partial(in_thread, blocking.create_post, user_id, "Still open."),
            watch,
            partial(in_thread, watch_blocking),
        ]
        while not is_over:
            await asyncio.gather(*(note(call()) for call in calls))
            await asyncio.sleep(_PAUSE_SECONDS)

    async with AsyncClient(address) as retrying:
        token = (await retrying.get_home_feed(user_id)).refresh_token
    with (
        Client(address, timeout=timeout, max_attempts=1) as blocking,
        ThreadPoolExecutor(_READS_AT_ONCE + 2) as threads,
    ):
        async with AsyncClient(address, timeout=timeout, max_attempts=1) as client:
            caller = asyncio.create_task(keep_calling())
            try:
                yield outcomes
            finally:
                is_over = True
                await caller
