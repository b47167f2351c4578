"""Positions at their limits: too close for a double, tied in time, wrapped and set back."""

import pytest

from fanfold_server.infra.positions import SEQUENCE_BITS, milliseconds_of
from tests.support.clock import MINUTE_MS, REAL_MS, set_clock
from tests.support.site import ids

LAST_IN_SEQUENCE = 2**SEQUENCE_BITS - 1


@pytest.fixture
async def api(site):
    """The reader's timeline is live, and jobs wait for the test."""
    api = await site.start(celebrity_threshold=3, run_workers=False, outbox_cache_seconds=0)
    await api.make_famous("star")
    await api.follow("reader", "friend", "star")
    await site.run_jobs(api)
    await api.home("reader")
    return api


async def post_and_refresh(site, api, author, post_id, token):
    await api.post(author, post_id)
    # Users' counts would take positions too.
    await site.sql.execute("DELETE FROM fanfold.new_user_counts")
    await site.run_jobs(api)
    # A celebrity's first post shows once the server has polled the pull set.
    await api.parts.cluster.poll()
    pages = await api.pages("reader", refresh_token=token)
    assert ids(*pages) == [post_id]
    return pages[-1].refresh_token


@pytest.mark.parametrize("author", ["friend", "star"])
async def test_pages_of_one_tell_consecutive_63_bit_positions_apart(site, api, author):
    await api.profile(author)
    await set_clock(site, 2**43 - 1_000)
    posts = await api.post_many(author, 3)
    await site.run_jobs(api)

    newest, middle, oldest = [await site.position(post) for post in posts]
    assert (newest - middle, middle - oldest, oldest.bit_length()) == (1, 1, 63)
    assert [ids(page) for page in await api.pages("reader", page_size=1)] == [[p] for p in posts]
    assert await api.profile(author, page_size=1) == posts


async def test_posts_of_one_millisecond_have_one_order_everywhere(site, api):
    await set_clock(site, await site.sql.fetchval("SELECT fanfold.wall_ms() + 1000"))
    posts = [await api.post("star" if n % 3 == 0 else "friend") for n in range(25)][::-1]
    await site.run_jobs(api)
    positions = [await site.position(post) for post in posts]
    assert len(set(map(milliseconds_of, positions))) == 1

    pushed = [position for n, position in enumerate(positions) if n % 3]
    assert await api.timeline("reader") == pushed
    merged_by_the_kernel = await api.pages("reader", page_size=10)
    await site.redis.flushall()
    with_tiny_caches = await site.start(timeline_cap=2, outbox_cap=1, run_workers=False)
    read_from_postgres = await with_tiny_caches.pages("reader", page_size=10)

    for pages in (merged_by_the_kernel, read_from_postgres):
        assert [ids(page) for page in pages] == [posts[:10], posts[10:20], posts[20:]]


async def test_a_clock_that_steps_back_an_hour_loses_no_post_and_keeps_the_order(site, api):
    token, posts = (await api.home("reader")).refresh_token, []
    for clock in (REAL_MS, f"{REAL_MS} - {60 * MINUTE_MS}", REAL_MS):
        await set_clock(site, clock)
        for author in ("friend", "star", "reader"):
            posts.insert(0, f"post-{len(posts)}")
            token = await post_and_refresh(site, api, author, posts[0], token)
            await api.settle()

    assert await api.scroll("reader", page_size=2) == posts


async def test_a_step_back_between_two_polls_keeps_the_order(site):
    api = await site.start(poll_seconds=10, run_workers=False)
    await api.post("reader", "before")

    await set_clock(site, f"{REAL_MS} - {60 * MINUTE_MS}")
    await api.post("reader", "after")

    assert await api.scroll("reader") == ["after", "before"]


async def test_the_sequence_wrapping_between_milliseconds_keeps_the_order(site, api):
    token, posts = (await api.home("reader")).refresh_token, []
    await site.sql.execute("SELECT setval('fanfold.position_sequence', $1)", LAST_IN_SEQUENCE - 2)
    for author in ("friend", "star") * 2:
        posts.insert(0, f"post-{len(posts)}")
        token = await post_and_refresh(site, api, author, posts[0], token)
        await api.settle()

    sequence = [await site.position(post) & LAST_IN_SEQUENCE for post in posts]
    assert sequence == [1, 0, LAST_IN_SEQUENCE, LAST_IN_SEQUENCE - 1]
    assert await api.scroll("reader", page_size=1) == posts


@pytest.mark.parametrize("author", ["friend", "star"])
async def test_the_sequence_wrapping_within_a_millisecond_loses_no_post(site, api, author):
    await set_clock(site, await site.sql.fetchval("SELECT fanfold.wall_ms() + 1000"))
    await site.sql.execute("SELECT setval('fanfold.position_sequence', $1)", LAST_IN_SEQUENCE - 1)
    token = (await api.home("reader")).refresh_token
    for post in ("before", "after"):
        token = await post_and_refresh(site, api, author, post, token)

    assert await site.position("before") - await site.position("after") == LAST_IN_SEQUENCE
    assert sorted(await api.scroll("reader", page_size=1)) == ["after", "before"]
