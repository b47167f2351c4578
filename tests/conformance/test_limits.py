"""Limits on load, size and time, and the metrics that count calls."""

import asyncio
from functools import partial

from grpc import StatusCode
from prometheus_client import REGISTRY

from fanfold._errors import error_from
from fanfold.v1.feed_pb2 import CreatePostRequest
from tests.support.site import code_of, refusal
from tests.support.waiting import eventually


def assert_shed(error):
    error = error_from(error)
    assert (error.code, error.reason) == (StatusCode.RESOURCE_EXHAUSTED, "OVERLOADED")
    assert error.retry_after_seconds > 0


async def test_calls_past_the_limit_are_refused_and_change_nothing(site):
    api = await site.start(max_calls=2)

    async with site.tables_locked():
        stuck = [asyncio.create_task(api.post("author")) for _ in range(2)]
        await eventually(api.is_full)
        assert_shed(await refusal(api.post("author")))

    await asyncio.gather(*stuck)
    assert len(await api.profile("author")) == 2


async def test_a_batch_counts_as_its_reads(site):
    api = await site.start(max_calls=3)

    async with site.tables_locked():
        batch = api.call("BatchGetHomeFeeds", requests=[{"user_id": "reader"}] * 3)
        await eventually(api.is_full)
        assert_shed(await refusal(api.home("reader")))

    assert len((await batch).results) == 3


async def test_a_call_ends_at_its_deadline_and_gives_up_its_place(site):
    api = await site.start(max_calls=1)

    async with site.tables_locked():
        assert await code_of(api.post("author", timeout=0.2)) == "DEADLINE_EXCEEDED"

        await eventually(partial(is_admitted, api))


async def test_a_call_whose_caller_has_gone_gives_up_its_place(site):
    api = await site.start(max_calls=1)

    async with site.tables_locked():
        stuck = api.call("CreatePost", timeout=None, author_id="author", text="text")
        await eventually(api.is_full)
        stuck.cancel()

        await eventually(partial(is_admitted, api))


async def is_admitted(api):
    return not await api.is_full()


async def test_a_request_of_over_16_mib_is_refused_with_no_retry_hint(api):
    send = api.channel.unary_unary("/fanfold.v1.FeedService/CreatePost")
    request = CreatePostRequest(author_id="author", text="x" * (16 << 20))

    error = error_from(await refusal(send(request.SerializeToString())))

    assert (error.code, error.retry_after_seconds) == (StatusCode.RESOURCE_EXHAUSTED, None)
    assert await api.scroll("author") == []


async def test_a_large_batch_is_taken_and_a_longer_one_is_named(api):
    writes = [{"create_post": {"author_id": "author", "text": "x" * 16_000}}] * 100

    results = (await api.call("BatchWrite", requests=writes)).results
    too_many = await refusal(api.call("BatchGetHomeFeeds", requests=[{"user_id": "a"}] * 101))

    assert [result.HasField("error") for result in results] == [False] * 100
    assert error_from(too_many).field == "requests"


async def test_calls_and_their_failures_are_counted(api):
    def counts():
        method = {"method": "ListMutes"}
        calls = REGISTRY.get_sample_value("fanfold_rpc_seconds_count", method)
        invalid = method | {"code": "INVALID_ARGUMENT"}
        return calls, REGISTRY.get_sample_value("fanfold_rpc_errors_total", invalid) or 0

    calls, failures = counts()

    await api.call("ListMutes", user_id="reader")
    await refusal(api.call("ListMutes"))

    assert counts() == (calls + 2, failures + 1)
