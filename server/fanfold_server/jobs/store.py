"""The job table. A job commits with its write, and may run any number of times, in any order."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from asyncpg import Record

from fanfold_server.infra.postgres.database import Connection, queries, row_count
from fanfold_server.infra.queues import LIVE_QUEUES, Queue
from fanfold_server.jobs.model import Job

_SQL = queries(__file__)
# Finished jobs stay this long, for a replay.
KEPT_SECONDS = 600


class Backlog(NamedTuple):
    pending: int
    dead_letters: int
    lag_seconds: float


class DeadLetter(NamedTuple):
    position: int
    kind: str
    subject: str
    last_error: str


class Touched(NamedTuple):
    # Ascending. Each made or deleted a post, or changed their account.
    authors: list[int]
    # Their follows, blocks, mutes or timelines changed.
    user_ids: list[str]
    deleted_posts: list[int]
    # With the posts below those whose audience changed, since they hold a copy of it.
    edited_posts: list[int]


async def add_rebuilds(connection: Connection, user_ids: Sequence[str]) -> None:
    """Queues a rebuild for each reader who does not have one waiting already."""
    await connection.execute(_SQL["add_rebuilds"], user_ids)


async def claim(connection: Connection, room: Mapping[Queue, int], seconds: float) -> list[Job]:
    """Claims each queue's oldest due jobs. One not finished or renewed in time is due again."""
    rows = await connection.fetch(_SQL["claim"], list(room), list(room.values()), seconds)
    return list(map(_job, rows))


async def claim_at(connection: Connection, positions: Sequence[int], seconds: float) -> list[Job]:
    """Claims the jobs at these positions, if they are due."""
    return list(map(_job, await connection.fetch(_SQL["claim_at"], positions, seconds)))


def _job(row: Record) -> Job:
    return Job(
        position=row["position"],
        queue=Queue(row["lane"]),
        kind=row["kind"],
        subject=json.loads(row["subject"]),
        progress=json.loads(row["progress"] or "null"),
        attempts=row["attempts"],
    )


async def take_to_relay(
    connection: Connection, limit: int, resend_seconds: float
) -> list[tuple[int, str]]:
    """The (position, queue) of due, unclaimed jobs. One that stays unclaimed is returned again."""
    rows = await connection.fetch(_SQL["take_to_relay"], limit, resend_seconds)
    return sorted((row["position"], row["lane"]) for row in rows)


async def renew(connection: Connection, positions: Sequence[int], seconds: float) -> None:
    await connection.execute(_SQL["renew"], positions, seconds)


async def checkpoint(connection: Connection, position: int, progress: Any) -> None:
    await connection.execute(_SQL["checkpoint"], position, json.dumps(progress))


async def finish(
    connection: Connection, positions: Sequence[int], incarnation: str | None = None
) -> None:
    """Fails if Postgres has restarted or been replaced since `incarnation`.

    The jobs may then have updated a cache namespace that is out of use.
    """
    await connection.execute(_SQL["finish"], positions, incarnation)


async def postpone(
    connection: Connection, position: int, seconds: float, error: str | None
) -> None:
    """With no error the job was not at fault, and the attempt is not counted."""
    await connection.execute(_SQL["postpone"], position, seconds, int(error is None), error)


async def dead_letter(connection: Connection, position: int, error: str) -> None:
    await connection.execute(_SQL["dead_letter"], position, error)


async def list_dead_letters(connection: Connection, after: int, limit: int) -> list[DeadLetter]:
    return [
        DeadLetter(*row) for row in await connection.fetch(_SQL["list_dead_letters"], after, limit)
    ]


async def retry(connection: Connection, positions: Sequence[int] | None) -> int:
    """Queues these dead-lettered jobs again, or all of them."""
    return row_count(await connection.execute(_SQL["retry"], positions))


async def replay(connection: Connection, since: datetime) -> int:
    """Queues again the jobs that ran from then on, and returns how many."""
    return row_count(await connection.execute(_SQL["replay"], since))


async def strain(connection: Connection, limit: int) -> tuple[int, float, bool]:
    """Measures how far fan-out is behind.

    Returns the live queues' waiting jobs (counted up to `limit` each), the oldest one's age in
    seconds, and whether backpressure is on.
    """
    ((count, lag, has_backpressure),) = await connection.fetch(_SQL["strain"], limit, LIVE_QUEUES)
    return count, lag, has_backpressure


async def backlog_by_queue(connection: Connection) -> dict[str, tuple[int, float]]:
    """Unfinished jobs, and the age of the oldest in seconds."""
    rows = await connection.fetch(_SQL["backlog_by_queue"])
    return {queue: (count, age) for queue, count, age in rows}


async def count_dead_letters(connection: Connection) -> int:
    count: int = await connection.fetchval(_SQL["count_dead_letters"])
    return count


async def is_unfinished(connection: Connection, below: int, every_queue: bool = False) -> bool:
    """Whether any job below this position is unfinished. Rebuilds and uploads never count.

    Unless `every_queue` is set, it skips the live queues, which the watermark covers.
    """
    queues = [Queue.REACTION, Queue.ACCOUNT, Queue.IMPORT, *(LIVE_QUEUES if every_queue else ())]
    return bool(await connection.fetchval(_SQL["is_unfinished"], below, queues))


async def touched(connection: Connection, since: int, below: int, limit: int) -> Touched | None:
    """Who and what the writes between two positions affect. None if there were over `limit`."""
    (row,) = await connection.fetch(_SQL["touched"], since, below, limit + 1)
    count, authors, user_ids, *posts = row
    return Touched(authors, json.loads(user_ids or "[]"), *posts) if count <= limit else None


async def backlog(connection: Connection, watermark: int) -> Backlog:
    (row,) = await connection.fetch(_SQL["backlog"], watermark, LIVE_QUEUES)
    return Backlog(*row)


async def purge(connection: Connection, limit: int) -> int:
    return row_count(await connection.execute(_SQL["purge"], KEPT_SECONDS, limit))
