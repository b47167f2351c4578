"""What the processes of an installation know of one another, and of their Redis primaries."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from uuid import UUID

from fanfold_server.infra.postgres.database import Connection, queries, row_count
from fanfold_server.infra.queues import MEDIA_QUEUES
from fanfold_server.jobs import store as jobs

_SQL = queries(__file__)
_REPLAYABLE_SECONDS = jobs.KEPT_SECONDS - 60


class Reach(NamedTuple):
    """Replication IDs, of the Redis for feeds and of that for posts."""

    feeds: Sequence[str]
    posts: Sequence[str]


class Doubt(NamedTuple):
    """About a primary that may lack writes."""

    # Set once its healing has begun. It ends when the jobs below this position are done.
    replayed_below: int | None
    # The jobs cannot say what it lacks, so it heals by losing all its keys instead.
    must_drop: bool
    healing_seconds: float | None


async def report(
    connection: Connection, process: UUID, seconds: float, reach: Reach, has_joined: bool
) -> None:
    """Says that the process lives, for this long."""
    await connection.execute(_SQL["report"], process, seconds, *reach, has_joined)


async def note_heartbeats(
    connection: Connection, numbers: Mapping[str, int], unless_within_seconds: float
) -> None:
    """By primary. The next process to start can then tell whether one has gone back meanwhile."""
    arguments = list(numbers), list(numbers.values()), unless_within_seconds
    await connection.execute(_SQL["note_heartbeats"], *arguments)


async def noted_heartbeats(connection: Connection) -> dict[str, int]:
    return {row[0]: row[1] for row in await connection.fetch(_SQL["heartbeats"])}


async def leave(connection: Connection, process: UUID) -> None:
    await connection.execute(_SQL["leave"], process)


async def strangers(connection: Connection, process: UUID, reach: Reach) -> float | None:
    """If older processes use another Redis, the seconds until they would count as dead."""
    seconds: float | None = await connection.fetchval(_SQL["strangers"], process, *reach)
    return seconds


async def contested(connection: Connection, known: Sequence[str]) -> set[str]:
    """Those of these primaries in whose place some running process uses another."""
    return set(await connection.fetchval(_SQL["contested"], known))


async def join(connection: Connection, process: UUID, empty: Sequence[str]) -> bool:
    """True if the process takes up a cache that was used before, and that no other is using.

    If no Redis has ever held this namespace, the primaries that seem `empty` are so. It belongs in
    a transaction.
    """
    await connection.execute(_SQL["one_at_a_time"])
    is_new = await connection.fetchval(_SQL["begin_empty"], empty)
    is_alone = await connection.fetchval(_SQL["join"], process)
    return bool(is_alone and not is_new)


async def doubts(connection: Connection, names: Sequence[str]) -> dict[str, Doubt | None]:
    """For those of the primaries that are known."""
    rows = await connection.fetch(_SQL["doubts"], names)
    return {name: Doubt(*rest) if in_doubt else None for name, in_doubt, *rest in rows}


async def begin_doubt(connection: Connection, name: str, since_ms: int | None) -> None:
    """With no time, anything in it may be wrong."""
    await connection.execute(_SQL["begin_doubt"], name, since_ms)


async def begin_healing(connection: Connection, name: str) -> int | None:
    """How many jobs it queued again. None if another process came first. It needs a transaction."""
    row = await connection.fetchrow(_SQL["begin_healing"], name, _REPLAYABLE_SECONDS, MEDIA_QUEUES)
    if row is None:
        return None
    return await jobs.replay(connection, row["since"]) if row["since"] else 0


async def end_doubt(connection: Connection, name: str, doubt: Doubt) -> bool:
    """False if there has been a new cause for doubt meanwhile, or another process came first."""
    return bool(row_count(await connection.execute(_SQL["end_doubt"], name, doubt.replayed_below)))


async def forget(connection: Connection, names: Sequence[str]) -> None:
    """Should one of them come back, it will be in doubt."""
    await connection.execute(_SQL["forget"], names)


async def forget_all_but(connection: Connection, names: Sequence[str]) -> None:
    await connection.execute(_SQL["forget_all_but"], names)


async def purge(connection: Connection, limit: int) -> int:
    return row_count(await connection.execute(_SQL["purge"], limit))
