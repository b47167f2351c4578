"""When a write with no version last changed a thing in a way that an import must not undo."""

from collections.abc import Collection, Sequence

from fanfold_server.events.versions import Thing
from fanfold_server.infra.postgres.database import Connection, columns, queries

_SQL = queries(__file__)

# An owner, and then another account's number, a post's position, or 0.
Pair = tuple[int, int]


async def note(connection: Connection, things: Collection[tuple[int, Thing, int]]) -> None:
    """Call it after the changes, so that it is no older than the rows that they have dated."""
    await add(connection, [(*thing, None) for thing in things])


async def times(connection: Connection, thing: Thing, pairs: Collection[Pair]) -> dict[Pair, int]:
    """In microseconds since 1970, for those that have one."""
    if not pairs:
        return {}
    rows = await connection.fetch(_SQL["times"], *columns(pairs, 2), thing)
    return {(owner, subject): microseconds for owner, subject, microseconds in rows}


async def add(connection: Connection, rows: Sequence[tuple[int, Thing, int, int | None]]) -> int:
    """Takes (owner, thing, subject, time or None for now). Returns how many times moved on."""
    if not rows:
        return 0
    added: int = await connection.fetchval(_SQL["add"], *zip(*rows, strict=True))
    return added
