"""Positions, and the watermark below which every write is committed and fanned out."""

from typing import NamedTuple

from fanfold_server.infra.positions import SEQUENCE_BITS
from fanfold_server.infra.postgres.database import Connection, queries
from fanfold_server.infra.queues import LIVE_QUEUES

_SQL = queries(__file__)
_MAX_FAILOVER_GAPS = 64


class Reading(NamedTuple):
    """What one poll reads from Postgres, all from one snapshot."""

    watermark: int
    # Who joined the pull set after it had the given size.
    joined: list[int]
    active_window_days: float | None
    # The authors whose cached posts may be out of date: (author, private, deleted, moderation).
    changed_accounts: list[tuple[int, bool, bool, int]]
    # The start and end of each gap, ascending: see `note_failover_gap`.
    failover_gaps: list[int]
    # Unix microseconds. A later reading includes everything that was committed before this time.
    time_us: int
    # The arrival of the latest back-dated post, or 0.
    last_arrival: int
    # Postgres's clock, in Unix milliseconds.
    wall_ms: int


async def next_position(connection: Connection) -> int:
    """Holds the watermark back until the transaction ends."""
    position: int = await connection.fetchval("SELECT fanfold.next_position()")
    return position


async def next_positions(connection: Connection, count: int) -> list[int]:
    return sorted(await connection.fetchval(_SQL["next_positions"], count))


async def advance_watermark(connection: Connection, unless_within_seconds: float) -> None:
    """Reads the clock, then the writers' locks, then the jobs, each after the one before.

    A write that the locks miss either began after the tick, or has committed its job.
    """
    floor_ms = await connection.fetchval(_SQL["tick"], max(1, int(unless_within_seconds * 1000)))
    if floor_ms is not None:
        await connection.execute(_SQL["advance"], floor_ms, LIVE_QUEUES)


async def read_state(connection: Connection, pull_set_size: int) -> Reading:
    (row,) = await connection.fetch(_SQL["read"], pull_set_size)
    return Reading(*row)


async def note_failover_gap(connection: Connection, oldest: int) -> None:
    """Records a failover gap, from `oldest` up to now. Call it in a transaction.

    A watermark in the gap may have been given out while Redis lacked posts below it.
    """
    ((floor_ms, bounds),) = await connection.fetch(_SQL["lock"])
    newest = floor_ms << SEQUENCE_BITS
    if oldest < newest:
        while bounds and oldest <= bounds[-1]:
            oldest, bounds = min(oldest, bounds[-2]), bounds[:-2]
        bounds += oldest, newest
        if len(bounds) > 2 * _MAX_FAILOVER_GAPS:
            # Joins the two oldest.
            del bounds[1:3]
        await connection.execute(_SQL["set_failover_gaps"], bounds)


async def late_since(
    connection: Connection, since: int, reach: int, limit: int
) -> tuple[int, int] | None:
    """The last arrival and the lowest position of the back-dated posts that arrived since `since`.

    It ignores the posts that are dated more than `reach` before their arrival.
    """
    ((arrival, position),) = await connection.fetch(_SQL["late_since"], since, reach, limit)
    return None if position is None else (arrival, position)
