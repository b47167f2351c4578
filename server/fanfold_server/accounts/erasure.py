"""Erases the rows of a deleted user or feed, a chunk to a transaction."""

from collections.abc import Callable
from typing import Any

from fanfold_server.events.changes import NewJob
from fanfold_server.events.transaction import record
from fanfold_server.events.types import (
    AccountDeleted,
    CountsChanged,
    Event,
    FollowsChanged,
    HidesChanged,
)
from fanfold_server.infra.postgres.database import Connection, Database, queries
from fanfold_server.infra.queues import Queue
from fanfold_server.posts import store as posts

_SQL = queries(__file__)

# Each step, with the event that updates other users' cache entries after it.
_STEPS: dict[str, Callable[[list[Any]], Event] | None] = {
    "posts": None,
    "reactions": CountsChanged,
    "followers": FollowsChanged,
    "hides": HidesChanged,
    "impressions": None,
    "muted_keywords": None,
    "notifications": None,
    "notification_groups": None,
    "read_marks": None,
    "feeds": None,
    "group_posts": None,
    "collected_posts": None,
    "follows": None,
    "follow_requests": None,
    "uploads": None,
    "requests": None,
    "readers": None,
    "source_versions": None,
    "follow_changes": None,
    "live_writes": None,
    "moderations": None,
    "reasons_of_deferred_posts": None,
}


async def put_off(connection: Connection) -> None:
    """Keeps any erasure from beginning until this transaction ends."""
    await connection.execute(_SQL["put_off"])


async def erase(database: Database, user: int, chunk: int) -> None:
    """Safe to interrupt and run again. Raises Unavailable while the user has a write under way."""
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
    rows = await connection.fetch(_SQL[step], user, chunk)
    if not (touched := [row[0] for row in rows]):
        return False
    if step == "feeds":
        # Each has an account, which a job of its own erases.
        await record(connection, [NewJob(AccountDeleted(*row), Queue.ACCOUNT) for row in rows])
    event = event_of(touched) if (event_of := _STEPS[step]) else None
    if step == "posts":
        _, uncounted = await posts.delete(connection, dict.fromkeys(touched, False))
        # A failover may bring these posts back to the cache, when the account's job can no longer
        # find them. So this event names them.
        event = CountsChanged(uncounted, erased=touched)
    await record(connection, [NewJob(event, Queue.IMPORT)] if event else [])
    return True
