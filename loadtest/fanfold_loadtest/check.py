"""Compares whole home feeds with a plain query that shares no code with the server.

Each feed must hold the same posts, once each, and in the same order apart from `catch_up` items.
Half of the readers had timelines before the first post, so theirs were filled by pushes, and the
other half are cold.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import asyncpg

from fanfold import AsyncClient
from fanfold.v1.feed_pb2 import FeedItem
from fanfold_loadtest.seeding import map_concurrently
from fanfold_server.infra.settings import DEFAULT_SCHEMA

_PAGE_SIZE = 100
_SPARE_PAGES = 100
_EXPECTED_FEED = """
    SELECT posts.post_id
    FROM "{schema}".posts
    WHERE NOT posts.deleted AND posts.author IN (
        SELECT number FROM "{schema}".users WHERE user_id = $1
        UNION
        SELECT followee FROM "{schema}".follows JOIN "{schema}".users ON number = follower
        WHERE user_id = $1
    )
    ORDER BY posts.position DESC
"""


@dataclass
class CheckResult:
    readers: int
    posts: int
    longest_feed: int
    catch_up_items: int
    problems: list[str]


def differences(expected: Sequence[str], items: Sequence[FeedItem]) -> list[str]:
    served, wanted = Counter(item.post.post_id for item in items), set(expected)
    in_order = [item.post.post_id for item in items if not item.catch_up]
    placed = wanted.intersection(in_order)
    pairs = zip_longest(
        dict.fromkeys(post for post in in_order if post in placed),
        (post for post in expected if post in placed),
    )
    found = {
        "missing": [post for post in expected if post not in served],
        "unexpected": [post for post in served if post not in wanted],
        "repeated": [post for post, times in served.items() if times > 1],
        "out of order": [post for post, belongs in pairs if post != belongs],
    }
    return [f"{len(posts)} {fault}, first {posts[0]}" for fault, posts in found.items() if posts]


async def check_feeds(
    client: AsyncClient, postgres_url: str, readers: Sequence[str], schema: str = DEFAULT_SCHEMA
) -> CheckResult:
    """Fan-out must have settled, and nothing may write meanwhile."""
    result = CheckResult(len(readers), posts=0, longest_feed=0, catch_up_items=0, problems=[])
    query = _EXPECTED_FEED.format(schema=schema)
    async with asyncpg.create_pool(postgres_url, min_size=1, max_size=2) as pool:

        async def compare(user: str) -> None:
            expected = [row["post_id"] for row in await pool.fetch(query, user)]
            items = await _whole_feed(client, user, max_pages=len(expected) + _SPARE_PAGES)
            result.posts += len(expected)
            result.longest_feed = max(result.longest_feed, len(expected))
            result.catch_up_items += sum(item.catch_up for item in items or ())
            found = ["the feed does not end"] if items is None else differences(expected, items)
            result.problems += [f"{user}: {difference}" for difference in found]

        await map_concurrently(compare, readers)
    if not result.posts:
        result.problems.append("every checked feed is empty, so the check shows nothing")
    return result


async def _whole_feed(client: AsyncClient, user: str, max_pages: int) -> list[FeedItem] | None:
    items: list[FeedItem] = []
    token = ""
    for _ in range(max_pages):
        page = await client.get_home_feed(user, page_size=_PAGE_SIZE, page_token=token)
        items += (item for item in page.items if not item.HasField("ad"))
        if not (token := page.next_page_token):
            return items
    return None
