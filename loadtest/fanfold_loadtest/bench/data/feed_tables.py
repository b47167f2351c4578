"""Loads named feeds, muted keywords and labels straight into tables that hold their network."""

from collections.abc import Iterable

from fanfold_loadtest.bench.data.named_feeds import LABEL, NamedFeeds
from fanfold_loadtest.bench.data.network import user_id
from fanfold_loadtest.bench.data.tables import Connection, finish_loading
from fanfold_server.infra.feed_ids import account_of

_ACCOUNTS = """
INSERT INTO fanfold.users (user_id)
SELECT id FROM unnest($1::text[]) WITH ORDINALITY AS ids (id, place) ORDER BY place
RETURNING user_id, number
"""
# A trigger has made each feed's row, and a topic's is complete.
_FEEDS = """
WITH made AS (
    UPDATE fanfold.feeds SET kind = $2, owner = $4, post_policy = 'anyone'
    WHERE number = ANY ($1::integer[])
)
UPDATE fanfold.users SET private = $3 WHERE number = ANY ($1)
"""
_FOLLOWS = """
INSERT INTO fanfold.follows (follower, followee, create_time, follower_id)
SELECT follower, followee, clock_timestamp(), user_id
FROM unnest($1::integer[], $2::integer[]) AS edges (follower, followee)
JOIN fanfold.users ON number = follower
"""
# The audiences are AUDIENCE_FEEDS and AUDIENCE_PUBLIC.
_GROUP_POSTS = """
WITH given AS (
    SELECT * FROM unnest($1::bigint[], $2::integer[], $3::integer[], $4::text[])
        AS given (post, feed, author, text)
), made AS (
    INSERT INTO fanfold.posts (position, author, pulled, post_id, text, audience, feeds)
    SELECT post, author, false, post::text, text, CASE WHEN private THEN 3 ELSE 1 END, ARRAY[feed]
    FROM given JOIN fanfold.users ON number = feed
)
INSERT INTO fanfold.group_posts (post, feed, pulled) SELECT post, feed, false FROM given
"""
_COLLECTED = """
WITH counted AS (UPDATE fanfold.feeds SET size = cardinality($2::bigint[]) WHERE number = $1)
INSERT INTO fanfold.collected_posts (feed, post, position)
SELECT $1, post, $3 + place FROM unnest($2) WITH ORDINALITY AS added (post, place)
"""
# A digest is only used to find a keyword in a write, and there is none.
_KEYWORDS = """
INSERT INTO fanfold.muted_keywords (owner, keyword, digest, create_time)
SELECT *, now() FROM unnest($1::integer[], $2::text[]) WITH ORDINALITY
"""
# So far apart that the live stream's replies and reposts cannot reorder the first page.
_POPULARITY = """
INSERT INTO fanfold.popularity (post, heat, heat_ms)
SELECT post, 1e9 / place, fanfold.wall_ms()
FROM unnest($1::bigint[]) WITH ORDINALITY AS ranked (post, place)
"""
_LABELS = """
UPDATE fanfold.posts SET labels = jsonb_build_array($2::text) WHERE position = ANY ($1::bigint[])
"""


async def load(connection: Connection, feeds: NamedFeeds) -> None:
    async def insert(query: str, rows: Iterable[tuple[object, ...]]) -> None:
        await connection.execute(query, *zip(*rows, strict=True))

    network, positions = feeds.network, feeds.network.positions
    numbers = await _create(connection, feeds)
    joined = [
        (reader, numbers[feed_id])
        for reader, by_kind in feeds.followed.items()
        for feed_ids in by_kind.values()
        for feed_id in feed_ids
    ]
    listed = [(numbers[it], author) for it, authors in feeds.listed.items() for author in authors]
    await insert(_FOLLOWS, joined + listed)
    posts = [
        (int(positions[after]) + 1, numbers[feed_id], author, network.text_of(-after))
        for after, feed_id, author in feeds.group_posts
    ]
    await insert(_GROUP_POSTS, posts)
    for feed_id, added in feeds.collected.items():
        arguments = numbers[feed_id], positions[added].tolist(), int(positions[-1])
        await connection.execute(_COLLECTED, *arguments)
    await insert(_KEYWORDS, ((it, word) for it, words in feeds.keywords.items() for word in words))
    await connection.execute(_POPULARITY, positions[feeds.popular].tolist())
    await connection.execute(_LABELS, positions[feeds.labelled].tolist(), LABEL)
    await finish_loading(connection)


async def _create(connection: Connection, feeds: NamedFeeds) -> dict[str, int]:
    """Makes the writers and the feeds. Returns each feed's number."""
    await connection.execute(_ACCOUNTS, list(map(user_id, feeds.writers)))
    numbers: dict[str, int] = {}
    for kind, ids in feeds.ids.items():
        rows = await connection.fetch(_ACCOUNTS, list(map(account_of, ids)))
        made = {row["user_id"]: row["number"] for row in rows}
        numbers |= {feed_id: made[account_of(feed_id)] for feed_id in ids}
        if kind != "topic":
            stored = kind.removeprefix("private_")
            arguments = list(made.values()), stored, stored != kind, feeds.writers[0]
            await connection.execute(_FEEDS, *arguments)
    return numbers
