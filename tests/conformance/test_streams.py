"""Streams deliver in order, end with a status, and free their place however they end."""

import asyncio

import grpc

from fanfold._errors import error_from
from fanfold.v1 import admin_pb2
from tests.support.site import Api, ids, refusal
from tests.support.waiting import eventually


def watch_badge(api):
    return api.call("WatchUnreadNotifications", user_id="reader")


async def reason_of(call):
    return error_from(await refusal(call)).reason


async def test_a_watch_tells_of_each_change(site):
    api = await site.start(watch_seconds=0.01)
    badge = watch_badge(api)
    assert (await badge.read()).unread_count == 0

    await api.follow("fan", "reader")

    assert (await badge.read()).unread_count == 1
    badge.cancel()


async def test_a_streamed_batch_has_each_reads_page_or_error(api):
    await api.post("reader", "own")
    requests = [{"user_id": "reader"}, {"user_id": ""}]

    results = {
        index: result
        async for reply in api.call("StreamHomeFeeds", requests=requests)
        for index, result in zip(reply.indexes, reply.results, strict=True)
    }

    assert (ids(results[0].feed), results[1].error.field) == (["own"], "user_id")


async def test_a_bad_request_and_a_deadline_each_end_a_stream(api):
    bad = api.call("WatchHomeFeed", user_id="reader")
    assert error_from(await refusal(bad.read())).field == "refresh_token"

    async def to_the_end():
        return [it async for it in api.call("WatchUnreadNotifications", 0.3, user_id="reader")]

    assert (await refusal(to_the_end())).code() == grpc.StatusCode.DEADLINE_EXCEEDED


async def test_a_watcher_who_leaves_makes_room_for_another(site):
    api = await site.start(max_watchers=1)
    first = watch_badge(api)
    await first.read()
    assert await reason_of(watch_badge(api).read()) == "TOO_MANY_WATCHERS"

    first.cancel()

    async def is_taken():
        second = watch_badge(api)
        (outcome,) = await asyncio.gather(second.read(), return_exceptions=True)
        second.cancel()
        return not isinstance(outcome, Exception)

    await eventually(is_taken)


async def test_a_stopping_server_ends_its_watches_and_answers_the_calls_under_way(site):
    serving = site.serving(max_calls=1)
    server = (await serving.__aenter__()).parts
    async with site.channel_to(server) as channel:
        api = Api(server, channel)
        badge = watch_badge(api)
        await badge.read()

        async with site.tables_locked():
            write = asyncio.create_task(api.post("author", "last"))
            await eventually(api.is_full)
            stopping = asyncio.create_task(serving.__aexit__(None, None, None))
            assert await reason_of(badge.read()) == "SERVER_STOPPING"

        assert await write == "last"
        await stopping


async def test_a_snapshot_streams_every_record(api):
    posts = await api.post_many("author", 3)

    snapshot = api.call("ExportSnapshot", kinds=[admin_pb2.RECORD_KIND_POSTS])

    assert {it.post_id async for reply in snapshot for it in reply.records.posts} == set(posts)
