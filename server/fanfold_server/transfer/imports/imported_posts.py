"""Stores posts in bulk."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import asyncpg

from fanfold_server.events.live_writes import Pair
from fanfold_server.infra.errors import Raced
from fanfold_server.infra.postgres.database import Connection, queries
from fanfold_server.posts.model import Content
from fanfold_server.posts.placeholders import CLOSED_USER_ID
from fanfold_server.posts.store import attachments_column

_SQL = queries(__file__)


class KnownPost(NamedTuple):
    position: int
    # What its ID stands for in a link or a reaction: itself or, for a repost, its original.
    subject: int
    subject_author: int
    # The first post of the subject's thread.
    root: int


class PostRow(NamedTuple):
    position: int
    author: int
    post_id: str
    text: str = ""
    payload: bytes = b""
    attachments: str | None = None
    reply_to: int | None = None
    repost_of: int | None = None
    is_repost: bool = False
    deleted: bool = False
    restorable: bool = False
    placeholder: bool = False
    pulled: bool = False
    edit_microseconds: int | None = None


async def known(connection: Connection, post_ids: Collection[str]) -> dict[str, KnownPost]:
    rows = await connection.fetch(_SQL["known"], sorted(post_ids))
    return {post_id: KnownPost(*rest) for post_id, *rest in rows}


async def lock(connection: Connection, positions: Sequence[int]) -> None:
    await connection.execute(_SQL["lock"], positions)


async def set_author_only(connection: Connection, wanted: Mapping[int, bool]) -> None:
    """By position. To hide a post, `placeholders.author` must have been called."""
    columns = list(wanted), list(wanted.values())
    await connection.execute(_SQL["set_author_only"], *columns, CLOSED_USER_ID)


async def with_posts_below(connection: Connection, positions: Sequence[int]) -> list[int]:
    """These posts, those that name them, and the replies at any depth under those."""
    return list(await connection.fetchval(_SQL["with_posts_below"], positions))


async def reposted(connection: Connection, pairs: Sequence[Pair]) -> set[Pair]:
    """Of these (author, original), those that have a repost."""
    rows = await connection.fetch(_SQL["reposted"], *zip(*pairs, strict=True)) if pairs else []
    return {(author, original) for author, original in rows}


async def celebrities(connection: Connection, authors: Collection[int], threshold: int) -> set[int]:
    return set(await connection.fetchval(_SQL["celebrities"], sorted(authors), threshold))


async def add(connection: Connection, rows: Sequence[PostRow]) -> list[int]:
    """Returns the posts whose counts they raise."""
    try:
        counted: list[int] = await connection.fetchval(_SQL["add"], *zip(*rows, strict=True))
    except asyncpg.UniqueViolationError:
        raise Raced from None
    await connection.execute(_SQL["join_pull_set"], list({it.author for it in rows if it.pulled}))
    return counted


async def rewrite(
    connection: Connection, position: int, content: Content, edit_microseconds: int | None
) -> None:
    columns = content.text, content.payload, attachments_column(content.attachments)
    await connection.execute(_SQL["rewrite"], position, *columns, edit_microseconds)


async def audience(connection: Connection, positions: Sequence[int]) -> dict[str, Any]:
    """The subject of the job that makes these posts show in the feeds."""
    (row,) = await connection.fetch(_SQL["audience"], positions)
    return dict(row)
