"""Reset and WaitForFanout."""

import asyncio
from datetime import UTC, datetime

import pytest
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.timelines import readers
from tests.support.ranking import RANKED, see
from tests.support.site import code_of

_LONG_AGO = datetime(2024, 5, 1, tzinfo=UTC)
_EMPTIED = """
SELECT tablename FROM pg_tables WHERE schemaname = 'fanfold' AND tablename NOT IN
    ('event_log', 'destinations',
     'installation', 'clock', 'flags', 'pull_set', 'processes', 'redis_histories', 'migrations',
     'heartbeats')
"""


async def services(api):
    stub = reflection_pb2_grpc.ServerReflectionStub(api.channel)
    question = reflection_pb2.ServerReflectionRequest(list_services="")
    (reply,) = [it async for it in stub.ServerReflectionInfo([question])]
    return {service.name for service in reply.list_services_response.service}


async def leave_traces(api):
    """In every table, and in every cache."""
    await api.make_famous("star")
    await api.follow("ann", "star", "bakery", "diary", "bore")
    await api.set_private("diary")
    for author in ("star", "bakery", "diary", "bore"):
        await api.post(author, f"by-{author}", "old", request_id="first")
    await api.post("bakery", "dated", "old", create_time=_LONG_AGO)
    await api.reply("ann", "by-bakery", "reply")
    await api.react("ann", "by-star")
    await see(api, "ann", "by-star", "by-bakery")
    await api.relate("Mute", "ann", "bore")
    await api.relate("Block", "bakery", "bob")
    await api.unfollow("bob", "star", source_version=9)
    await api.react("bob", "late", source_version=10)
    await api.delete("bakery", "gone", source_version=11)
    await api.call("DeleteUser", user_id="leaver")
    await api.call("UpdateFlags", celebrity_threshold=1, active_window_days=1)
    await api.call("WaitForFanout")
    assert "by-star" in await api.scroll("ann")
    assert "by-star" in await api.scroll("ann", **RANKED)
    assert await api.profile("bakery") == ["by-bakery", "dated"]
    assert await api.replies("by-bakery") == ["reply"]


async def test_only_a_server_for_tests_offers_reset(site):
    plain, ephemeral = await site.start(), await site.start(can_reset=True)
    await plain.post("bakery", "rye")

    assert await code_of(plain.reset()) == "UNIMPLEMENTED"
    assert await services(ephemeral) - await services(plain) == {"fanfold.v1.TestingService"}
    assert await plain.can_get("rye")


async def test_a_reader_who_is_being_noted_during_a_reset_is_forgotten(site):
    api = await site.start(can_reset=True)
    await api.follow("ann", "bakery")
    noting = await site.connect()

    async with noting.transaction():
        await readers.note(noting, ["ann"])
        resetting = asyncio.ensure_future(api.reset())
        await site.someone_waits_for_a_lock()
    await resetting

    assert await site.sql.fetch("SELECT FROM fanfold.readers") == []


async def test_after_a_reset_the_same_ids_work_afresh(site):
    api = await site.start(can_reset=True, celebrity_threshold=3)
    await leave_traces(api)

    await api.reset()

    for (table,) in await site.sql.fetch(_EMPTIED):
        assert await site.sql.fetch(f"SELECT FROM fanfold.{table}") == [], table
    assert await api.scroll("ann") == await api.scroll("ann", **RANKED) == []
    assert await api.profile("bakery") == []
    assert not await api.can_get("by-star")
    flags = await api.call("UpdateFlags")
    assert (flags.celebrity_threshold, flags.active_window_days) == (3, 30)

    authors = ["star", "bakery", "diary", "bore", "leaver"]
    await api.follow("ann", *authors)
    await api.follow("bob", "bakery")
    await api.follow("bob", "star", source_version=1)
    await api.post("bakery", "dated", "new", create_time=_LONG_AGO)
    await api.post("bakery", "gone", "new", source_version=1)
    await api.post("bakery", "late", "new", source_version=2)
    for author in authors:
        await api.post(author, f"by-{author}", "new", request_id="first")
    await api.call("WaitForFanout")

    expected = [*(f"by-{author}" for author in authors[::-1]), "late", "gone", "dated"]
    assert await api.scroll("ann") == expected
    assert await api.scroll("bob") == ["by-bakery", "by-star", "late", "gone", "dated"]
    assert await api.scroll("fan-0") == await api.replies("by-bakery") == []
    ranked = (await api.home("ann", explain=True, **RANKED)).items
    assert sorted(item.post.post_id for item in ranked) == sorted(expected)
    for item in ranked:
        assert (item.post.text, item.reaction, item.post.counts) == ("new", "", pb.PostCounts())
        assert item.explanation.source == pb.ITEM_SOURCE_PUSHED
        assert item.explanation.seen == 0


@pytest.mark.extended
async def test_a_reset_right_after_writes_and_reads_leaves_none_of_them(site):
    api = await site.start(can_reset=True, celebrity_threshold=2)
    readers = ["ann", "bob", "cat"]

    for turn in range(30):
        # On two turns in three, the author is a celebrity.
        followers = readers[: 1 + turn % 3]
        for reader in followers:
            await api.follow(reader, "bakery", request_id="first")
        await api.post("bakery", "loaf", f"Loaf {turn}", request_id="first")
        await api.call("WaitForFanout")
        for reader in readers:
            texts = [item.post.text for item in (await api.home(reader)).items]
            assert texts == [f"Loaf {turn}"] * (reader in followers)
        unsettled = api.post("bakery"), api.react("ann", "loaf"), api.home("dan")
        await asyncio.gather(*unsettled, api.call("DeleteUser", user_id="bob"))
        await api.reset()


async def test_waiting_for_fanout_ends_only_once_a_worker_has_run(site):
    api = await site.start(run_workers=False)
    await api.follow("ann", "bakery")
    assert await api.scroll("ann") == []
    await api.post("bakery", "rye")

    assert await code_of(api.call("WaitForFanout", timeout=0.1)) == "DEADLINE_EXCEEDED"
    waiting = api.call("WaitForFanout")
    await site.run_jobs(api)

    assert (await waiting).set_aside_jobs == 0
    assert await api.scroll("ann") == ["rye"]


async def test_a_reset_does_not_check_each_user_against_every_post(site):
    api = await site.start(can_reset=True)
    await site.sql.execute(
        """WITH made AS (
               INSERT INTO fanfold.users (user_id) SELECT generate_series(1, 30000) RETURNING number
           )
           INSERT INTO fanfold.posts (position, author, pulled, post_id, text)
           SELECT number, number, false, number, '' FROM made"""
    )

    await api.reset()

    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.users") == 0
