"""Who has read their home feed lately. It is in Postgres, for warming after Redis is lost."""

from collections.abc import Sequence
from typing import NamedTuple

from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)
# Bounds the rows that one page scans.
_NUMBERS_PER_PAGE = 100_000


class Reader(NamedTuple):
    user_id: str
    # None if they have never read.
    idle_seconds: float | None


class ActivePage(NamedTuple):
    readers: list[Reader]
    # The user number that it reached, and the last there is.
    reached: int
    last: int


async def note(connection: Connection, user_ids: Sequence[str]) -> None:
    await connection.execute(_SQL["note"], user_ids)


async def named(connection: Connection, user_ids: Sequence[str]) -> list[Reader]:
    """The readers with these IDs. Unknown and deleted users are left out."""
    return [Reader(*row) for row in await connection.fetch(_SQL["named"], user_ids)]


async def active(connection: Connection, after: int, seconds: float, limit: int) -> ActivePage:
    end = after + _NUMBERS_PER_PAGE
    rows = await connection.fetch(_SQL["active"], after, end, seconds, limit)
    return ActivePage(
        [Reader(user_id, idle) for user_id, idle, _ in rows if user_id],
        reached=rows[-1]["reader"] if len(rows) == limit else end,
        last=await connection.fetchval(_SQL["last"]),
    )
