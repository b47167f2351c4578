"""Reads whole tables, or one user's part of them, a page at a time."""

from asyncpg import Record

from fanfold_server.model import Post
from fanfold_server.store import posts
from fanfold_server.store.database import Connection, queries

_SQL = queries("exports")
_LAST_USER = 2**31 - 1

Cursor = tuple[int, int]


def start(user: int | None) -> Cursor:
    return user or 0, -1


async def rows(
    connection: Connection, table: str, after: Cursor, user: int | None, limit: int, *more: object
) -> list[Record]:
    """Each starts with its cursor."""
    return await connection.fetch(_SQL[table], *after, user or _LAST_USER, limit, *more)


async def oldest_posts(
    connection: Connection, after: int, author: int | None, limit: int
) -> list[Post]:
    """One author's leave out the deleted ones."""
    if author:
        positions = await connection.fetchval(_SQL["positions_by"], after, limit, author)
    else:
        positions = await connection.fetchval(_SQL["positions"], after, limit)
    return sorted(await posts.at_positions(connection, positions), key=lambda post: post.position)
