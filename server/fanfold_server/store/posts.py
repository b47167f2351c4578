"""Stored posts, and their counts."""

import json
import uuid
from collections.abc import Sequence
from typing import NamedTuple

import asyncpg

from fanfold_server.errors import PostIdTaken, Raced, TimeIsFull
from fanfold_server.model import Attachment, Content, Draft, Link, Post
from fanfold_server.store import backdating, requests
from fanfold_server.store.database import Connection, queries

_SQL = queries("posts")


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
) -> Post | None:
    """None if the request ID is taken, or the author is not stored yet or is deleted.

    A post with links needs a transaction. A `deleted` one is restorable, and may have any author.
    """
    post_id, is_repost = draft.post_id or str(uuid.uuid4()), draft.content.is_blank
    parent, answers = (reply_to.position, reply_to.author) if reply_to else (None, 0)
    original = repost_of.position if repost_of else None
    content, position = Content() if deleted else draft.content, None
    if draft.microseconds is not None:
        wish = backdating.Wish(post_id, draft.microseconds)
        (position,) = await backdating.free_positions(connection, [wish])
        if position is None:
            raise TimeIsFull
    try:
        row = await connection.fetchrow(
            _SQL["create"],
            *(draft.author_id, post_id, request_id, fingerprint(draft), *routing),
            *(*_columns(content), parent, answers, original, is_repost, position, deleted),
        )
    except asyncpg.UniqueViolationError as error:
        if error.constraint_name == "posts_post_id_key":
            raise PostIdTaken from None
        raise Raced from None
    if row is None or row["position"] is None:
        return None
    if (parent or original) and not deleted:
        await connection.execute(_SQL["count_in"], parent, original, is_repost, row["position"])
    return Post(
        *(row["position"], post_id, row["author"], draft.author_id, content, row["pulled"]),
        deleted=deleted,
        reply_to=reply_to,
        repost_of=repost_of,
        is_repost=is_repost,
    )


async def at_positions(connection: Connection, positions: Sequence[int]) -> list[Post]:
    return [_post(row) for row in await connection.fetch(_SQL["at_positions"], positions)]


async def at_position(connection: Connection, position: int) -> Post:
    (post,) = await at_positions(connection, [position])
    return post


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
    await connection.execute(_SQL["count_in"], *links, post.is_repost, post.position)


async def delete(
    connection: Connection, positions: Sequence[int], restorable: bool = False
) -> tuple[int, list[int]]:
    """How many were not deleted already, and the posts whose counts they leave."""
    ((deleted, uncounted),) = await connection.fetch(_SQL["delete"], positions, restorable)
    return deleted, uncounted


async def fold_counts(connection: Connection, positions: Sequence[int]) -> None:
    """Moves the deltas of these posts into their counts. It needs a transaction."""
    await connection.execute(_SQL["lock_to_fold"], positions)
    await connection.execute(_SQL["fold_counts"], positions)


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
        counts=json.loads(row["counts"]) if row["counts"] else {},
        revision=row["revision"],
        edit_time=row["edit_time"],
        features=json.loads(row["features"]) if row["features"] else {},
    )
