"""A post's groups, and a reader's, can change while a scroll or a retry is under way."""

import pytest

from tests.support.site import ids

ORDERS = ["FEED_ORDER_CHRONOLOGICAL", "FEED_ORDER_RANKED"]


@pytest.fixture
async def api(site):
    """The reader's first page reads a close friend's outbox, and leaves any other for later."""
    api = await site.start(celebrity_threshold=2, max_outboxes=1)
    await api.follow("fan", "friend")
    await api.follow("reader", "friend", "author")
    await api.relate("UpdateFollow", "reader", "friend", close_friend=True)
    await api.post("friend", "older")
    return api


@pytest.mark.parametrize("order", ORDERS)
async def test_a_post_that_left_a_late_group_comes_once(api, order):
    await api.join("#large", "reader", "fan")
    await api.post("author", "post", feed_ids=["#large"])
    await api.settle()
    assert sorted(await api.scroll("reader", order=order)) == ["older", "post"]

    await api.on_feed("RemoveFromFeed", "author", "#large", post_id="post")
    assert sorted(await api.scroll("reader", order=order)) == ["older", "post"]


@pytest.mark.parametrize("order", ORDERS)
async def test_a_late_authors_post_comes_once_after_leaving_the_group_that_pushed_it(api, order):
    await api.follow("fan", "author")
    await api.join("#small", "reader")
    await api.home("reader")
    await api.post("author", "post", feed_ids=["#small"])
    await api.settle()

    await api.on_feed("Unfollow", "reader", "#small")
    assert sorted(await api.scroll("reader", order=order)) == ["older", "post"]


async def test_a_post_that_left_a_late_topic_with_its_private_group_comes_once(api):
    await api.create_feed("author", "club", visibility="PRIVATE")
    await api.join("#large", "reader", "fan")
    await api.post("author", "post", feed_ids=["club", "#large"], mentioned_user_ids=["reader"])
    await api.on_feed("DeleteFeed", "author", "club")
    await api.settle()

    assert await api.scroll("reader") == ["post", "older"]


async def test_joining_a_large_group_during_a_scroll_repeats_no_post(api):
    await api.follow("fan", "star")
    await api.follow("reader", "star")
    await api.post("star", "late")
    await api.join("#large", "fan", "another fan")
    await api.post("author", "post", feed_ids=["#large"])
    await api.settle()
    first = await api.home("reader")
    assert ids(first) == ["post", "older"]

    await api.join("#large", "reader")
    assert ids(*await api.pages("reader", first)) == ["post", "older", "late"]


async def test_a_ranked_scroll_repeats_no_post_that_left_a_group_joined_meanwhile(api):
    await api.follow("fan", "star")
    await api.follow("reader", "star")
    await api.post("star", "late")
    await api.join("#large", "fan", "another fan")
    await api.post("author", "post", feed_ids=["#large"])
    await api.scroll("another fan")
    await api.on_feed("RemoveFromFeed", "author", "#large", post_id="post")
    await api.settle()
    asked = {"order": "FEED_ORDER_RANKED", "page_size": 1}
    first = await api.home("reader", **asked)

    await api.join("#large", "reader")
    assert sorted(ids(*await api.pages("reader", first, **asked))) == ["late", "older", "post"]


async def test_a_retry_gets_the_first_reply_after_its_post_has_left_a_group(api):
    fields = {"author_id": "author", "text": "text", "feed_ids": ["#A", "#b"], "request_id": "once"}
    first = await api.call("CreatePost", **fields)
    await api.on_feed("RemoveFromFeed", "author", "#a", post_id=first.post.post_id)

    assert await api.call("CreatePost", **fields) == first
    assert await api.feed("#a") == []


async def test_all_public_posts_hold_no_repost_of_what_is_not_public(api):
    await api.post("author", "for followers", audience="AUDIENCE_FOLLOWERS")
    await api.repost("author", "for followers")
    await api.repost("fan", "older", "repost")
    assert await api.feed("", "reader") == ["repost"]

    await api.set_private("friend")
    assert await api.feed("", "reader") == await api.feed("") == []
