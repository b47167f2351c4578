"""Writes whose caller cannot know how they ended."""

import asyncio

import grpc

from fanfold_server.events.touches import Refresher
from tests.support.holds import HELD_TEXT, commits_held
from tests.support.site import refusal


async def test_retries_after_a_deadline_that_followed_the_commit_give_the_one_post(site, api, hold):
    other = await site.start()
    await api.follow("reader", "author")
    await api.home("reader")
    committed = hold(Refresher, "before_reply")

    error = await refusal(api.post("author", request_id="once", timeout=0.7))
    await committed.reached()
    (stored,) = await site.expected_feed("author")
    at_once = [server.post("author", request_id="once") for server in [api, other] * 4]
    replies = await asyncio.gather(*at_once)
    await api.settle()
    later = await other.post("author", request_id="once")

    assert error.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    assert {*replies, later} == {stored}
    assert await api.scroll("reader") == await api.profile("author") == [stored]


async def test_retries_that_arrive_during_the_commit_give_the_one_post(site, api):
    servers = [api, *[await site.start() for _ in range(3)]]
    await api.follow("reader", "author")

    async with commits_held(site):
        calls = asyncio.gather(
            *(it.post("author", text=HELD_TEXT, request_id="once") for it in servers)
        )
        await site.someone_waits_for_a_lock(count=4)
    replies = await calls
    await api.settle()

    assert len(set(replies)) == 1
    assert await api.scroll("reader") == replies[:1]
