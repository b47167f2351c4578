"""When a write with no version last changed a thing in a way that an import must not undo."""

from collections.abc import Sequence

from fanfold_server.events.versions import Thing
from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)

# An owner, and then another account's number, a post's position, or 0.
Pair = tuple[int, int]


async def note(connection: Connection, owner: int, thing: Thing, subject: int = 0) -> None:
    """Call it after the change, so that it is no older than what the change has dated."""
    await connection.execute(_SQL["note"], owner, thing, subject)


async def times(connection: Connection, thing: Thing, pairs: Sequence[Pair]) -> dict[Pair, int]:
    """In microseconds since 1970, for those that have one."""
    if not pairs:
        return {}
    rows = await connection.fetch(_SQL["times"], *zip(*pairs, strict=True), thing)
    return {(owner, subject): microseconds for owner, subject, microseconds in rows}


async def add(connection: Connection, rows: Sequence[tuple[int, Thing, int, int]]) -> int:
    """Takes (owner, thing, subject, time). Returns how many were later than what was stored."""
    if not rows:
        return 0
    added: int = await connection.fetchval(_SQL["add"], *zip(*rows, strict=True))
    return added
