"""Posts that bring their own time."""

import time

import pytest

from fanfold_server.events import requests
from fanfold_server.posts.create import CreatePost
from fanfold_server.posts.model import Content, Draft
from tests.support.site import ids


@pytest.mark.parametrize("threshold", [1, 100], ids=["pulled", "pushed"])
async def test_a_past_post_takes_its_place_in_a_live_feed_past_the_cap_too(site, threshold):
    api = await site.start(celebrity_threshold=threshold, timeline_cap=4, outbox_cap=4)
    await api.follow("reader", "bakery")
    await api.post("bakery", "today")
    await api.home("reader")

    for day in (3, 8, 1, 9, 5, 2, 7, 4, 6):
        await api.post("bakery", f"day-{day}", create_time={"seconds": day * 86_400})
        await api.call("WaitForFanout")
        await api.home("reader")

    expected = ["today", *(f"day-{day}" for day in range(9, 0, -1))]
    assert await api.scroll("reader", page_size=3) == expected
    assert await api.profile("bakery", page_size=3) == expected


async def test_a_retry_gets_the_same_post_with_the_time_that_was_given(api):
    fields = {"author_id": "bakery", "text": "Rye", "request_id": "once"}
    given = {"seconds": 1_700_000_000, "nanos": 123_456_789}

    first, again = [await api.call("CreatePost", create_time=given, **fields) for _ in range(2)]

    assert first == again
    assert first.post.create_time.ToMilliseconds() == 1_700_000_000_123


async def test_a_time_a_little_ahead_counts_as_now(api):
    await api.post("bakery", "ahead", create_time={"seconds": int(time.time()) + 50})
    await api.post("bakery", "next")

    page = await api.home("bakery")

    assert ids(page) == ["next", "ahead"]
    assert page.items[0].post.create_time.seconds <= time.time()


async def test_posts_of_one_moment_have_one_order_however_they_arrive(site, api):
    other, names = await site.start_another(), [f"post-{n}" for n in range(8)]
    for server, order in ((api, names), (other, names[::-1])):
        for name in order:
            await server.post("bakery", name, create_time={"seconds": 1_700_000_000})

    assert await api.profile("bakery") == await other.profile("bakery")


def test_a_post_without_a_time_has_the_fingerprint_that_is_stored_for_its_retries():
    stored = requests.fingerprint(("post", "bakery", "rye", ["Rye", b"", []], "", ""))
    change = CreatePost("bakery", Draft("bakery", "rye", Content("Rye")))

    assert requests.fingerprint(change.content()) == stored
