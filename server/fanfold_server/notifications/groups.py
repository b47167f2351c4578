"""Reads a user's groups of notifications from Postgres. Their posts are still to be judged."""

import struct
from collections.abc import Collection, Sequence
from typing import NamedTuple

from fanfold.v1.feed_pb2 import NotificationType
from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)

TYPES = range(1, max(NotificationType.values()) + 1)
LISTED_ACTORS = 5
# Each repost has an audience of its own, so more are read, in case some are hidden.
_JUDGED_REPOSTS = 20
# For a badge, of each type: the groups that are looked at, and those that are kept.
_UNREAD_LOOKED_AT, _UNREAD_KEPT = 2_000, 200
# As notifications.pyx describes it.
_UNREAD_ACT = struct.Struct(">QIIB?")
NOTHING_UNREAD = bytes(2)


class Inbox(NamedTuple):
    user: int
    # Both are in the order of TYPES: the highest number that a list can hold, and the read mark.
    latest: Sequence[int]
    marks: Sequence[int]


class StoredAct(NamedTuple):
    number: int
    actor_id: str
    # The post that the user must be able to see, or 0.
    post: int


class StoredGroup(NamedTuple):
    # Its highest number as of the scroll's start, whether or not that act shows.
    top: int
    type: int
    subject: int
    day: int
    # Newest first.
    acts: Sequence[StoredAct]
    actor_count: int
    # None if the feed is deleted.
    feed_id: str | None


async def inbox(connection: Connection, user_id: str) -> Inbox | None:
    """None for a user who is unknown or deleted."""
    row = await connection.fetchrow(_SQL["inbox"], user_id, len(TYPES))
    return Inbox(*row) if row else None


async def page(
    connection: Connection,
    user: int,
    types: Collection[int],
    newest: int,
    below: int,
    limit: int,
    also: Sequence[int],
) -> list[StoredGroup]:
    """As of the number `newest`: the groups with the highest tops under `below`, or in `also`."""
    rows = await connection.fetch(
        _SQL["page"], user, types, newest, below, limit, also, LISTED_ACTORS, _JUDGED_REPOSTS
    )
    return [
        StoredGroup(top, kind, subject, day, list(map(StoredAct._make, acts)), count, feed_id)
        for top, kind, subject, day, acts, count, feed_id in rows
    ]


async def unread(
    connection: Connection, inbox: Inbox, types: Collection[int], newest: int
) -> tuple[bytes, float | None]:
    """A badge's value as of the number `newest`, and the seconds until a mute ends."""
    marks = {it: inbox.marks[it - 1] for it in types if inbox.marks[it - 1] < inbox.latest[it - 1]}
    if not marks:
        return NOTHING_UNREAD, None
    ((groups, seconds),) = await connection.fetch(
        _SQL["unread"],
        *(inbox.user, list(marks), list(marks.values()), newest),
        *(_UNREAD_LOOKED_AT, _UNREAD_KEPT, _JUDGED_REPOSTS),
    )
    packed = [
        _UNREAD_ACT.pack(post, actor, feed, kind, at == 0)
        for kind, feed, acts in groups
        for at, (post, actor) in enumerate(acts)
    ]
    return len(packed).to_bytes(2) + b"".join(packed), seconds
