"""Blocks and mutes."""

from collections.abc import Collection, Mapping

from fanfold_server.graph.model import Hidden, Hide
from fanfold_server.infra.postgres.database import Connection, columns, queries

_SQL = queries(__file__)


async def insert(connection: Connection, times: Mapping[tuple[int, int, Hide], int | None]) -> None:
    """Each time is in microseconds since 1970, or None for now."""
    if times:
        await connection.execute(_SQL["insert"], *columns(times, 3), list(times.values()))


async def delete(connection: Connection, hides: Collection[tuple[int, int, Hide]]) -> None:
    if hides:
        await connection.execute(_SQL["delete"], *columns(hides, 3))


async def among(connection: Connection, reader: int, authors: Collection[int]) -> Hidden:
    return Hidden.of(await connection.fetchval(_SQL["among"], reader, list(authors)))


async def packed(connection: Connection, reader: int, limit: int) -> bytes:
    """Up to `limit` of the reader's codes, ascending, in 4 big-endian bytes each."""
    codes: bytes = await connection.fetchval(_SQL["packed"], reader, limit)
    return codes
