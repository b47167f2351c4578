"""Many calls at once, and what failed calls leave behind."""

import asyncio
import gc
import json
import math
import tracemalloc
from collections import Counter
from contextlib import AsyncExitStack

from fanfold_server.api.http import backlog
from tests.api.http.wire import FEEDS, ask, connected, request
from tests.support.http_channel import enveloped


async def all_at_once(api, count, data):
    """The server shares this loop, so it finds every request ready in one turn."""
    async with AsyncExitStack() as stack:
        connections = [await stack.enter_async_context(connected(api)) for _ in range(count)]
        for connection in connections:
            await connection.ask(request("/health", "", "GET"))
        return await asyncio.gather(*(connection.ask(data) for connection in connections))


async def test_a_burst_queues_up_to_the_limit_and_the_rest_is_told_to_come_back(site):
    api = await site.start(max_queued_calls=10)

    replies = await all_at_once(api, 60, request())

    outcomes = Counter((reply.status, reply.headers.get("retry-after")) for reply in replies)
    assert outcomes == {(200, None): backlog._STARTS_A_TURN + 10, (429, "1"): 18}
    assert (await ask(api)).status == 200


async def test_a_call_that_has_queued_too_long_gives_way_only_if_others_wait():
    async def refused_of(count):
        queue = backlog.Backlog(limit=1_000)
        timeouts = [60] * backlog._STARTS_A_TURN + [0] + [60] * count
        waits = await asyncio.gather(*map(queue.wait, timeouts))
        return [timeout for timeout, wait in zip(timeouts, waits, strict=True) if wait == math.inf]

    assert (await refused_of(5), await refused_of(100)) == ([], [0])


async def test_the_wait_in_the_queue_counts_against_a_deadline(site, api, monkeypatch):
    async def wait_a_minute(*_):
        return 60

    monkeypatch.setattr(backlog.Backlog, "wait", wait_a_minute)

    async with site.tables_locked():
        assert (await ask(api, connect_timeout_ms=60_000)).status == 504
    assert (await ask(api, connect_timeout_ms=120_000)).status == 200
    assert (await ask(api, connect_timeout_ms="soon")).status == 400


async def test_a_failed_call_frees_its_request_with_no_help_from_the_collector(site, api):
    def padded(**fields):
        return json.dumps(fields).encode() + b" " * (1 << 20)

    post, stream = f"{FEEDS}/CreatePost", {"content_type": "application/connect+json"}
    badge = f"{FEEDS}/WatchUnreadNotifications"
    failing = [
        request(post, padded(text="no author")),
        request(post, padded(unknown=1)),
        request(post, padded(authorId="a", text="locked out"), connect_timeout_ms=50),
        request(badge, enveloped(padded()), **stream),
        request(badge, enveloped(padded(userId="a")), connect_timeout_ms=50, **stream),
    ]
    held = []
    gc.disable()
    tracemalloc.start()
    try:
        async with site.tables_locked(), connected(api) as connection:
            for data in failing:
                before, _ = tracemalloc.get_traced_memory()
                for _ in range(6):
                    assert b'"code"' in (await connection.ask(data)).body
                held.append(tracemalloc.get_traced_memory()[0] - before >> 20)
    finally:
        tracemalloc.stop()
        gc.enable()

    assert max(held) < 4, held
