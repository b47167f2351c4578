"""Reads segments from Postgres: for fills, rebuilds, backfills and pages past a floor."""

from collections.abc import Sequence
from typing import NamedTuple

from fanfold_server.infra.positions import TOP
from fanfold_server.infra.postgres.database import Connection, queries
from fanfold_server.timelines.segments import ENTRY, FLOOR

_SQL = queries(__file__)


class Selection(NamedTuple):
    """Which posts to read. Each post has one route, so the parts never overlap."""

    # All of this user's posts, flagged as their own.
    written_by: str | None = None
    # The pushed posts of everyone whom this user follows and has not muted.
    pushed_to: str | None = None
    pushed_by: Sequence[int] = ()
    pulled_from: Sequence[int] = ()
    except_by: Sequence[int] = ()


async def newest(
    connection: Connection, selection: Selection, limit: int, below: int = TOP, since: int = 0
) -> bytes:
    *parts, except_by = selection
    entries = await connection.fetchval(_SQL["newest"], *parts, below, since, limit + 1, except_by)
    return _as_segment(entries or b"", limit, since)


async def outboxes(connection: Connection, authors: Sequence[int], limit: int) -> dict[int, bytes]:
    rows = await connection.fetch(_SQL["outboxes"], authors, limit + 1)
    return {author: _as_segment(entries or b"", limit, 0) for author, entries in rows}


async def replies(connection: Connection, parent: int, limit: int, below: int = TOP) -> bytes:
    entries = await connection.fetchval(_SQL["replies"], parent, below, limit + 1)
    return _as_segment(entries or b"", limit, 0)


def _as_segment(entries: bytes, limit: int, since: int) -> bytes:
    """An entry past the limit proves that there are more, and sets the floor just above itself."""
    size = limit * ENTRY.size
    floor = FLOOR.unpack_from(entries, size)[0] + 1 if len(entries) > size else since
    return FLOOR.pack(floor) + entries[:size]
