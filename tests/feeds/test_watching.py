import asyncio

import grpc
import pytest

from fanfold.v1 import feed_pb2_grpc
from fanfold.v1.feed_pb2 import WatchHomeFeedRequest
from fanfold_loadtest.thin_channel import thin_channel
from fanfold_server.feeds import new_posts
from tests.support.site import code_of
from tests.support.waiting import eventually

WATCH = "/fanfold.v1.FeedService/WatchHomeFeed"


@pytest.fixture
async def api(site):
    return await site.start(celebrity_threshold=3, watch_seconds=0.01)


async def token_of(api, reader):
    await api.settle()
    return (await api.home(reader)).refresh_token


async def count(api, reader, token):
    return (await api.call("CountNewPosts", user_id=reader, refresh_token=token)).new_posts


async def next_count(stream):
    return (await stream.read()).new_posts.count


async def watchers_come_to(api, number):
    async def have():
        return (await api.call("GetStatus")).watchers == number

    await eventually(have)


async def test_the_count_is_what_a_refresh_would_give(api, site):
    await api.make_famous("star")
    await api.follow("reader", "friend", "star", "muted")
    await api.relate("Mute", "reader", "muted")
    await api.post("stranger", "topic")
    await api.post("friend", "seen")
    token = await token_of(api, "reader")
    assert (await count(api, "reader", token)).count == 0

    await api.post("muted")
    await api.reply("friend", "topic")
    await api.delete("friend", await api.post("friend"))
    for author in ("friend", "star"):
        await api.repost(author, "topic")
        await api.post(author)
    await api.settle()
    given = await api.scroll("reader", refresh_token=token)

    async with site.tables_locked():
        counted = await count(api, "reader", token)
    assert (counted.count, counted.more) == (len(given), False) == (3, False)


async def test_counting_stops_at_its_limit(api, monkeypatch):
    monkeypatch.setattr(new_posts, "MAX_COUNT", 2)
    token = await token_of(api, "reader")
    counts = []
    for _ in range(3):
        await api.post("reader")
        counts.append(await count(api, "reader", token))

    assert [(it.count, it.more) for it in counts] == [(1, False), (2, False), (2, True)]


async def test_a_missing_token_or_another_readers_is_refused(api):
    for token in ("", await token_of(api, "other")):
        assert await code_of(count(api, "reader", token)) == "INVALID_ARGUMENT"
        stream = api.call("WatchHomeFeed", user_id="reader", refresh_token=token)
        assert await code_of(stream.read()) == "INVALID_ARGUMENT"


@pytest.mark.parametrize("exact_follows", [256, 0], ids=["exact", "bloom"])
async def test_a_watcher_hears_of_every_change_made_through_another_server(site, exact_follows):
    api = await site.start(watch_seconds=0.01, exact_follows=exact_follows, run_workers=False)
    writer = await site.start(celebrity_threshold=3, exact_follows=exact_follows)
    await writer.make_famous("star")
    await writer.follow("reader", "friend", "star")
    stream = api.call(
        "WatchHomeFeed", user_id="reader", refresh_token=await token_of(api, "reader")
    )
    assert await next_count(stream) == 0

    await writer.post("stranger")
    await writer.post("friend")
    assert await next_count(stream) == 1
    await writer.post("star")
    assert await next_count(stream) == 2
    await writer.follow("reader", "newcomer")
    await writer.post("newcomer")
    assert await next_count(stream) == 3
    await writer.relate("Block", "star", "reader")
    assert await next_count(stream) == 2
    await writer.call("DeleteUser", user_id="friend")
    assert await next_count(stream) == 1

    stream.cancel()
    await watchers_come_to(api, 0)


@pytest.mark.parametrize(
    ("method", "fields"),
    [
        ("DeletePost", {"author_id": "friend", "post_id": "repost"}),
        ("TakeDownPost", {"post_id": "original"}),
        ("UpdateUser", {"user_id": "stranger", "private": True}),
        ("DeleteUser", {"user_id": "stranger"}),
    ],
)
async def test_a_watcher_hears_that_a_counted_repost_is_gone_though_its_server_holds_it(
    site, method, fields
):
    api = await site.start(watch_seconds=0.01, post_lru_seconds=60, run_workers=False)
    writer = await site.start()
    await writer.follow("reader", "friend")
    await writer.post("stranger", "original")
    token = await token_of(api, "reader")
    stream = api.call("WatchHomeFeed", user_id="reader", refresh_token=token)
    assert await next_count(stream) == 0
    await writer.repost("friend", "original", "repost")
    assert await next_count(stream) == 1
    await api.settle()

    await writer.call(method, **fields)

    assert await next_count(stream) == 0


@pytest.mark.parametrize("how", ["its post", "a reply in its thread"])
async def test_a_watcher_hears_that_an_account_whose_post_was_reposted_has_gone_public(api, how):
    await api.follow("reader", "friend")
    original = await api.post("owl")
    if how != "its post":
        original = await api.reply("stranger", original)
    token = await token_of(api, "reader")
    await api.repost("friend", original)
    await api.set_private("owl")
    await api.call("WaitForFanout")
    stream = api.call("WatchHomeFeed", user_id="reader", refresh_token=token)
    assert await next_count(stream) == 0
    # A new watcher is also woken by the writes of the last few seconds. This waits those out.
    await api.post("friend")
    assert await next_count(stream) == 1
    await api.call("WaitForFanout")

    await api.set_private("owl", False)

    assert await next_count(stream) == 2


async def test_a_servers_first_watcher_hears_of_a_post_that_was_deleted_just_before(site):
    api = await site.start(watch_seconds=0.01, post_lru_seconds=60, run_workers=False)
    writer = await site.start()
    await writer.follow("reader", "friend")
    token = await token_of(api, "reader")
    await writer.post("friend", "regretted")
    await api.settle()
    assert await api.can_get("regretted")
    await writer.delete("friend", "regretted")
    await api.settle()

    stream = api.call("WatchHomeFeed", user_id="reader", refresh_token=token)

    assert await next_count(stream) == 0 or await next_count(stream) == 0


async def test_a_watcher_whom_no_write_has_named_hears_of_their_own_first_post(api):
    stream = api.call("WatchHomeFeed", user_id="new", refresh_token=await token_of(api, "new"))
    assert await next_count(stream) == 0

    await api.post("new")

    assert await next_count(stream) == 1


async def test_a_watcher_outlasts_an_outage_and_then_hears_what_it_missed(site):
    postgres = await site.proxy("postgres_url")
    api = await site.start(watch_seconds=0.01, postgres_url=postgres.url, run_workers=False)
    writer = await site.start()
    await writer.follow("reader", "friend")
    stream = api.call(
        "WatchHomeFeed", user_id="reader", refresh_token=await token_of(api, "reader")
    )
    assert await next_count(stream) == 0

    await postgres.cut()
    await writer.post("friend")
    await writer.settle()
    postgres.mend()

    assert await next_count(stream) == 1


async def test_a_full_server_refuses_a_watcher_and_a_stopping_one_ends_the_rest(site):
    async with site.serving(max_watchers=1) as api:
        request = WatchHomeFeedRequest(
            user_id="reader", refresh_token=await token_of(api, "reader")
        )
        channel = grpc.aio.insecure_channel(api.parts.address)
        stream = feed_pb2_grpc.FeedServiceStub(channel).WatchHomeFeed(request)
        assert await next_count(stream) == 0
        assert await code_of(api.feeds.WatchHomeFeed(request).read()) == "RESOURCE_EXHAUSTED"

    async with channel:
        assert await code_of(stream.read()) == "UNAVAILABLE"
        assert await stream.details() == "the server is stopping"


async def test_a_watcher_that_stops_reading_is_dropped(site):
    api = await site.start(watch_seconds=0.01, slow_watcher_seconds=0.05)
    request = WatchHomeFeedRequest(user_id="reader", refresh_token=await token_of(api, "reader"))
    heard = []
    async with thin_channel(api.parts.address, call_window_bytes=16) as channel:
        channel.start(WATCH, request.SerializeToString(), 60, lambda _: None, heard.append)
        await watchers_come_to(api, 1)

        async def is_dropped():
            await api.post("reader")
            await api.settle()
            return (await api.call("GetStatus")).watchers == 0

        await eventually(is_dropped)
    assert 1 <= len(heard) <= 2


@pytest.mark.extended
async def test_5000_watchers_cost_no_connection_and_a_celebritys_post_no_write_for_each(site):
    api = await site.start(celebrity_threshold=3, watch_seconds=0.2)
    readers = [f"reader{n}" for n in range(5_000)]
    await api.import_follows((reader, "star") for reader in readers)
    await api.post("star")
    await api.settle()
    connections, streams = len(await site.redis.client_list()), []
    for start in range(0, len(readers), 50):
        some = readers[start : start + 50]
        for reader, page in zip(some, await asyncio.gather(*map(api.home, some)), strict=True):
            fields = {"user_id": reader, "refresh_token": page.refresh_token}
            streams.append(api.call("WatchHomeFeed", timeout=None, **fields))
        assert set(await asyncio.gather(*map(next_count, streams[start:]))) == {0}
    assert len(await site.redis.client_list()) == connections

    await site.redis.config_resetstat()
    await api.post("stranger")
    await api.settle()
    assert (await site.redis.info("commandstats"))["cmdstat_evalsha"]["calls"] < 20

    await api.post("star")
    assert set(await asyncio.gather(*map(next_count, streams))) == {1}

    calls = await site.redis.info("commandstats")
    # The heartbeats of the failover watch are among these.
    assert sum(calls.get(f"cmdstat_{it}", {}).get("calls", 0) for it in ("set", "setrange")) < 1_000
    for stream in streams:
        stream.cancel()
    await watchers_come_to(api, 0)
