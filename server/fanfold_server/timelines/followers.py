"""Reads an author's followers for fan-out, a chunk at a time, from the newest follow back."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from fanfold_server.infra.postgres.database import Connection, columns, queries

_SQL = queries(__file__)


class Cursor(NamedTuple):
    """The last follow that was read."""

    create_time: datetime
    tiebreak: int


START = Cursor(datetime(9999, 1, 1, tzinfo=UTC), 0)


async def chunks(
    connection: Connection, starts: Sequence[tuple[int, Cursor]], limit: int
) -> list[tuple[list[str], Cursor]]:
    """For each author and cursor, the next followers' IDs and the cursor after them."""
    flat = [(author, *after) for author, after in starts]
    rows = await connection.fetch(_SQL["chunks"], *columns(flat, 3), limit)
    return [(user_ids or [], Cursor(*last)) for user_ids, *last in rows]
