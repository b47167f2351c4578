"""The popular order, and the feed of all public posts."""

import time

from fanfold.v1 import feed_pb2 as pb
from tests.support.site import ids
from tests.support.waiting import eventually

POPULAR = {"order": "FEED_ORDER_POPULAR"}


async def like(api, post_id, times, hours_ago=0):
    when = {"seconds": int(time.time() - 3600 * hours_ago)}
    reactions = [
        {"user_id": f"fan-{n}", "post_id": post_id, "create_time": when} for n in range(times)
    ]
    await api.call("ImportRecords", records={"reactions": reactions})


async def test_all_public_posts_are_the_same_for_a_reader_who_may_see_more(api):
    await api.set_private("shy")
    await api.follow("reader", "shy", "author", approved=True)
    await api.post("shy", "private")
    await api.post("author", "for-followers", audience="AUDIENCE_FOLLOWERS")
    await api.reply("reader", "for-followers", "in-a-closed-thread")
    await api.post("author", "public")
    first = await api.call("GetFeed")
    await api.post("author", "newer", feed_ids=["#topic"])

    assert await api.feed("", "reader") == await api.feed("") == ["newer", "public"]
    assert await api.feed("", refresh_token=first.refresh_token) == ["newer"]


async def test_a_server_shows_its_own_new_public_posts_with_no_new_query(site):
    api = await site.start(outbox_cache_seconds=60)
    await api.post("author", "first")
    assert await api.feed("") == ["first"]

    async with site.query_slots_taken():
        await api.post("author", "for-followers", audience="AUDIENCE_FOLLOWERS")
        await api.post("author", "second")
        assert ids(await api.call("GetFeed", timeout=5)) == ["second", "first"]


async def test_recent_engagement_comes_first_in_every_feed_and_then_the_rest(api):
    await api.create_feed("reader", "list", "LIST")
    await api.create_feed("reader", "saved", "COLLECTION")
    await api.on_feed("AddToFeed", "reader", "list", author_id="author")
    await api.follow("reader", "author")
    long_ago = {"seconds": int(time.time()) - 30 * 86_400}
    for post_id in "revived", "faded", "cold":
        await api.post("author", post_id, feed_ids=["#topic"], create_time=long_ago)
    for post_id in "liked", "undone", "self-liked":
        await api.post("author", post_id, feed_ids=["#topic"])
    for post_id in "revived", "faded", "liked", "cold", "undone", "self-liked":
        await api.on_feed("AddToFeed", "reader", "saved", post_id=post_id)
    await like(api, "revived", 3)
    await like(api, "liked", 2)
    await like(api, "faded", 12, hours_ago=24)
    await like(api, "cold", 12, hours_ago=240)
    await api.react("author", "self-liked")
    await api.react("fan-0", "undone")
    await api.settle()
    await api.call("Unreact", user_id="fan-0", post_id="undone")
    await api.settle()

    expected = ["revived", "liked", "faded", "self-liked", "undone", "cold"]
    assert await api.scroll("reader", page_size=2, **POPULAR) == expected
    for feed_id in "", "#topic", "list", "saved":
        assert await api.feed(feed_id, page_size=4, **POPULAR) == expected


async def test_the_ranking_is_shared_and_made_again_while_a_scroll_keeps_its_own(site):
    api = await site.start(popular_seconds=0.05)
    made = await api.post_many("author", 4)
    for times, post_id in enumerate(made, 1):
        await like(api, post_id, times)
    await api.relate("Block", "picky", "author")
    await api.settle()
    first = await api.call("GetFeed", page_size=1, **POPULAR)
    await like(api, made[0], 9)

    async def has_risen():
        return ids(await api.call("GetFeed", page_size=1, **POPULAR)) == made[:1]

    await eventually(has_risen)
    assert ids(*await api.feed_pages("", first=first, page_size=1, **POPULAR)) == made[::-1]
    assert await api.feed("", "picky", **POPULAR) == []

    await site.redis.unlink(*await site.redis.keys("*:ranking1:*"))
    _, *rest = await api.feed_pages("", first=first, page_size=3, **POPULAR)
    assert ids(*rest) == made
    assert rest[0].may_repeat and rest[0].degraded == [pb.DEGRADED_REASON_RANKING_EXPIRED]


async def test_with_no_ranking_the_feed_comes_in_its_usual_order_and_says_so(site):
    api = await site.start(rebuild_wait_seconds=0.05)
    made = [await api.post("author", feed_ids=["#topic"]) for _ in range(2)]
    await like(api, made[0], 1)
    await api.settle()

    async with site.query_slots_taken():
        page = await api.call("GetFeed", feed_id="#topic", **POPULAR)

    assert (ids(page), page.degraded) == (made[::-1], [pb.DEGRADED_REASON_RANKING_UNAVAILABLE])
    assert await api.feed("#topic", **POPULAR) == made
