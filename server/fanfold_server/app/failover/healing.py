"""Heals a Redis primary that is in doubt.

Every write has a job that makes the cache agree with Postgres, so running those again is enough.
If they are no longer kept, or are slow to finish, the primary's keys are dropped instead.
"""

import asyncio
from functools import partial

import structlog

from fanfold_server.app.failover import processes as fleet
from fanfold_server.app.failover.processes import Doubt
from fanfold_server.infra.cluster.redis_heartbeats import Primary
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.scans import drop_cached
from fanfold_server.infra.tasks import Background, SingleFlight
from fanfold_server.infra.telemetry import metrics
from fanfold_server.jobs import store as jobs

log = structlog.get_logger()

_BRIEF_SECONDS = 2
# Until it has healed no read uses the primary, which is worse than its being empty.
_PATIENCE_SECONDS = 4


class Healing:
    def __init__(self, database: Database, keys: Keys, background: Background) -> None:
        self._database = database
        self._keys = keys
        self._drops = SingleFlight[str, None](background)

    async def advance(self, primary: Primary, doubt: Doubt | None) -> bool:
        """Takes the next step, once all processes use the primary. True if it has healed."""
        name = primary.history
        if doubt and doubt.replayed_below is None:
            async with self._database.transaction() as connection:
                if (count := await fleet.begin_healing(connection, name)) is not None:
                    log.info("healing a Redis primary", replayed_jobs=count)
                    metrics.FAILOVERS.inc()
                doubt = (await fleet.doubts(connection, [name])).get(name)
        if not doubt or doubt.replayed_below is None:
            return False
        is_slow = (doubt.healing_seconds or 0) > _PATIENCE_SECONDS
        if doubt.must_drop or is_slow:
            self._drops.start(name, partial(self._drop, primary, doubt))
        if doubt.must_drop:
            return False
        async with self._database.connection() as connection:
            if await jobs.is_unfinished(connection, doubt.replayed_below, every_queue=True):
                return False
            return await fleet.end_doubt(connection, name, doubt)

    def end(self, primary: Primary) -> None:
        """It has healed, by the jobs or by another process's drop."""
        if drop := self._drops.running.get(primary.history):
            drop.cancel()

    async def wait_briefly(self) -> bool:
        """For the drops under way. False if there is none."""
        if drops := list(self._drops.running.values()):
            await asyncio.wait(drops, timeout=_BRIEF_SECONDS)
        return bool(drops)

    async def _drop(self, primary: Primary, doubt: Doubt) -> None:
        """In a task of its own, since a large Redis takes long to scan."""
        log.warning("a Redis primary cannot be healed quickly, so its keys are dropped")
        await drop_cached(primary.node, self._keys)
        async with self._database.connection() as connection:
            await fleet.end_doubt(connection, primary.history, doubt)
