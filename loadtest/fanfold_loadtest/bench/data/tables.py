"""Loads a network straight into Fanfold's tables, and builds their indexes afterwards."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, TypeAlias

import asyncpg
import numpy as np

from fanfold_loadtest.bench.data.network import Network, user_id

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.Connection[asyncpg.Record]
else:
    Connection = asyncpg.Connection

_ROWS_PER_CHUNK = 200_000
_INSERT_FOLLOWS = """
INSERT INTO fanfold.follows (follower, followee, create_time, follower_id)
-- A microsecond a row keeps the order of the follows. The ID is as `user_id` makes it.
SELECT follower, followee, timestamptz '2000-01-01' + ($3 + place) * interval '1 microsecond',
       'user-' || lpad(follower::text, 8, '0')
FROM unnest($1::integer[], $2::integer[]) WITH ORDINALITY AS edges (follower, followee, place)
"""
_INSERT_USER_COUNTS = """
INSERT INTO fanfold.user_counts (followers, follows, posts, account)
SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bigint[]) WITH ORDINALITY
"""
_POST_COLUMNS = (
    *("position", "author", "pulled", "post_id", "text"),
    *("is_repost", "answers", "reply_to", "repost_of", "counts", "root", "root_author"),
)
_NULL = r"\N"
# For each constraint and index of the large tables, how to drop it and how to make it again.
_INDEXES = """
WITH large (id) AS (VALUES ('fanfold.follows'::regclass), ('fanfold.posts'::regclass))
SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', id, conname),
       format('ALTER TABLE %s ADD CONSTRAINT %I %s', id, conname, pg_get_constraintdef(oid))
FROM large JOIN pg_constraint ON conrelid = id WHERE contype IN ('p', 'u', 'f')
UNION ALL
SELECT format('DROP INDEX %s', indexrelid::regclass), pg_get_indexdef(indexrelid)
FROM large JOIN pg_index ON indrelid = id
WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid)
"""
# The Go service's new posts. It shares Fanfold's users, follows and seeded posts.
_RIVAL_TABLE = """
DROP TABLE IF EXISTS rival_posts;
CREATE TABLE rival_posts (
    position bigint PRIMARY KEY,
    author integer NOT NULL,
    post_id text COLLATE "C" NOT NULL UNIQUE,
    text text NOT NULL,
    pulled boolean NOT NULL,
    reply_to bigint,
    repost_of bigint
);
CREATE INDEX ON rival_posts (author, position)
"""
# Seeded posts are at revision 0.
_UNDO_A_RUN = """
TRUNCATE fanfold.jobs, fanfold.requests, fanfold.count_deltas, fanfold.engagements,
         fanfold.new_events, fanfold.events, fanfold.new_acts, fanfold.notifications,
         fanfold.notification_groups;
UPDATE fanfold.follows SET earned = NULL, earn_time = NULL WHERE earned IS NOT NULL;
UPDATE fanfold.posts AS post SET revision = 0, counts = jsonb_build_object(
    'reply', (SELECT count(*) FROM fanfold.posts WHERE reply_to = post.position AND NOT deleted),
    'repost', (
        SELECT count(*) FROM fanfold.posts
        WHERE repost_of = post.position AND is_repost AND NOT deleted
    )
) WHERE revision > 0
"""


async def load(connection: Connection, network: Network) -> None:
    """A database that an earlier run loaded only loses what was written since."""
    if await connection.fetchval("SELECT EXISTS (SELECT FROM fanfold.posts)"):
        await connection.execute(
            "DELETE FROM fanfold.posts WHERE position > $1", int(network.positions[-1])
        )
        await connection.execute(_UNDO_A_RUN)
    else:
        async with connection.transaction():
            await _fill(connection, network)
    await connection.execute(_RIVAL_TABLE)
    await finish_loading(connection)


async def finish_loading(connection: Connection) -> None:
    await connection.execute("VACUUM ANALYZE")
    # Or the load's writes would be flushed during a measure, and counted in it.
    await connection.execute("CHECKPOINT")


async def _fill(connection: Connection, network: Network) -> None:
    indexes = await connection.fetch(_INDEXES)
    for drop, _ in indexes:
        await connection.execute(drop)
    await connection.execute(
        "INSERT INTO fanfold.users (number, user_id) OVERRIDING SYSTEM VALUE "
        "SELECT number, user_id FROM unnest($1::text[]) WITH ORDINALITY AS ids (user_id, number)",
        [user_id(number) for number in range(1, network.users + 1)],
    )
    await connection.execute(
        "SELECT setval(pg_get_serial_sequence('fanfold.users', 'number'), $1)", network.users
    )
    await connection.execute(
        "INSERT INTO fanfold.pull_set (author, ordinal) "
        "SELECT * FROM unnest($1::integer[]) WITH ORDINALITY",
        np.flatnonzero(network.is_celebrity).tolist(),
    )
    # The triggers would leave the users' counts for a worker to add up, during a measure.
    await connection.execute("ALTER TABLE fanfold.follows DISABLE TRIGGER USER")
    for start in range(0, len(network.followers), _ROWS_PER_CHUNK):
        chunk = slice(start, start + _ROWS_PER_CHUNK)
        edges = network.followers[chunk].tolist(), network.followees[chunk].tolist()
        await connection.execute(_INSERT_FOLLOWS, *edges, start)
    await connection.execute("ALTER TABLE fanfold.follows ENABLE TRIGGER USER")
    # The triggers would look for each parent with no index. Here every parent is its thread's root.
    await connection.execute("ALTER TABLE fanfold.posts DISABLE TRIGGER USER")
    await connection.copy_to_table(
        "posts", schema_name="fanfold", columns=_POST_COLUMNS, source=_post_rows(network)
    )
    await connection.execute("ALTER TABLE fanfold.posts ENABLE TRIGGER USER")
    for _, create in indexes:
        await connection.execute(create)
    # An older version has no such table.
    if await connection.fetchval("SELECT to_regclass('fanfold.user_counts')"):
        columns = network.followees, network.followers, network.authors
        counts = (np.bincount(it, minlength=network.users + 1)[1:].tolist() for it in columns)
        await connection.execute(_INSERT_USER_COUNTS, *counts)


async def _post_rows(network: Network) -> AsyncIterator[bytes]:
    """The same posts as `Network.post` gives, without an object for each."""
    links = network.links
    for start in range(0, len(network.positions), _ROWS_PER_CHUNK):
        chunk = slice(start, start + _ROWS_PER_CHUNK)
        authors, targets = network.authors[chunk], network.positions[links.targets[chunk]]
        columns = (
            *(network.positions[chunk], authors, network.is_celebrity[authors]),
            *(links.answers[chunk], targets * links.is_reply[chunk]),
            *(targets * links.is_repost[chunk], links.replies[chunk], links.reposts[chunk]),
        )
        lines = []
        for index, row in enumerate(zip(*(it.tolist() for it in columns), strict=True), start):
            position, author, pulled, answers, parent, original, replies, reposts = row
            text = "" if original else network.text_of(index)
            counts = f'{{"reply": {replies}, "repost": {reposts}}}' if replies or reposts else _NULL
            lines.append(
                f"{position}\t{author}\t{pulled}\t{position}\t{text}\t{bool(original)}\t"
                f"{answers}\t{parent or _NULL}\t{original or _NULL}\t{counts}\t"
                f"{parent or _NULL}\t{answers}\n"
            )
        yield "".join(lines).encode()
