"""BatchGetHomeFeeds."""

import pytest
from grpc import StatusCode

from tests.support.site import ids, refusal


async def test_each_request_has_its_own_result_in_order(site):
    api = await site.start(refresh_rate=0.01, refresh_burst=1)
    posts = await api.post_many("reader", 3)
    await api.settle()
    alone = await api.home("reader", page_size=2)
    refresh = {"user_id": "reader", "refresh_token": alone.refresh_token}

    requests = [
        {"user_id": "reader", "page_size": 2},
        {"user_id": ""},
        {"user_id": "reader", "page_token": alone.next_page_token},
        {"user_id": "other", "page_token": alone.next_page_token},
        {"user_id": "nobody"},
        *(refresh, refresh),
    ]
    results = (await api.call("BatchGetHomeFeeds", requests=requests)).results

    kinds = [result.WhichOneof("result") for result in results]
    assert kinds == ["feed", "error", "feed", "error", "feed", "feed", "error"]
    assert results[0].feed.items == alone.items and ids(results[2].feed) == posts[2:]
    errors = [(results[at].error.code, results[at].error.field) for at in (1, 3, 6)]
    assert errors == [(3, "user_id"), (3, "page_token"), (8, "")]
    assert results[5].feed.not_modified and results[6].error.retry_delay.seconds > 0
    assert not (await api.call("BatchGetHomeFeeds")).results


async def test_readers_share_one_fetch_of_each_outbox_and_post(site):
    api = await site.start(celebrity_threshold=3, post_lru_seconds=0, outbox_cache_seconds=0)
    await api.make_famous("star", "other-star", fans=16)
    posts = [await api.post(author) for author in ["star", "other-star"] * 2]
    await api.settle()
    requests = [{"user_id": f"fan-{n}"} for n in range(16)]
    await api.call("BatchGetHomeFeeds", requests=requests)
    await api.call("BatchGetHomeFeeds", requests=requests)

    async with site.redis_commands() as commands:
        reply = await api.call("BatchGetHomeFeeds", requests=requests)

    assert [ids(result.feed) for result in reply.results] == [posts[::-1]] * 16
    assert [len(command) - 1 for command in commands if command[0] == "MGET"] == [16, 2, 4]


@pytest.mark.parametrize(("count", "page_size"), [(101, 1), (21, 100)])
async def test_too_large_a_batch_is_refused_whole(api, count, page_size):
    requests = [{"user_id": "reader", "page_size": page_size}] * count

    error = await refusal(api.call("BatchGetHomeFeeds", requests=requests))

    assert error.code() == StatusCode.INVALID_ARGUMENT and error.details().startswith("requests")
