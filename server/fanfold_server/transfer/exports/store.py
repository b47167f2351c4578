"""Reads whole tables, or one user's part of them, a page at a time."""

from collections.abc import Sequence
from typing import Any

from fanfold_server.infra.postgres.database import Connection, queries
from fanfold_server.posts import store as posts

_SQL = queries(__file__)
_LAST_USER = 2**31 - 1
# The first cursor of each table whose key is not (user, number).
_STARTS: dict[str, Sequence[int | str]] = {
    "source_versions": (0, "", ""),
    **dict.fromkeys(["feeds", "list_authors", "collected_posts"], (0, -1)),
    "moderations": ("", ""),
    "posts_in_doubt": ("",),
    "live_writes": (0, "", 0),
    "deferred_writes": ("", 0, "", "", -1),
}

Cursor = Sequence[int | str]


async def allow_pauses(connection: Connection, seconds: float) -> None:
    """Lets this transaction sit idle for up to `seconds` before Postgres ends it."""
    await connection.execute(_SQL["allow_pauses"], round(seconds * 1000))


def start(table: str, user: int | None) -> Cursor:
    return _STARTS.get(table, (user or 0, -1))


async def rows(
    connection: Connection, table: str, after: Cursor, user: int | None, limit: int, *more: object
) -> Sequence[Sequence[Any]]:
    """One page of a table.

    Each row has its cursor, two IDs and then the rest. Skip it if an ID is null.

    One author's posts leave out the deleted and the expired ones.
    """
    if table not in ("posts", "post_features"):
        return await connection.fetch(_SQL[table], *after, user or _LAST_USER, limit, *more)  # type: ignore[return-value]
    if user:
        positions = await connection.fetchval(_SQL["positions_by"], after[1], limit, user)
    else:
        positions = await connection.fetchval(_SQL["positions"], after[1], limit)
    if table == "post_features":
        return await connection.fetch(_SQL[table], positions)  # type: ignore[return-value]
    found = [post for _, post in sorted((await posts.at_positions(connection, positions)).items())]
    # A placeholder has no author. An import makes it again from the posts that name it.
    return [
        (0, it.position, None if user and it.deleted else it.author_id or None, it.post_id, it)
        for it in found
    ]
