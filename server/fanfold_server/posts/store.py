"""Stored posts, and their counts."""

import json
import uuid
from collections.abc import Sequence
from typing import NamedTuple

import asyncpg

from fanfold_server.events import requests
from fanfold_server.infra.errors import PostIdTaken, Raced, TimeIsFull
from fanfold_server.infra.postgres.database import Connection, queries
from fanfold_server.media.model import Attachment
from fanfold_server.posts import backdating
from fanfold_server.posts.model import Content, Draft, Link, Post

_SQL = queries(__file__)
# Postgres plans a query on an array anew each time, which costs five times as much as running it.
_AT_ONE = _SQL["at_positions"].replace("ANY ($1::bigint[])", "$1")


class Routing(NamedTuple):
    # It applies unless its flag is set.
    celebrity_threshold: int
    small_lane_followers: int


class Subject(NamedTuple):
    """What a post ID stands for when a user acts on it: the post or, for a repost, its original."""

    link: Link
    is_anothers_private_post: bool
    is_visible: bool


def fingerprint(draft: Draft) -> bytes:
    # Stored, so a part that a draft lacks must leave it as it is without that part.
    return requests.fingerprint("post", *(part for part in draft if part is not None))


async def create(
    connection: Connection,
    draft: Draft,
    request_id: str,
    routing: Routing,
    reply_to: Link | None = None,
    repost_of: Link | None = None,
    deleted: bool = False,
    first_reply: int | None = None,
) -> Post | None:
    """None if the request ID is taken, or the author is not stored yet or is deleted.

    A post with links needs a transaction. A `deleted` one is restorable, and may have any author.
    """
    post_id, is_repost = draft.post_id or str(uuid.uuid4()), draft.content.is_blank
    parent = reply_to.position if reply_to else None
    original = repost_of.position if repost_of else None
    content, position = Content() if deleted else draft.content, None
    if draft.microseconds is not None:
        links = [link for link in (parent, original) if link]
        wish = backdating.Wish(post_id, draft.microseconds, None, links, is_repost, first_reply)
        (position,) = await backdating.free_positions(connection, [wish], set())
        if position is None:
            raise TimeIsFull
    try:
        row = await connection.fetchrow(
            _SQL["create"],
            *(draft.author_id, post_id, request_id, fingerprint(draft), *routing),
            *(*_columns(content), parent, original, is_repost, position, deleted),
        )
    except asyncpg.UniqueViolationError as error:
        if error.constraint_name == "posts_post_id_key":
            raise PostIdTaken from None
        raise Raced from None
    if row is None or row["position"] is None:
        return None
    if (parent or original) and not deleted:
        await connection.execute(_SQL["count_in"], parent, original, is_repost, row["author"])
    return Post(
        *(row["position"], post_id, row["author"], draft.author_id, content, row["pulled"]),
        deleted=deleted,
        reply_to=reply_to,
        repost_of=repost_of,
        is_repost=is_repost,
        answers=row["answers"],
        arrival=row["arrival"] or 0,
    )


async def at_positions(connection: Connection, positions: Sequence[int]) -> list[Post]:
    if len(positions) == 1:
        rows = await connection.fetch(_AT_ONE, *positions)
    else:
        rows = await connection.fetch(_SQL["at_positions"], positions)
    return list(map(_post, rows))


async def at_position(connection: Connection, position: int) -> Post:
    (post,) = await at_positions(connection, [position])
    return post


async def late_since(
    connection: Connection, since: int, reach: int, limit: int
) -> tuple[int, int] | None:
    """Of the back-dated posts that arrived since: the last arrival, and the lowest position.

    It passes over those that are more than `reach` under their arrivals.
    """
    ((arrival, position),) = await connection.fetch(_SQL["late_since"], since, reach, limit)
    return None if position is None else (arrival, position)


async def in_threads_of(connection: Connection, author: int, below: int, limit: int) -> list[int]:
    """Others' replies in the threads that this author began, newest first."""
    positions: list[int] = await connection.fetchval(_SQL["in_threads_of"], author, below, limit)
    return positions


async def position_of(connection: Connection, post_id: str) -> int | None:
    position: int | None = await connection.fetchval(_SQL["position_of"], post_id)
    return position


async def lock(connection: Connection, post_id: str) -> Post | None:
    position = await connection.fetchval(_SQL["lock"], post_id)
    return await at_position(connection, position) if position else None


async def subject(connection: Connection, post_id: str, reader: int) -> Subject | None:
    row = await connection.fetchrow(_SQL["subject"], post_id, reader)
    return Subject(Link(*row[:3]), *row[3:]) if row else None


async def repost_by(connection: Connection, author: int, original: int) -> Post | None:
    position = await connection.fetchval(_SQL["repost_by"], author, original)
    return await at_position(connection, position) if position else None


async def edit(connection: Connection, position: int, content: Content) -> None:
    await connection.execute(_SQL["edit"], position, *_columns(content))


async def restore(connection: Connection, post: Post, content: Content) -> None:
    await connection.execute(_SQL["restore"], post.position, *_columns(content))
    links = (link and link.position for link in (post.reply_to, post.repost_of))
    await connection.execute(_SQL["count_in"], *links, post.is_repost, post.author)


async def delete(
    connection: Connection, positions: Sequence[int], restorable: bool = False
) -> tuple[int, list[int]]:
    """How many were not deleted already, and the posts whose counts they leave."""
    ((deleted, uncounted),) = await connection.fetch(_SQL["delete"], positions, restorable)
    return deleted, uncounted


async def compact_counts(connection: Connection, positions: Sequence[int]) -> None:
    """Moves the deltas of these posts into their counts. It needs a transaction."""
    await connection.execute(_SQL["lock_to_compact"], positions)
    await connection.execute(_SQL["compact_counts"], positions)


def _columns(content: Content) -> tuple[str, bytes, str | None]:
    return content.text, content.payload, attachments_column(content.attachments)


def attachments_column(attachments: Sequence[Attachment]) -> str | None:
    filled = [{name: value for name, value in it._asdict().items() if value} for it in attachments]
    return json.dumps(filled) if filled else None


def _post(row: asyncpg.Record) -> Post:
    attachments = json.loads(row["attachments"]) if row["attachments"] else ()
    return Post(
        position=row["position"],
        post_id=row["post_id"],
        author=row["author"],
        author_id=row["user_id"],
        content=Content(row["text"], row["payload"], tuple(Attachment(**it) for it in attachments)),
        pulled=row["pulled"],
        deleted=row["deleted"],
        is_restorable=row["restorable"],
        author_is_private=row["private"],
        reply_to=row["reply_to"] and Link(*row["reply_to"]),
        repost_of=row["repost_of"] and Link(*row["repost_of"]),
        is_repost=row["is_repost"],
        answers=row["answers"],
        root_author=row["root_author"],
        root_is_private=bool(row["root_is_private"]),
        is_author_only=row["author_only"],
        arrival=row["arrival"] or 0,
        counts=json.loads(row["counts"]) if row["counts"] else {},
        revision=row["revision"],
        edit_time=row["edit_time"],
        features=json.loads(row["features"]) if row["features"] else {},
    )
