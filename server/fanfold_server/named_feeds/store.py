"""The rows of named feeds."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from fanfold_server.events.feeds import Feed
from fanfold_server.infra.postgres.database import Connection, columns, queries
from fanfold_server.timelines.followers import Cursor

_SQL = queries(__file__)

Listing = Literal["owned", "followed"]


class Access(NamedTuple):
    # 0 for a viewer who is unknown or deleted, and None for the app.
    viewer: int | None
    following: bool
    requested: bool
    may_read: bool


class Listed(NamedTuple):
    """One row of a list of feeds."""

    create_time: datetime
    tiebreak: int
    feed: Feed


async def owned_counts(
    connection: Connection, owners: Collection[int], up_to: int
) -> dict[int, int]:
    rows = await connection.fetch(_SQL["owned_counts"], list(owners), up_to) if owners else []
    return {row[0]: row[1] for row in rows}


async def save(connection: Connection, feeds: Sequence[Feed]) -> None:
    """A feed with no `create_time` is created now. Their accounts must be locked."""
    rows = [
        (it.number, it.owner, it.kind, it.private, it.post_policy, it.payload, it.create_time)
        for it in feeds
    ]
    if rows:
        await connection.execute(_SQL["save"], *columns(rows, 7))


async def asked_early(connection: Connection, feeds: Sequence[int]) -> set[int]:
    """Those that a follow with a version has named."""
    return set(await connection.fetchval(_SQL["asked_early"], feeds) if feeds else ())


async def of_user(connection: Connection, user: int) -> list[Feed]:
    """The feeds that they own or follow."""
    return [Feed(*row) for row in await connection.fetch(_SQL["of_user"], user)]


async def access(connection: Connection, feed: int, viewer_id: str) -> Access:
    (row,) = await connection.fetch(_SQL["readable"], feed, viewer_id)
    return Access(*row)


async def page(
    connection: Connection,
    listing: Listing,
    user_id: str,
    after: Cursor,
    limit: int,
    viewer: int | None,
    kind: str | None,
) -> list[Listed]:
    """With no viewer, no feed is hidden."""
    rows = await connection.fetch(_SQL[listing], user_id, *after, limit, viewer, kind)
    return [Listed(time, tiebreak, Feed(*feed)) for time, tiebreak, *feed in rows]
