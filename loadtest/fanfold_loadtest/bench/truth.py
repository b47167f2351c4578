"""Says whether a page is right, from plain SQL that shares nothing with the contenders."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from fanfold.v1 import feed_pb2
from fanfold_loadtest.bench.plan import PAGE_SIZE
from fanfold_loadtest.bench.stores import Stores
from fanfold_server.infra.positions import TOP

# $4 is true for the Go service. It has its own table of new posts, and learns no affinities.
_FEED = """
WITH followed AS (
    SELECT followee, followee IN (SELECT author FROM fanfold.pull_set) AND row_number() OVER (
        PARTITION BY followee IN (SELECT author FROM fanfold.pull_set)
        ORDER BY CASE WHEN NOT $4 THEN
            earned * 2 ^ (date_part('epoch', earn_time - now()) / 86400 / $7)
        END DESC NULLS LAST, create_time DESC
    ) > $2 AS is_deferred
    FROM fanfold.follows WHERE follower = $1
), sources AS (
    SELECT $1::integer AS number, false AS is_deferred UNION ALL SELECT * FROM followed
), written AS (
    SELECT post.* FROM sources, LATERAL (
        SELECT position, author, post_id, text, reply_to, repost_of FROM fanfold.posts
        WHERE author = number AND NOT deleted AND position + 0 <= $3
          AND NOT (pulled AND is_deferred)
        UNION ALL
        SELECT position, author, post_id, text, reply_to, repost_of FROM rival_posts
        WHERE author = number AND $4 AND NOT (pulled AND is_deferred)
    ) AS post
    -- Far more than filtering and collapsing can drop.
    ORDER BY position DESC LIMIT 160 + 2 * ($5::integer + $6::integer)
), shown AS (
    SELECT * FROM written AS post
    WHERE reply_to IS NULL OR author = $1
       OR (SELECT author FROM fanfold.posts WHERE position = post.reply_to)
          IN (SELECT number FROM sources)
)"""
# Follows a query's `shown` posts. It collapses their reposts, and gives the fields of an Item.
PAGE_OF_SHOWN = """, copies AS (
    SELECT post.*, parent.post_id AS parent_id, original.post_id AS original_id,
           original.author AS original_author, original.text AS original_text,
           coalesce(original.position, post.position) AS subject
    FROM shown AS post
    LEFT JOIN fanfold.posts AS parent ON parent.position = post.reply_to
    LEFT JOIN fanfold.posts AS original ON original.position = post.repost_of
), page AS (
    SELECT * FROM (
        SELECT DISTINCT ON (subject) * FROM copies ORDER BY subject, position DESC
    ) AS newest_copies
    ORDER BY position DESC LIMIT {size} OFFSET {skip}
)
SELECT post_id, (SELECT user_id FROM fanfold.users WHERE number = author), text,
       coalesce(parent_id, ''), coalesce(original_id, ''),
       coalesce((SELECT user_id FROM fanfold.users WHERE number = original_author), ''),
       coalesce(original_text, ''), ARRAY(
           SELECT (SELECT user_id FROM fanfold.users WHERE number = author) FROM copies
           WHERE repost_of = page.subject AND position >= (SELECT min(position) FROM page)
           ORDER BY position DESC
       )
FROM page ORDER BY position DESC
"""


class WrongPage(Exception):
    """A contender's figures mean nothing if it serves the wrong posts."""


class Item(NamedTuple):
    post_id: str
    author_id: str
    text: str
    reply_to_post_id: str = ""
    original_id: str = ""
    original_author_id: str = ""
    original_text: str = ""
    reposted_by: Sequence[str] = ()


def items_of(feed: feed_pb2.GetHomeFeedResponse) -> list[Item]:
    shown = attrgetter("post_id", "author_id", "text")
    return [
        Item._make([*shown(it.post), it.post.reply_to_post_id, *shown(it.original), it.reposted_by])
        for it in feed.items
    ]


def require_full(feed: feed_pb2.GetHomeFeedResponse) -> None:
    """Cheap enough for every reply. A short or degraded page would be less work."""
    if len(feed.items) != PAGE_SIZE or feed.degraded:
        raise WrongPage(f"a page has {len(feed.items)} items, degraded: {list(feed.degraded)}")


def require_same(whose: str, got: Sequence[Item], expected: Sequence[Item]) -> None:
    if len(got) != len(expected):
        raise WrongPage(f"{whose} has {len(got)} posts, and SQL has {len(expected)}")
    for place, (one, other) in enumerate(zip(got, expected, strict=True), 1):
        # A page may also name reposters from just past its end.
        named = one.reposted_by[: len(other.reposted_by) or None]
        if one._replace(reposted_by=named) != other:
            raise WrongPage(f"item {place} of {whose} is {one}, and SQL has {other}")


async def true_page(
    stores: Stores, reader: int, skip: int = 0, size: int = PAGE_SIZE, is_rival: bool = False
) -> list[Item]:
    """A contender sees only its own new posts."""
    rows = await stores.postgres.fetch(
        _FEED + PAGE_OF_SHOWN.format(size="$5", skip="$6"),
        reader,
        stores.settings.max_outboxes,
        int(stores.network.positions[-1]) if is_rival else TOP,
        is_rival,
        size,
        skip,
        stores.settings.affinity_half_life_days,
    )
    return list(map(Item._make, rows))
