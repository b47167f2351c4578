"""Erases a deleted user's rows, a chunk to a transaction."""

from typing import Any

from fanfold_server.infra.cluster import clock
from fanfold_server.infra.postgres.database import Connection, Database, queries
from fanfold_server.infra.queues import Queue
from fanfold_server.jobs import store as jobs
from fanfold_server.jobs.model import JobKind
from fanfold_server.posts import store as posts

_SQL = queries(__file__)

# Each step, with the job that tells the cache what it changed for others, and that job's subject.
_STEPS: dict[str, tuple[JobKind, str] | None] = {
    "posts": (JobKind.COUNTS, "positions"),
    "reactions": (JobKind.COUNTS, "positions"),
    "followers": (JobKind.VIEWERS, "user_ids"),
    "hides": (JobKind.HIDES, "user_ids"),
    "impressions": None,
    "follows": None,
    "follow_requests": None,
    "uploads": None,
    "requests": None,
    "readers": None,
    "source_versions": None,
    "follow_changes": None,
    "live_writes": None,
}


async def put_off(connection: Connection) -> None:
    """No erasure begins until the transaction ends."""
    await connection.execute(_SQL["put_off"])


async def erase(database: Database, user: int, chunk: int) -> None:
    """It can be cut short and run again. It is `Unavailable` until the user's writes have ended."""
    async with database.connection() as connection:
        await connection.execute(_SQL["claim"], user)
        await connection.execute(_SQL["wait_for_imports"])
    for step in _STEPS:
        erased = True
        while erased:
            async with database.transaction() as connection:
                erased = await _erase_chunk(connection, step, user, chunk)
    async with database.connection() as connection:
        await connection.execute(_SQL["finish"], user)


async def _erase_chunk(connection: Connection, step: str, user: int, chunk: int) -> bool:
    touched: list[Any] = [row[0] for row in await connection.fetch(_SQL[step], user, chunk)]
    if not touched:
        return False
    subject: dict[str, list[Any]] = {}
    if step == "posts":
        # After a failover their cards may be back, and the account's job no longer finds them.
        subject["erased"] = touched
        _, touched = await posts.delete(connection, touched)
    if job := _STEPS[step]:
        kind, name = job
        position = await clock.next_position(connection)
        await jobs.add(connection, position, Queue.IMPORT, kind, **subject, **{name: touched})
    return True
