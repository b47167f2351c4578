import asyncio
from contextlib import AsyncExitStack

import pytest
from grpc import StatusCode

from fanfold import AsyncClient, Client, FanfoldError
from tests.client.either_client import next_of
from tests.client.proxy import fail_with
from tests.support.waiting import eventually

ENDED = "ended"


class Watcher:
    """Either client's watch, behind the same coroutines."""

    def __init__(self, client, watch):
        self.client = client
        self.watch = watch

    async def count(self):
        news = await next_of(self.watch)
        return ENDED if news is None else news.count

    async def failure(self):
        with pytest.raises(FanfoldError) as failed:
            await self.count()
        return failed.value.code


async def close(thing):
    if closing := thing.close():
        await closing


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("fanfold._retries.FIRST_BACKOFF_SECONDS", 0.001)


@pytest.fixture(params=[Client, AsyncClient])
async def watching(request, reader):
    async with AsyncExitStack() as stack:

        async def start(address, watch_timeout=None, token=None, **options):
            async with AsyncClient(address) as plain:
                token = token or (await plain.get_home_feed(reader)).refresh_token
            client = request.param(address, **options)
            stack.push_async_callback(close, client)
            return Watcher(client, client.watch_home_feed(reader, token, timeout=watch_timeout))

        yield start


async def test_a_watch_outlives_its_server_and_closing_it_frees_the_stream(site, watching, reader):
    async with site.serving(watch_seconds=0.01) as first:
        await first.follow(reader, "bakery")
        await first.settle()
        watcher = await watching(first.parts.address, max_attempts=2)
        assert await watcher.count() == 0
        await first.post("bakery")
        assert await watcher.count() == 1
        waiting = asyncio.create_task(watcher.count())

    second = await site.start(watch_seconds=0.01, listen=first.parts.address)

    async def watchers_are(number):
        return (await second.call("GetStatus")).watchers == number

    await eventually(lambda: watchers_are(1))
    await second.post("bakery")
    assert await waiting == 2

    await close(watcher.watch)
    await eventually(lambda: watchers_are(0))
    assert await watcher.count() == ENDED


async def test_passing_failures_are_outlasted_and_repeat_no_count(proxy, watching):
    watcher = await watching(proxy.address, max_attempts=2)
    passing = [
        fail_with(StatusCode.UNAVAILABLE),
        fail_with(StatusCode.RESOURCE_EXHAUSTED, retry_seconds=0.001),
        lambda reply, context: None,
    ]
    proxy.faults.extend([*passing, fail_with(StatusCode.UNAUTHENTICATED)])

    assert await watcher.count() == 0
    assert await watcher.failure() is StatusCode.UNAUTHENTICATED
    assert not proxy.faults


async def test_with_retries_off_the_first_failure_is_raised(proxy, watching):
    watcher = await watching(proxy.address, max_attempts=1)
    proxy.faults.append(fail_with(StatusCode.UNAVAILABLE))

    assert await watcher.count() == 0
    assert await watcher.failure() is StatusCode.UNAVAILABLE


async def test_a_watch_that_has_never_worked_gives_up(proxy, watching):
    proxy.close()
    watcher = await watching(proxy.address, token="any", max_attempts=2)
    assert await watcher.failure() is StatusCode.UNAVAILABLE


async def test_only_its_own_timeout_is_a_watchs_deadline(proxy, watching):
    for timeout in (None, 600):
        assert await (await watching(proxy.address, timeout, timeout=5)).count() == 0

    _, endless, _, limited = proxy.seconds_left
    assert endless > 10**8 and 500 < limited < 700


@pytest.mark.parametrize(
    "faults", [[], [fail_with(StatusCode.UNAVAILABLE, retry_seconds=3600)]], ids=["read", "pause"]
)
async def test_closing_a_watch_ends_a_wait(proxy, watching, faults):
    watcher = await watching(proxy.address)
    proxy.faults.extend(faults)
    assert await watcher.count() == 0
    waiting = asyncio.create_task(watcher.count())
    # A round trip, in which the wait begins.
    await watching(proxy.address)

    await close(watcher.watch)
    assert await waiting == ENDED


async def test_closing_the_client_cancels_its_watches(served, watching):
    watcher = await watching(served.address)
    assert await watcher.count() == 0
    waiting = asyncio.create_task(watcher.failure())
    await watching(served.address)

    await close(watcher.client)
    assert await waiting is StatusCode.CANCELLED


async def test_an_async_watch_goes_on_after_a_wait_is_cancelled(site, reader):
    api = await site.start(watch_seconds=0.01)
    token = (await api.home(reader)).refresh_token
    async with (
        AsyncClient(api.parts.address) as client,
        client.watch_home_feed(reader, token) as watch,
    ):
        assert (await anext(watch)).count == 0
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0):
                await anext(watch)
        await api.post(reader)

        assert await anext(watch) == (await client.count_new_posts(reader, token)).new_posts
