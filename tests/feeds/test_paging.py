"""Where pages end, and where the cache does."""

import asyncio

import pytest

from fanfold_server.timelines.segments import floor_of
from tests.support.clock import store_old_posts
from tests.support.site import ids

DAY_MINUTES = 24 * 60


@pytest.mark.parametrize("author", ["friend", "star", "reader"])
async def test_a_feed_of_one_post_gives_it_and_ends(api, author):
    await api.make_famous("star")
    await api.follow("reader", "friend", "star")
    await api.post(author, "only")
    await api.settle()

    for size in (1, 20):
        assert [ids(page) for page in await api.pages("reader", page_size=size)] == [["only"]]
        assert await api.profile(author, page_size=size) == ["only"]


@pytest.mark.parametrize(
    ("hidden_by", "exact_follows"), [("unfollow", 256), ("unfollow", 0), ("delete", 256)]
)
async def test_a_page_is_full_when_every_second_entry_is_hidden(site, hidden_by, exact_follows):
    api = await site.start(exact_follows=exact_follows)
    await api.follow("reader", "kept", "hidden")
    await api.home("reader")
    for n in range(22):
        await api.post("kept", f"kept-{n}")
        await api.post("hidden", f"hidden-{n}")
    await api.settle()
    if hidden_by == "unfollow":
        await api.unfollow("reader", "hidden")
    else:
        await asyncio.gather(*(api.delete("hidden", f"hidden-{n}") for n in range(22)))
    assert len(await api.timeline("reader")) == 44

    assert ids(await api.home("reader", page_size=20)) == [f"kept-{n}" for n in range(21, 1, -1)]


@pytest.mark.parametrize("lost", ["nothing", "timeline", "outbox"])
async def test_a_deep_outbox_does_not_carry_a_scroll_over_a_shallow_timeline(site, lost):
    api = await site.start(timeline_cap=6, outbox_cache_seconds=0)
    await api.follow("reader", "friend", "star")
    await api.settle()
    await store_old_posts(site, "friend", minutes_ago=range(10, 190, 10))
    await store_old_posts(site, "star", [25, 95, 155, DAY_MINUTES, 7 * DAY_MINUTES], pulled=True)
    expected = await site.expected_feed("reader")
    keys = {
        "timeline": api.keys.timeline("reader"),
        "outbox": api.keys.outbox(await site.number("star")),
    }
    assert await api.scroll("reader", page_size=4) == expected
    assert floor_of(await api.parts.caches.timelines.peek("reader")) > await site.position(
        "friend-70"
    )
    assert floor_of(await site.redis.get(keys["outbox"])) == 0

    pages = []
    while not pages or pages[-1].next_page_token:
        if lost in keys:
            await site.redis.delete(keys[lost])
        token = pages[-1].next_page_token if pages else ""
        pages.append(await api.home("reader", page_size=4, page_token=token))

    assert ids(*pages) == expected


@pytest.mark.extended
async def test_five_friends_stay_reachable_behind_900_posts_of_one_author(site):
    api = await site.start()
    friends = [f"friend-{n}" for n in range(5)]
    await api.follow("reader", "prolific", *friends)
    await api.home("reader")
    quiet = [await api.post(friend) for friend in friends][::-1]
    for _ in range(30):
        await asyncio.gather(*(api.post("prolific") for _ in range(30)))
    await api.settle()
    timeline = await api.parts.caches.timelines.peek("reader")
    assert floor_of(timeline) > await site.position(quiet[0])

    feed = await api.scroll("reader", page_size=100)

    assert feed[900:] == quiet
    assert feed == await site.expected_feed("reader")
