"""Reads that share a batch: BatchGetHomeFeeds, StreamHomeFeeds, and calls that come together."""

import asyncio

import pytest
from grpc import StatusCode

from fanfold import AsyncClient
from fanfold_server.api.admission import Admission
from fanfold_server.feeds import pipeline
from tests.support.site import ids, refusal


async def test_each_request_has_its_own_result_in_order(site):
    api = await site.start(refresh_rate=0.01, refresh_burst=1)
    posts = await api.post_many("reader", 3)
    await api.settle()
    alone = await api.home("reader", page_size=2)
    refresh = {"user_id": "reader", "refresh_token": alone.refresh_token}

    requests = [
        {"user_id": "reader", "page_size": 2},
        {"user_id": ""},
        {"user_id": "reader", "page_token": alone.next_page_token},
        {"user_id": "other", "page_token": alone.next_page_token},
        {"user_id": "nobody"},
        *(refresh, refresh),
    ]
    results = list((await api.call("BatchGetHomeFeeds", requests=requests)).results)

    # The two refreshes run together, so either may be the one that is refused.
    results[5:] = sorted(results[5:], key=lambda result: result.HasField("error"))
    kinds = [result.WhichOneof("result") for result in results]
    assert kinds == ["feed", "error", "feed", "error", "feed", "feed", "error"]
    assert results[0].feed.items == alone.items and ids(results[2].feed) == posts[2:]
    errors = [(results[at].error.code, results[at].error.field) for at in (1, 3, 6)]
    assert errors == [(3, "user_id"), (3, "page_token"), (8, "")]
    assert results[5].feed.not_modified and results[6].error.retry_delay.seconds > 0
    assert not (await api.call("BatchGetHomeFeeds")).results


async def test_readers_share_one_fetch_of_each_outbox_and_post(site):
    api = await site.start(celebrity_threshold=3, post_lru_seconds=0, outbox_cache_seconds=0)
    await api.make_famous("star", "other-star", fans=16)
    posts = [await api.post(author) for author in ["star", "other-star"] * 2]
    await api.settle()
    requests = [{"user_id": f"fan-{n}"} for n in range(16)]
    await api.call("BatchGetHomeFeeds", requests=requests)
    await api.call("BatchGetHomeFeeds", requests=requests)

    async with site.redis_commands() as commands:
        reply = await api.call("BatchGetHomeFeeds", requests=requests)

    assert [ids(result.feed) for result in reply.results] == [posts[::-1]] * 16
    assert [len(command) - 1 for command in commands if command[0] == "MGET"] == [16, 2, 4]


@pytest.mark.parametrize(("count", "page_size"), [(101, 1), (21, 100)])
async def test_too_large_a_batch_is_refused_whole(api, count, page_size):
    requests = [{"user_id": "reader", "page_size": page_size}] * count

    error = await refusal(api.call("BatchGetHomeFeeds", requests=requests))

    assert error.code() == StatusCode.INVALID_ARGUMENT and error.details().startswith("requests")


def by_index(message):
    return dict(zip(message.indexes, message.results, strict=True))


@pytest.fixture
async def two_warm_readers(api):
    """A third reader, "cold", has nothing in Redis."""
    for reader in ("ann", "bob", "cold"):
        await api.follow(reader, "friend")
    await api.post("friend", "news")
    await api.settle()
    for reader in ("ann", "bob"):
        assert await api.scroll(reader) == ["news"]


@pytest.mark.usefixtures("two_warm_readers")
async def test_a_stream_gives_the_warm_pages_together_while_a_cold_reader_waits(site, api):
    requests = [{"user_id": reader} for reader in ("ann", "cold", "bob")]

    async with site.tables_locked():
        stream = api.call("StreamHomeFeeds", requests=requests)
        first = by_index(await stream.read())
    second = by_index(await stream.read())

    assert {index: ids(it.feed) for index, it in first.items()} == {0: ["news"], 2: ["news"]}
    assert {index: ids(it.feed) for index, it in second.items()} == {1: ["news"]}
    assert await stream.code() == StatusCode.OK


@pytest.mark.usefixtures("two_warm_readers")
async def test_each_read_of_a_stream_has_its_own_deadline_and_error(site, api):
    requests = [{"user_id": reader} for reader in ("cold", "", "ann")]

    async with site.tables_locked():
        stream = api.call("StreamHomeFeeds", requests=requests, timeouts_ms=[50, 0, 0])
        results = {at: it async for message in stream for at, it in by_index(message).items()}
    uneven = await refusal(api.call("StreamHomeFeeds", requests=requests, timeouts_ms=[1]).read())

    assert results[0].error.code == StatusCode.DEADLINE_EXCEEDED.value[0]
    assert (results[1].error.field, ids(results[2].feed)) == ("user_id", ["news"])
    assert uneven.details().startswith("timeouts_ms")


@pytest.mark.usefixtures("two_warm_readers")
@pytest.mark.parametrize("client_batches", [True, False])
async def test_a_cold_reader_holds_up_no_call_that_came_with_theirs(site, api, client_batches):
    async with AsyncClient(api.parts.address, batch_home_feeds=client_batches) as client:
        async with site.tables_locked():
            cold, cancelled, *warm = (
                asyncio.create_task(client.get_home_feed(reader))
                for reader in ("cold", "cold", *["ann", "bob"] * 5)
            )
            assert ids(*await asyncio.gather(*warm)) == ["news"] * 10
            assert not cold.done()
            cancelled.cancel()

        assert ids(await cold) == ["news"]


async def test_single_calls_that_come_together_share_their_trips_to_redis(site, api, monkeypatch):
    readers = [f"reader-{n}" for n in range(64)]
    await asyncio.gather(*map(api.home, readers))
    read, together = pipeline.Pipeline.read, asyncio.Barrier(len(readers))

    async def one_in_each_tick(*arguments):
        """As grpcio hands over calls that have all arrived, however busy the machine."""
        for _ in range(await together.wait()):
            await asyncio.sleep(0)
        return await read(*arguments)

    monkeypatch.setattr(pipeline.Pipeline, "read", one_in_each_tick)
    monkeypatch.setattr(pipeline, "_LINGER_SECONDS", 1)

    async with site.redis_commands() as commands:
        await asyncio.gather(*map(api.home, readers))

    fetches = [it[1:] for it in commands if it[0] == "MGET" and "viewer" in it[1]]
    assert sum(map(len, fetches)) == 64 and len(fetches) <= 32


async def test_behind_a_backlog_calls_wait_for_larger_batches(site, monkeypatch):
    monkeypatch.setattr(Admission, "has_backlog", lambda _: True)
    monkeypatch.setattr(pipeline, "_BACKLOG_LINGER_SECONDS", 1)
    api = await site.start()

    async with site.redis_commands() as commands:
        await asyncio.gather(*(api.home(f"reader-{n}") for n in range(64)))

    fetches = [it[1:] for it in commands if it[0] == "MGET" and "viewer" in it[1]]
    assert max(map(len, fetches)) > 32


async def test_no_reply_to_a_batch_outgrows_a_message(api):
    for _ in range(20):
        await api.post("reader", text="x" * 2_200)
    requests = [{"user_id": "reader"}] * 100

    results = (await api.call("BatchGetHomeFeeds", requests=requests)).results
    messages = [message async for message in api.call("StreamHomeFeeds", requests=requests)]

    fitted = [result for result in results if len(result.feed.items) == 20]
    assert 85 < len(fitted) < 100
    assert {result.error.reason for result in results[len(fitted) :]} == {"REPLY_FULL"}
    pages = {at: it.feed for message in messages for at, it in by_index(message).items()}
    assert len(messages) > 1 and [len(pages[at].items) for at in range(100)] == [20] * 100
