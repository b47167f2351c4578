"""Posts that a refresh could step over."""

import asyncio

import pytest

from fanfold_server.timelines.segments import floor_of
from tests.support.clock import watermark_had_its_chance
from tests.support.holds import HELD_TEXT, commits_held
from tests.support.site import ids
from tests.support.waiting import eventually

DAY_SECONDS = 86_400


@pytest.fixture
async def api(site):
    api = await site.start(
        celebrity_threshold=3,
        timeline_cap=4,
        outbox_cap=2,
        outbox_cache_seconds=0,
        run_workers=False,
    )
    await api.make_famous("star")
    await api.follow("reader", "friend", "star")
    await api.post("friend", "seen")
    await site.run_jobs(api)
    await api.settle()
    return api


async def refresh(api, token, **fields):
    pages = await api.pages("reader", refresh_token=token, **fields)
    assert not any(page.degraded or page.may_repeat for page in pages)
    return ids(*pages), pages[-1].refresh_token


async def overtake(site, api, token):
    """A celebrity's later post is finished and delivered first."""
    await api.post("star", "early")
    position = await site.position("early")
    await site.run_jobs(api, [job for job in await site.take_jobs() if job.position == position])
    await watermark_had_its_chance(site, "early")
    news, token = await refresh(api, token)
    assert news == ["early"]
    return token


async def assert_the_late_post_comes_once(site, api, token):
    assert await site.position("late") < await site.position("early")
    await site.run_jobs(api)
    await api.settle()
    news, token = await refresh(api, token)
    assert news == ["late"]
    assert (await refresh(api, token))[0] == []


async def test_a_post_whose_fan_out_is_overtaken_comes_in_the_next_refresh(site, api):
    token = (await api.home("reader")).refresh_token
    await api.post("friend", "late")

    token = await overtake(site, api, token)

    await assert_the_late_post_comes_once(site, api, token)


async def test_a_post_whose_commit_is_overtaken_comes_in_the_next_refresh(site, api):
    token = (await api.home("reader")).refresh_token
    async with commits_held(site):
        posting = asyncio.create_task(api.post("friend", "late", HELD_TEXT))
        await site.someone_waits_for_a_lock()
        token = await overtake(site, api, token)
        assert await site.position("late") is None
    await posting

    await assert_the_late_post_comes_once(site, api, token)


async def test_a_refresh_from_below_every_floor_goes_on_in_postgres(site, api):
    token = (await api.home("reader")).refresh_token
    posts = [await api.post(author) for author in ["friend", "star"] * 10][::-1]
    await site.run_jobs(api)
    await api.settle()
    await api.home("reader")
    outbox = await site.redis.get(api.keys.outbox(await site.number("star")))
    timeline = await api.parts.caches.timelines.peek("reader")
    assert min(floor_of(outbox), floor_of(timeline)) > await site.position(posts[10])

    news, _ = await refresh(api, token, page_size=3)

    assert news == posts


async def test_a_window_that_shrinks_and_grows_again_leaves_an_idle_reader_no_hole(site, api):
    token, posts = (await api.home("reader")).refresh_token, []
    timeline = api.keys.timeline("reader")
    # As if the last read was 10 days ago.
    await site.redis.expire(timeline, 20 * DAY_SECONDS)
    for days, is_kept in [(30, True), (7, False), (30, False)]:
        await api.call("UpdateFlags", active_window_days=days)
        await eventually(lambda days=days: api.parts.cluster.active_window_days == days)
        posts.insert(0, await api.post("friend"))
        await site.run_jobs(api)
        assert await site.redis.exists(timeline) == is_kept

    assert (await refresh(api, token))[0] == posts
    assert await api.scroll("reader") == [*posts, "seen"]
