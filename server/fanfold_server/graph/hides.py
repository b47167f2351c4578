"""Blocks and mutes."""

from collections.abc import Collection

from fanfold_server.graph.model import Hidden, Hide
from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)


async def add(connection: Connection, owner: int, target: int, kind: Hide) -> bool:
    """False if it stood already."""
    return bool(await connection.fetchval(_SQL["add"], owner, target, kind))


async def remove(connection: Connection, owner: int, target: int, kind: Hide) -> bool:
    """False if there was none."""
    return bool(await connection.fetchval(_SQL["remove"], owner, target, kind))


async def among(connection: Connection, reader: int, authors: Collection[int]) -> Hidden:
    return Hidden.of(await connection.fetchval(_SQL["among"], reader, list(authors)))


async def packed(connection: Connection, reader: int, limit: int) -> bytes:
    """Up to `limit` of the reader's codes, ascending, in 4 big-endian bytes each."""
    codes: bytes = await connection.fetchval(_SQL["packed"], reader, limit)
    return codes
