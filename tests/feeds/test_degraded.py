"""A reply that lacks something says so, and its tokens skip no post."""

import pytest
from grpc import StatusCode

from fanfold.v1 import feed_pb2
from tests.support.site import assert_in_order_but_for_catch_up, ids, refusal
from tests.support.waiting import eventually


@pytest.fixture
async def postgres(site):
    return await site.proxy("postgres_url")


@pytest.fixture
async def api(site, postgres):
    """A reader who follows a friend and a star, and a server that keeps nothing in process."""
    api = await site.start(
        postgres_url=postgres.url,
        celebrity_threshold=3,
        rebuild_wait_seconds=0.3,
        post_lru_seconds=0,
        outbox_cache_seconds=0,
    )
    await api.make_famous("star")
    await api.follow("reader", "friend", "star")
    for post_id in ["star-1", "friend-1", "star-2", "friend-2"]:
        await api.post(post_id[:-2], post_id)
    await api.settle()
    return api


async def warm(api):
    async def whole_page():
        return None if (page := await api.home("reader")).degraded else page

    return await eventually(whole_page)


async def test_past_the_concurrency_limit_a_cold_reader_gets_outboxes_and_a_queued_rebuild(
    site, api
):
    async with site.query_slots_taken():
        first = await api.home("reader")
        second = await refusal(api.home("reader", page_token=first.next_page_token))
        queued = "SELECT count(*) FROM fanfold.jobs WHERE kind = 'rebuild'"
        assert await eventually(lambda: site.sql.fetchval(queued)) == 1
    await api.settle()

    assert first.degraded == [feed_pb2.DEGRADED_REASON_TIMELINE_UNAVAILABLE]
    assert ids(first) == ["star-2", "star-1"]
    assert second.code() == StatusCode.UNAVAILABLE
    assert len(await api.timeline("reader")) == 2
    pages = await api.pages("reader", first, page_size=1)
    assert_in_order_but_for_catch_up(pages, await site.expected_feed("reader"))
    assert (await api.home("reader", refresh_token=pages[-1].refresh_token)).not_modified


async def test_a_refresh_after_a_degraded_page_gives_what_it_lacked(site, api):
    async with site.query_slots_taken():
        first = await api.home("reader")
    await warm(api)

    assert await api.scroll("reader", refresh_token=first.refresh_token) == ["friend-2", "friend-1"]


async def test_a_degraded_refresh_is_never_not_modified(site, api):
    token = (await warm(api)).refresh_token
    await api.post("friend", "news")
    await api.settle()
    await site.redis.delete(api.keys.timeline("reader"))

    async with site.query_slots_taken():
        lacking = await api.home("reader", refresh_token=token)
    await warm(api)

    assert lacking.degraded and not (lacking.items or lacking.not_modified)
    assert await api.scroll("reader", refresh_token=lacking.refresh_token) == ["news"]


async def test_an_outbox_that_cannot_be_read_is_caught_up_later(site, api, postgres):
    await warm(api)
    await site.redis.delete(api.keys.outbox(await site.number("star")))

    await postgres.cut()
    first = await api.home("reader")
    second = await refusal(api.home("reader", page_token=first.next_page_token))
    postgres.mend()

    assert first.degraded == [feed_pb2.DEGRADED_REASON_OUTBOX_UNAVAILABLE]
    assert (ids(first), second.code()) == (["friend-2", "friend-1"], StatusCode.UNAVAILABLE)
    pages = await api.pages("reader", first)
    assert_in_order_but_for_catch_up(pages, await site.expected_feed("reader"))


async def test_a_page_stops_before_a_post_that_cannot_be_read(site, api, postgres):
    await warm(api)
    await site.redis.delete(api.keys.post(await site.position("friend-1")))

    await postgres.cut()
    first = await api.home("reader")
    postgres.mend()

    assert first.degraded == [feed_pb2.DEGRADED_REASON_PAGE_CUT_SHORT]
    assert ids(first) == ["friend-2", "star-2"]
    assert ids(*await api.pages("reader", first)) == await site.expected_feed("reader")


async def test_nothing_is_shown_when_the_follows_cannot_be_read(site, api, postgres):
    await warm(api)
    await site.redis.delete(api.keys.viewer("reader"))

    await postgres.cut()

    assert (await refusal(api.home("reader"))).code() == StatusCode.UNAVAILABLE


@pytest.mark.parametrize(
    ("write", "feed"),
    [
        (lambda api: api.post("reader", "own", request_id="r"), ["own", "old"]),
        (lambda api: api.delete("friend", "old", request_id="r"), []),
        (lambda api: api.unfollow("reader", "friend", request_id="r"), []),
        (lambda api: api.follow("reader", "star", request_id="r"), ["pulled", "old"]),
        (lambda api: api.import_follows([("reader", "star")]), ["pulled", "old"]),
    ],
)
async def test_a_write_is_not_ok_until_a_retry_has_made_it_hold(site, write, feed):
    redis = await site.proxy("redis_url")
    settings = {"run_workers": False, "celebrity_threshold": 3, "post_lru_seconds": 0}
    api, cut_off = await site.start(**settings), await site.start(redis_url=redis.url, **settings)
    await api.make_famous("star")
    await api.follow("reader", "friend")
    await api.post("friend", "old")
    await api.post("star", "pulled")
    await site.run_jobs(api)
    await api.settle()
    assert await api.scroll("reader") == ["old"]

    await redis.cut()
    error = await refusal(write(cut_off))
    await write(api)

    assert error.code() == StatusCode.UNAVAILABLE and "is stored" in error.details()
    assert await api.scroll("reader") == feed
