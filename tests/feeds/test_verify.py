"""VerifyFeeds finds planted damage, repairs it, and reports nothing else."""

import asyncio

import pytest

from fanfold_server.timelines.segments import ENTRY, OWN_FLAG
from tests.support.waiting import eventually

READER = "re}ad%7Der"


@pytest.fixture(params=[256, 0], ids=["exact", "bloom"])
async def api(site, request):
    api = await site.start(
        celebrity_threshold=3,
        exact_follows=request.param,
        post_lru_seconds=0,
        outbox_cache_seconds=0,
    )
    await api.make_famous("star")
    await api.follow(READER, "friend", "star", "former")
    for author in ["friend", "star", READER, "stranger", "former"]:
        await api.post_many(author, 2)
    await api.settle()
    await api.home(READER)
    await api.unfollow(READER, "former")
    await api.delete("friend", "friend-0")
    await api.settle()
    await api.scroll(READER)
    await api.profile(READER)
    return api


async def damage(site, api):
    keys, redis = api.keys, site.redis
    outbox, timeline = keys.outbox(await site.number("star")), keys.timeline(READER)
    lost = ENTRY.pack(await site.position("friend-1"), await site.number("friend"), 0)
    leaked = ENTRY.pack(await site.position("stranger-0"), 1, OWN_FLAG)
    live_post = await redis.get(keys.post(await site.position("friend-1")))
    unfollow = f"DELETE FROM fanfold.follows WHERE followee = {await site.number('friend')}"
    deleted = keys.post(await site.position("friend-0"))
    segment, packed = await redis.mget(outbox, timeline)
    return [
        ("timeline", lambda: redis.set(timeline, packed.replace(lost, b""))),
        ("timeline", lambda: api.parts.caches.timelines.add([([READER], bytes(8) + leaked)])),
        ("timeline", lambda: redis.set(timeline, packed[:-1])),
        ("outbox", lambda: redis.set(outbox, segment[:8] + segment[24:])),
        ("outbox", lambda: redis.set(outbox, segment[:-1])),
        ("profile", lambda: redis.set(keys.profile(READER), bytes(8))),
        ("user", lambda: redis.set(keys.users([READER])[0], b"")),
        ("follows", lambda: redis.set(keys.viewer(READER), "?")),
        ("follows", lambda: site.sql.execute(unfollow)),
    ], ("post", lambda: redis.set(deleted, live_post))


async def test_each_kind_of_damage_is_found_and_repaired(site, api):
    others, first = await damage(site, api)
    for part, plant in [first, *others]:
        assert not (await api.call("VerifyFeeds")).differences
        await plant()

        found = await api.call("VerifyFeeds")
        repaired = await api.call("VerifyFeeds", user_ids=[READER], repair=True)

        assert [(each.user_id, each.part) for each in found.differences] == [(READER, part)]
        assert [each.repaired for each in (*found.differences, *repaired.differences)] == [
            False,
            True,
        ]
        assert await api.scroll(READER) == await site.expected_feed(READER)
        assert len(await api.profile(READER)) == 2


async def test_verifying_makes_nobody_active(site, api):
    await site.redis.expire(api.keys.timeline(READER), 100)

    reply = await api.call("VerifyFeeds", user_ids=[READER, "fan-0"])

    assert (reply.checked_readers, reply.difference_count) == (2, 0)
    assert await site.redis.ttl(api.keys.timeline(READER)) <= 100
    assert not await site.redis.exists(api.keys.timeline("fan-0"))


async def test_a_backfill_that_is_still_queued_is_no_difference(site):
    api = await site.start(run_workers=False)
    await api.post("friend")
    await site.run_jobs(api)
    await api.settle()
    await api.home("reader")
    await api.follow("reader", "friend")
    positions_given = "SELECT last_value FROM fanfold.position_sequence"
    before = await site.sql.fetchval(positions_given)

    verifying = asyncio.ensure_future(api.call("VerifyFeeds"))
    await eventually(lambda: site.sql.fetchval(f"SELECT ({positions_given}) > {before}"))
    await site.run_jobs(api)

    assert ((await verifying).checked_readers, (await verifying).difference_count) == (1, 0)


async def test_a_sample_has_the_size_that_was_asked_for(site):
    api = await site.start()
    await asyncio.gather(*(api.home(f"reader{n}") for n in range(12)))

    assert (await api.call("VerifyFeeds", sample_size=5)).checked_readers == 5
    assert (await api.call("VerifyFeeds")).checked_readers == 12
