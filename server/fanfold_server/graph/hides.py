"""Blocks and mutes."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from fanfold_server.events.changes import NewJob
from fanfold_server.events.transaction import record
from fanfold_server.events.types import HidesChanged
from fanfold_server.graph.model import Hidden, Hide
from fanfold_server.infra.postgres.database import Connection, columns, queries

_SQL = queries(__file__)


class Period(NamedTuple):
    """In microseconds since 1970."""

    # None for now.
    start: int | None = None
    # None for never.
    end: int | None = None


FROM_NOW_ON = Period()


async def insert(connection: Connection, periods: Mapping[tuple[int, int, Hide], Period]) -> None:
    if periods:
        await connection.execute(
            _SQL["insert"], *columns(periods, 3), *columns(periods.values(), 2)
        )


async def delete(connection: Connection, hides: Collection[tuple[int, int, Hide]]) -> None:
    if hides:
        await connection.execute(_SQL["delete"], *columns(hides, 3))


async def purge(connection: Connection, limit: int) -> int:
    """Removes the timed mutes that have ended. A reader's long hidden list may still have them.

    It needs a transaction.
    """
    if user_ids := await connection.fetchval(_SQL["purge"], limit):
        await record(connection, [NewJob(HidesChanged(list(set(user_ids))), HidesChanged.queue)])
    return len(user_ids)


async def among(connection: Connection, reader: int, authors: Collection[int]) -> Hidden:
    return Hidden.of(await connection.fetchval(_SQL["among"], reader, list(authors)))


async def packed(connection: Connection, reader: int, limit: int) -> bytes:
    """Up to `limit` of the reader's codes, ascending, in 4 big-endian bytes each."""
    codes: bytes = await connection.fetchval(_SQL["packed"], reader, limit)
    return codes
