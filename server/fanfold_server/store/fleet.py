"""What the processes of an installation know of one another, and of their Redis primaries."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from fanfold_server.store.database import Connection, queries, row_count

_SQL = queries("fleet")


class Reach(NamedTuple):
    """Replication IDs, of the Redis for feeds and of that for posts."""

    feeds: Sequence[str]
    posts: Sequence[str]


class History(NamedTuple):
    behind_since: datetime | None
    drop_from: int | None


async def report(connection: Connection, process: UUID, seconds: float, reach: Reach) -> int:
    """Says that the process lives, for this long. Returns the time, in Unix milliseconds."""
    now_ms: int = await connection.fetchval(_SQL["report"], process, seconds, *reach)
    return now_ms


async def leave(connection: Connection, process: UUID) -> None:
    await connection.execute(_SQL["leave"], process)


async def strangers(connection: Connection, process: UUID, reach: Reach) -> float | None:
    """If older processes use another Redis, the seconds until they would count as dead."""
    seconds: float | None = await connection.fetchval(_SQL["strangers"], process, *reach)
    return seconds


async def note_history(
    connection: Connection, history: str, behind_since_ms: int | None, drop_from: int | None
) -> bool:
    """False if another process came first. Its account stands: the beat has moved since."""
    return bool(
        await connection.fetchval(_SQL["note_history"], history, behind_since_ms, drop_from)
    )


async def history(connection: Connection, name: str) -> History | None:
    row = await connection.fetchrow(_SQL["history"], name)
    return History(*row) if row else None


async def note_dropped(connection: Connection, history: str) -> None:
    await connection.execute(_SQL["dropped"], history)


async def forget_others(connection: Connection, process: UUID, histories: Sequence[str]) -> None:
    """Unless an older process is at work: then the installation has not changed its Redis."""
    await connection.execute(_SQL["forget_others"], process, histories)


async def purge(connection: Connection, limit: int) -> int:
    return row_count(await connection.execute(_SQL["purge"], limit))
