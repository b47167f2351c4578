"""Promotion, demotion and the active window lose, repeat and move nothing."""

import pytest
from grpc import StatusCode

from tests.support.site import ids, refusal

DAY = 86_400


async def routes(site):
    return await site.sql.fetchval("SELECT array_agg(pulled ORDER BY position) FROM fanfold.posts")


@pytest.mark.parametrize("by_flag", [True, False])
async def test_an_author_goes_up_and_down_during_refreshes(site, api, by_flag):
    other = await site.start(celebrity_threshold=3)
    await api.follow("reader", "author")
    token, refreshed = (await other.home("reader")).refresh_token, []

    for is_famous in (False, True, False, True):
        if by_flag:
            await other.call("UpdateFlags", celebrity_threshold=1 if is_famous else 2)
        for fan in () if by_flag else ("fan-0", "fan-1"):
            await (api.follow if is_famous else api.unfollow)(fan, "author")
        await api.post("author")
        await other.settle()
        page = await other.home("reader", refresh_token=token)
        token, refreshed = page.refresh_token, ids(page) + refreshed

    assert await routes(site) == [False, True, False, True]
    assert refreshed == await other.scroll("reader") == await site.expected_feed("reader")
    assert len(await api.timeline("reader")) == 2
    await site.redis.flushall()
    assert await other.scroll("reader", page_size=1) == refreshed


async def test_a_flag_outlives_a_restart_until_it_is_reset(site):
    async with site.serving() as api:
        await api.call("UpdateFlags", celebrity_threshold=10)
        await api.call("UpdateFlags", active_window_days=7)
    api = await site.start(celebrity_threshold=99)

    kept = await api.call("UpdateFlags")
    reset = await api.call("UpdateFlags", reset_flags=["celebrity_threshold", "active_window_days"])

    assert (kept.celebrity_threshold, kept.active_window_days) == (10, 7)
    assert (reset.celebrity_threshold, reset.active_window_days) == (99, 30)


async def test_a_bad_flag_is_named_and_changes_nothing(api):
    for fields in [
        {"active_window_days": 7, "celebrity_threshold": 0},
        *({"active_window_days": days} for days in (0, -1, 31, float("nan"))),
        {"reset_flags": ["nonsense"]},
        {"celebrity_threshold": 5, "reset_flags": ["celebrity_threshold"]},
    ]:
        error = await refusal(api.call("UpdateFlags", **fields))
        assert error.code() == StatusCode.INVALID_ARGUMENT and list(fields)[-1] in error.details()

    flags = await api.call("UpdateFlags")
    assert (flags.celebrity_threshold, flags.active_window_days) == (3, 30)


async def test_a_shorter_window_drops_only_idle_timelines_and_leaves_no_hole(site, api):
    for reader, idle_days in [("idle", 8), ("recent", 6)]:
        await api.follow(reader, "friend")
        await api.home(reader)
        await site.redis.expire(api.keys.timeline(reader), (30 - idle_days) * DAY)
    await api.post("friend")
    await api.settle()

    await api.call("UpdateFlags", active_window_days=7)
    await api.parts.cluster.poll()
    await api.post("friend")
    await api.settle()
    live = [await site.redis.exists(api.keys.timeline(reader)) for reader in ("idle", "recent")]
    await api.call("UpdateFlags", active_window_days=30)
    await api.post("friend")
    await api.settle()

    assert live == [0, 1]
    for reader in ("idle", "recent"):
        assert await api.scroll(reader) == await site.expected_feed(reader)
