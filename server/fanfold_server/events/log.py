"""The event log, which the app reads: one event for each committed change.

    a write's transaction ──▶ new_events ──▶ numbered, in order ──▶ events ──▶ cursors

Events get their numbers only after they have committed. So a reader who has passed a number has
missed nothing below it, and a slow commit holds nobody up.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

from fanfold.v1 import admin_pb2 as pb
from fanfold_server.events.reports import LogEvent
from fanfold_server.infra.errors import CursorExpired
from fanfold_server.infra.positions import TOP
from fanfold_server.infra.postgres.database import Connection, Database, queries

_SQL = queries(__file__)
# The most events that one statement numbers, or looks through for some types.
_EVENTS_AT_ONCE = 20_000


class Page(NamedTuple):
    events: list[pb.Event]
    # The number to read on from.
    after: int
    caught_up: bool


async def _number_some(database: Database) -> bool:
    """Moves committed events into the log. Returns whether there may be more."""
    async with database.connection() as connection:
        return bool(await connection.fetchval(_SQL["number"], _EVENTS_AT_ONCE))


async def number_all(database: Database) -> None:
    while await _number_some(database):
        pass


async def newest(database: Database) -> int:
    """The number after which there are only the events that have not committed yet."""
    await number_all(database)
    async with database.connection() as connection:
        number: int = await connection.fetchval(_SQL["newest"])
    return number


async def read(
    database: Database, after: int | None, limit: int, types: Collection[int] = ()
) -> Page:
    """None starts at the oldest that is kept. Raises CursorExpired if any after it is gone."""
    has_more = await _number_some(database)
    async with database.connection() as connection:
        ((last, purged, rows, looked_to),) = await connection.fetch(
            _SQL["read"], after or 0, limit, list(types), _EVENTS_AT_ONCE
        )
    if after is not None and after < purged:
        raise CursorExpired
    reached = rows[-1][0] if len(rows) == limit else looked_to or last
    events = [_message(*row[1:]) for row in rows]
    return Page(events, reached, reached == last and not has_more)


async def purge(days: float, connection: Connection, limit: int, up_to: int = TOP) -> int:
    """Deletes old events, but none with a number above `up_to`."""
    count: int = await connection.fetchval(_SQL["purge"], int(days * 86_400_000), up_to, limit)
    return count


def _message(event_id: str, time_ms: int, *fields: Any) -> pb.Event:
    event = pb.Event(event_id=event_id, **dict(zip(LogEvent._fields, fields, strict=True)))
    event.time.FromMilliseconds(time_ms)
    return event
