"""Brings the gauges of the whole installation up to date."""

from collections.abc import Mapping

from fanfold_server.events.delivery import destinations
from fanfold_server.infra.postgres.database import Database, queries
from fanfold_server.infra.queues import Queue
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.telemetry import metrics
from fanfold_server.jobs import store as jobs
from fanfold_server.timelines import flags

_SQL = queries(__file__)


async def read_backlog(database: Database) -> None:
    async with database.connection() as connection:
        by_queue = await jobs.backlog_by_queue(connection)
        metrics.DEAD_LETTERS.set(await jobs.count_dead_letters(connection))
        metrics.BACKPRESSURE_THRESHOLD.set(await flags.backpressure_threshold(connection) or 0)
    for queue in Queue:
        count, oldest_seconds = by_queue.get(queue, (0, 0))
        metrics.PENDING_JOBS.labels(queue).set(count)
        metrics.OLDEST_JOB_SECONDS.labels(queue).set(oldest_seconds)


async def read_event_lags(database: Database, retention_days: float) -> None:
    """They come from Postgres, so they keep rising when the process that does the work is dead."""
    async with database.connection() as connection:
        lags = await destinations.lag_seconds(connection, retention_days)
        metrics.NOTIFICATION_LAG_SECONDS.set(await connection.fetchval(_SQL["notification_lag"]))
    for name in destinations.Name:
        metrics.DELIVERY_LAG_SECONDS.labels(name).set(lags.get(name, 0))


async def read_memory(by_role: Mapping[str, Redis]) -> None:
    for role, redis in by_role.items():
        if (share := await redis.memory_share()) is not None:
            metrics.REDIS_MEMORY.labels(role).set(share)
