import asyncio
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice

import pytest
from grpc import StatusCode

from fanfold import FanfoldError
from fanfold.v1.feed_pb2 import GetProfileFeedResponse
from tests.client.either_client import all_of
from tests.client.proxy import fail_with


def texts(items):
    return [item.post.text for item in items]


def publish(client, author, *posts):
    for text in posts:
        client.create_post(author, text)


def test_a_home_feed_is_paged_to_its_end_and_then_refreshed(served, client, reader, bakery):
    client.follow(reader, bakery)
    publish(client, bakery, "1", "2", "3")
    served.settle()
    scroll = client.iter_home_feed(reader, page_size=2)
    assert texts(scroll) == ["3", "2", "1"]

    publish(client, bakery, "4", "5", "6")
    served.settle()
    news = client.iter_home_feed(reader, page_size=2, refresh_token=scroll.refresh_token)
    assert news.refresh_token == scroll.refresh_token
    assert texts(news) == ["6", "5", "4"]
    assert texts(client.iter_home_feed(reader, refresh_token=news.refresh_token)) == []


async def test_an_async_pager_yields_items_or_pages(client, async_client, bakery):
    publish(client, bakery, "1", "2", "3")
    scroll = async_client.iter_home_feed(bakery, page_size=2)
    assert texts([item async for item in scroll]) == ["3", "2", "1"]
    assert scroll.refresh_token

    pages = async_client.iter_profile_feed(bakery, page_size=2).pages()
    assert [texts(page.items) async for page in pages] == [["3", "2"], ["1"]]


@pytest.mark.parametrize("page_size", [2, 5])
async def test_loops_that_share_a_pager_share_out_its_items_or_pages(
    client, async_client, bakery, page_size
):
    async def in_tasks(loop):
        pager = async_client.iter_profile_feed(bakery, page_size=page_size)
        return await asyncio.gather(*(all_of(loop(pager)) for _ in range(3)))

    async def in_threads(loop):
        pager = client.iter_profile_feed(bakery, page_size=page_size)
        with ThreadPoolExecutor(3) as pool:
            return list(pool.map(list, [loop(pager) for _ in range(3)]))

    publish(client, bakery, *"12345")
    for at_once in in_tasks, in_threads:
        items = chain(*await at_once(lambda pager: pager))
        pages = chain(*await at_once(lambda pager: pager.pages()))

        assert sorted(texts(items)) == list("12345")
        assert sorted(texts(item for page in pages for item in page.items)) == list("12345")


def test_followers_and_follows_are_paged(client, reader, bakery):
    readers = [f"{reader}-{number}" for number in range(3)]
    for follower in readers:
        client.follow(follower, bakery)
    client.unfollow(readers[0], bakery)

    assert {edge.user_id for edge in client.iter_followers(bakery, page_size=1)} == {*readers[1:]}
    assert [edge.target_id for edge in client.iter_follows(readers[1])] == [bakery]


def test_an_empty_page_is_not_the_end(proxy, proxied, client, bakery):
    def drop_items(reply, context):
        token = GetProfileFeedResponse.FromString(reply).next_page_token
        return GetProfileFeedResponse(next_page_token=token).SerializeToString()

    publish(client, bakery, "1", "2")
    proxy.faults.append(drop_items)
    assert texts(proxied.iter_profile_feed(bakery, page_size=1)) == ["1"]


def test_a_pager_resumes_after_a_pause_or_a_failure(proxy, proxied, client, bakery):
    publish(client, bakery, "1", "2", "3")
    pager = proxied.iter_profile_feed(bakery, page_size=2)
    assert texts(islice(pager, 1)) == ["3"]
    assert texts(islice(pager, 1)) == ["2"]

    proxy.faults.append(fail_with(StatusCode.INTERNAL))
    with pytest.raises(FanfoldError):
        next(pager)
    assert texts(pager) == ["1"]


def test_a_token_that_stands_still_is_an_error(proxy, proxied, client, bakery):
    publish(client, bakery, "1", "2")
    stuck = client.get_profile_feed(bakery, page_size=1)
    proxy.faults.extend([lambda reply, context: stuck.SerializeToString()] * 2)
    with pytest.raises(FanfoldError, match="did not move forward"):
        list(proxied.iter_profile_feed(bakery))
