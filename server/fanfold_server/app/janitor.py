"""Clears out finished jobs, dead processes, ended mutes, and old requests, imports, account
changes, popularity, events and notifications.

It also queues a job for each upload that is due a sweep, and for each post that deferred writes
were waiting for. It drops the deferred writes whose posts never came.

More often, it erases expired posts and ends timed moderation.
"""

from functools import partial

import structlog

from fanfold_server.accounts import store as accounts
from fanfold_server.app.failover import processes
from fanfold_server.events import requests
from fanfold_server.events.delivery import destinations
from fanfold_server.events.writer import Writer
from fanfold_server.feeds import popular
from fanfold_server.graph import hides, keywords
from fanfold_server.infra.postgres.database import Connection, Database
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs import store as jobs
from fanfold_server.media import uploads
from fanfold_server.moderation import writes as moderation
from fanfold_server.notifications import store as notifications
from fanfold_server.posts import deferred, expiry
from fanfold_server.transfer.imports import progress

log = structlog.get_logger()

SWEEP_SECONDS = 10
_ROWS_PER_STATEMENT = 2_000
_STATEMENTS_PER_SWEEP = 100


async def sweep(database: Database, settings: Settings) -> None:
    async with database.connection() as connection:
        await deferred.queue_missed_releases(connection)
    purges = jobs.purge, requests.purge, accounts.purge, processes.purge
    of_feeds = hides.purge, keywords.purge, popular.purge
    of_imports = progress.purge_batches, progress.purge_restrictions
    expire = partial(_drop_deferred_writes, settings.deferred_write_days)
    by_retention = (
        partial(destinations.purge_delivered, settings.event_retention_days),
        partial(notifications.purge, settings.notification_retention_days),
    )
    for purge in (*purges, *of_feeds, *of_imports, *by_retention, expire, uploads.queue_sweeps):
        for _ in range(_STATEMENTS_PER_SWEEP):
            async with database.transaction() as connection:
                if await purge(connection, _ROWS_PER_STATEMENT) < _ROWS_PER_STATEMENT:
                    break


async def end_timed(database: Database, writer: Writer) -> None:
    await expiry.erase_expired(database, writer)
    await moderation.end_timed(database, writer)


async def _drop_deferred_writes(days: float, connection: Connection, limit: int) -> int:
    dropped = await deferred.expire(connection, days, limit)
    for write in dropped:
        log.warning("a deferred write was dropped, as its post never came", **write)
    return len(dropped)
