"""A timeline that is not there must never pass for a whole one."""

import asyncio
from unittest.mock import AsyncMock

import pytest

from fanfold.v1.feed_pb2 import DEGRADED_REASON_TIMELINE_UNAVAILABLE
from fanfold_server.timelines import stored_segments
from fanfold_server.timelines.timelines import Timelines
from tests.support.site import assert_in_order_but_for_catch_up, ids
from tests.support.waiting import eventually


@pytest.fixture
async def api(site):
    """The reader's timeline is live, with one post, and jobs wait for the test."""
    api = await site.start(run_workers=False, lease_seconds=60)
    await api.follow("reader", "friend")
    await api.post("friend", "old")
    await site.run_jobs(api)
    assert await api.scroll("reader") == ["old"]
    return api


async def expire_timeline(site, api):
    assert await site.redis.pexpireat(api.keys.timeline("reader"), 1)


async def test_after_a_flush_one_new_post_is_not_the_whole_feed(site, api):
    await site.redis.flushall()
    await api.post("friend", "new")
    await site.run_jobs(api)

    page = await api.home("reader")

    assert ids(page) == ["new", "old"] and not page.degraded


async def test_after_a_flush_a_feed_that_cannot_be_rebuilt_says_so(site, api):
    hurried = await site.start(run_workers=False, rebuild_wait_seconds=0.2)
    await site.redis.flushall()
    await api.post("friend", "new")
    await site.run_jobs(api)

    async with site.query_slots_taken():
        first = await hurried.home("reader")

    assert first.degraded == [DEGRADED_REASON_TIMELINE_UNAVAILABLE]
    assert_in_order_but_for_catch_up(await api.pages("reader", first), ["new", "old"])


async def test_a_rebuilder_that_is_given_up_for_dead_cannot_finish_anothers_work(site, api, hold):
    stalled = await site.start(run_workers=False, lease_seconds=0.3)
    await expire_timeline(site, api)
    first_query = hold(stored_segments, "newest")
    first_read = asyncio.create_task(stalled.home("reader"))
    await first_query.reached()

    async def lease_has_expired():
        return not await site.redis.exists(api.keys.timeline("reader"))

    await eventually(lease_has_expired)
    await api.post("friend", "new")
    await site.run_jobs(api)
    second_query = hold(stored_segments, "newest")
    second_read = asyncio.create_task(api.home("reader"))
    await second_query.reached()

    first_store = hold(stalled.parts.caches.timelines, "complete")
    first_query.release()
    await first_store.reached()
    assert await api.parts.caches.timelines.peek("reader") is None

    second_query.release()
    assert ids(await second_read) == ["new", "old"]
    first_store.release()
    assert ids(await first_read) == ["new", "old"]


async def test_an_empty_feed_is_rebuilt_once_in_100_reads(api, monkeypatch):
    await api.follow("newcomer", "silent", "quiet")
    monkeypatch.setattr(
        stored_segments, "newest", queries := AsyncMock(wraps=stored_segments.newest)
    )

    pages = await asyncio.gather(*(api.home("newcomer") for _ in range(50)))
    pages += [await api.home("newcomer") for _ in range(50)]

    assert not any(page.items or page.degraded or page.next_page_token for page in pages)
    assert queries.await_count == 1


@pytest.mark.parametrize("author", ["friend", "reader"], ids=["fan-out", "own post"])
async def test_a_post_does_not_create_an_expired_timeline(site, api, author):
    await expire_timeline(site, api)

    await api.post(author, "new")
    await site.run_jobs(api)

    assert not await site.redis.exists(api.keys.timeline("reader"))
    assert await api.scroll("reader") == ["new", "old"]


async def test_a_repost_does_not_create_an_expired_timeline(site, api):
    await expire_timeline(site, api)

    await api.repost("friend", "old", "friends")
    await api.repost("reader", "old", "own")
    await site.run_jobs(api)

    assert not await site.redis.exists(api.keys.timeline("reader"))
    assert await api.scroll("reader") == ["own"]


async def test_a_backfill_does_not_create_a_timeline_that_expires_under_it(site, api, hold):
    await api.post("other", "new")
    await site.run_jobs(api)
    await api.follow("reader", "other")
    found_it_live = hold(Timelines, "existing")
    backfill = asyncio.create_task(site.run_jobs(api))
    await found_it_live.reached()

    await expire_timeline(site, api)
    found_it_live.release()
    await backfill

    assert not await site.redis.exists(api.keys.timeline("reader"))
    assert await api.scroll("reader") == ["new", "old"]
