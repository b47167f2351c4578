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
    """The replication IDs of the primaries that a process can reach, for feeds and for posts."""

    feeds: Sequence[str]
    posts: Sequence[str]


class Doubt(NamedTuple):
    """The state of a primary that may have lost writes, and so is not read until it has healed."""

    # Set once its healing has begun. It ends when the jobs below this position are done.
    replayed_below: int | None
    # Running jobs again cannot restore what it lost, so all its keys are dropped instead.
    must_drop: bool
    healing_seconds: float | None


async def report(
    connection: Connection, process: UUID, seconds: float, reach: Reach, has_joined: bool
) -> None:
    """Records that the process is alive, and which primaries it uses. That holds for `seconds`."""
    await connection.execute(_SQL["report"], process, seconds, *reach, has_joined)


async def note_heartbeats(
    connection: Connection, numbers: Mapping[str, int], unless_within_seconds: float
) -> None:
    """Stores each primary's heartbeat number, so the next process to start can see a rollback."""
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
    """The `known` primaries that some running process does not use, because it uses another."""
    return set(await connection.fetchval(_SQL["contested"], known))


async def join(connection: Connection, process: UUID, empty: Sequence[str]) -> bool:
    """Marks the process as joined. Call it in a transaction.

    Returns True if the cache was used before, and no other process is using it now. If no Redis has
    ever held this namespace, the `empty` primaries are trusted at once: they have lost nothing.
    """
    await connection.execute(_SQL["one_at_a_time"])
    is_new = await connection.fetchval(_SQL["begin_empty"], empty)
    is_alone = await connection.fetchval(_SQL["join"], process)
    return bool(is_alone and not is_new)


async def doubts(connection: Connection, names: Sequence[str]) -> dict[str, Doubt | None]:
    """Each primary's doubt, or None if it is trusted.

    One that Postgres does not know is left out.
    """
    rows = await connection.fetch(_SQL["doubts"], names)
    return {name: Doubt(*rest) if in_doubt else None for name, in_doubt, *rest in rows}


async def begin_doubt(connection: Connection, name: str, since_ms: int | None) -> None:
    """Records that the primary may lack writes from `since_ms` on. With None, it may lack any."""
    await connection.execute(_SQL["begin_doubt"], name, since_ms)


async def begin_healing(connection: Connection, name: str) -> int | None:
    """Queues again the jobs whose work the primary may have lost. Call it in a transaction.

    Returns how many, or None if another process has begun the healing already.
    """
    row = await connection.fetchrow(_SQL["begin_healing"], name, _REPLAYABLE_SECONDS, MEDIA_QUEUES)
    if row is None:
        return None
    return await jobs.replay(connection, row["since"]) if row["since"] else 0


async def end_doubt(connection: Connection, name: str, doubt: Doubt) -> bool:
    """Marks the primary as healed. False if it is in doubt anew, or another process came first."""
    return bool(row_count(await connection.execute(_SQL["end_doubt"], name, doubt.replayed_below)))


async def forget(connection: Connection, names: Sequence[str]) -> None:
    """Forgets these primaries, so that one which comes back is treated as in doubt."""
    await connection.execute(_SQL["forget"], names)


async def forget_all_but(connection: Connection, names: Sequence[str]) -> None:
    await connection.execute(_SQL["forget_all_but"], names)


async def purge(connection: Connection, limit: int) -> int:
    return row_count(await connection.execute(_SQL["purge"], limit))
