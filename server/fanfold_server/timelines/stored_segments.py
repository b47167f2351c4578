"""Reads segments from Postgres: for fills, rebuilds, backfills and pages past a floor."""

from collections.abc import Sequence
from typing import NamedTuple

from fanfold_hotpath.merge import merge
from fanfold_server.events.feeds import Kind
from fanfold_server.infra.positions import TOP
from fanfold_server.infra.postgres.database import Connection, queries
from fanfold_server.timelines.segments import ENTRY, FLOOR

_SQL = queries(__file__)
# No index has the public posts alone, since every post would pay for it.
_ROWS_PER_PUBLIC_POST = 5


class Selection(NamedTuple):
    """Which posts to read. A group has a number as an author does, and can stand for one here."""

    # All of this user's posts, flagged as their own.
    written_by: str | None = None
    # The pushed posts of everyone whom this user follows and has not muted for good.
    pushed_to: str | None = None
    pushed_by: Sequence[int] = ()
    pulled_from: Sequence[int] = ()
    except_by: Sequence[int] = ()
    # The user whose timeline these are for, if `written_by` does not say.
    reader: str | None = None


async def newest(
    connection: Connection, selection: Selection, limit: int, below: int = TOP, since: int = 0
) -> bytes:
    *parts, except_by, reader = selection
    ((of_authors, of_groups),) = await connection.fetch(
        _SQL["newest"], *parts, below, since, limit + 1, except_by, reader
    )
    segment = _as_segment(of_authors or b"", limit, since)
    if of_groups:
        # No index has a group's posts by author, so these are left out only after the limit.
        segments = [segment, _as_segment(of_groups, limit, since)]
        return merge(segments, below, since, limit, frozenset(except_by))
    return segment


async def of_feed(
    connection: Connection,
    feed_id: str,
    limit: int,
    below: int = TOP,
    since: int = 0,
    except_by: Sequence[int] = (),
) -> bytes:
    """A group's or a collection's entries. Any other feed has none."""
    number, kind = await connection.fetchrow(_SQL["feed"], feed_id) or (0, None)
    if kind == Kind.COLLECTION:
        entries = await connection.fetchval(_SQL["collection"], number, below, since, limit + 1)
        return _as_segment(entries or b"", limit, since)
    selection = Selection(pushed_by=[number], pulled_from=[number], except_by=except_by)
    return await newest(connection, selection, limit, below, since)


async def collected(connection: Connection, feed_id: str, positions: Sequence[int]) -> set[int]:
    """Those of the positions at which a collection has an entry."""
    return set(await connection.fetchval(_SQL["collected"], feed_id, positions))


async def public(
    connection: Connection,
    limit: int,
    below: int = TOP,
    since: int = 0,
    except_by: Sequence[int] = (),
) -> bytes:
    """The posts that may be public. The page builder looks more closely."""
    ((entries, floor),) = await connection.fetch(
        _SQL["public"], below, since, _ROWS_PER_PUBLIC_POST * limit, except_by
    )
    return _as_segment(entries or b"", limit, floor)


async def outboxes(connection: Connection, authors: Sequence[int], limit: int) -> dict[int, bytes]:
    rows = await connection.fetch(_SQL["outboxes"], authors, limit + 1)
    return {author: _as_segment(entries or b"", limit, 0) for author, entries in rows}


async def replies(
    connection: Connection, parents: Sequence[int], limit: int, below: int = TOP
) -> list[bytes]:
    rows = await connection.fetch(_SQL["replies"], parents, below, limit + 1)
    return [_as_segment(entries or b"", limit, 0) for (entries,) in rows]


def _as_segment(entries: bytes, limit: int, since: int) -> bytes:
    """An entry past the limit proves that there are more, and sets the floor just above itself."""
    size = limit * ENTRY.size
    floor = FLOOR.unpack_from(entries, size)[0] + 1 if len(entries) > size else since
    return FLOOR.pack(floor) + entries[:size]
