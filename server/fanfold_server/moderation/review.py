"""Reads accounts and posts as a moderator sees them: from Postgres, with nothing hidden."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from fanfold.v1.admin_pb2 import Moderation, ReviewItem
from fanfold_server.accounts import profiles
from fanfold_server.infra.postgres.database import Connection, queries
from fanfold_server.moderation import store
from fanfold_server.moderation.messages import moderation_message
from fanfold_server.moderation.model import Decision, Key, Kind, State
from fanfold_server.posts import store as stored_posts
from fanfold_server.posts.messages import post_message
from fanfold_server.posts.model import Post
from fanfold_server.timelines import stored_segments
from fanfold_server.timelines.segments import ENTRY, FLOOR

_SQL = queries(__file__)


class Cursor(NamedTuple):
    """The last decision that was read."""

    microseconds: int
    subject: str
    kind: str


# In the year 2255. Postgres converts it through a float, which is exact up to here.
START = Cursor(1 << 53, "", "")


async def one(connection: Connection, kind: Kind, subject: str) -> ReviewItem | None:
    """None if it is unknown or deleted."""
    (item,) = await _named(connection, [(kind, subject)])
    return item if item and item.HasField("user") else None


async def moderated(
    connection: Connection, states: Collection[State], after: Cursor, limit: int
) -> list[tuple[Cursor, ReviewItem | None]]:
    """Last moderated first. One has no item if its subject is deleted, or its state has ended."""
    cursors = [
        Cursor(*row) for row in await connection.fetch(_SQL["latest"], states, *after, limit)
    ]
    items = await _named(connection, [(Kind(it.kind), it.subject) for it in cursors])
    return [
        (cursor, item if item and State(item.moderation.state) in states else None)
        for cursor, item in zip(cursors, items, strict=True)
    ]


async def posts_of(
    connection: Connection, author_id: str, below: int, limit: int
) -> list[tuple[int, ReviewItem | None]]:
    """By position, newest first. One that has expired has no item."""
    selection = stored_segments.Selection(written_by=author_id)
    segment = await stored_segments.newest(connection, selection, limit, below)
    positions = [position for position, _, _ in ENTRY.iter_unpack(segment[FLOOR.size :])]
    posts = (await stored_posts.at_positions(connection, positions)).values()
    keys = [(Kind.POST, post.post_id) for post in posts]
    items = await _items(connection, keys, posts)
    by_position = {post.position: item for post, item in zip(posts, items, strict=True)}
    return [(position, by_position.get(position)) for position in positions]


async def _named(connection: Connection, keys: Sequence[Key]) -> list[ReviewItem | None]:
    post_ids = [subject for kind, subject in keys if kind == Kind.POST]
    positions = await stored_posts.positions_of(connection, post_ids)
    posts = await stored_posts.at_positions(connection, list(positions.values()))
    return await _items(connection, keys, posts.values())


async def _items(
    connection: Connection, keys: Sequence[Key], posts: Collection[Post]
) -> list[ReviewItem | None]:
    """None for a subject that is deleted. One that is not stored yet has only its moderation."""
    by_id = {post.post_id: post for post in posts}
    user_ids = {post.author_id for post in posts} | {it for kind, it in keys if kind == Kind.USER}
    found = await profiles.stored(connection, list(user_ids))
    users = {user_id: profiles.user_message(profile) for user_id, profile in found.items()}
    decisions = await store.find(connection, [*{*keys, *((Kind.USER, it) for it in user_ids)}])
    now_ms = await connection.fetchval(_SQL["now"])

    def moderation_of(kind: Kind, subject: str) -> Moderation:
        decision = decisions.get((kind, subject)) or Decision(kind, subject, State.VISIBLE)
        return moderation_message(decision, now_ms)

    def item_of(kind: Kind, subject: str) -> ReviewItem | None:
        item = ReviewItem(moderation=moderation_of(kind, subject))
        if kind == Kind.USER and subject in users:
            item.user.CopyFrom(users[subject])
        elif kind == Kind.POST and (post := by_id.get(subject)):
            if post.deleted:
                return None
            item.post.CopyFrom(post_message(post))
            item.user.CopyFrom(users[post.author_id])
            item.author_moderation.CopyFrom(moderation_of(Kind.USER, post.author_id))
        return None if item.user.deleted else item

    return [item_of(*key) for key in keys]
