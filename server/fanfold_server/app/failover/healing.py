"""Heals a Redis primary that is *in doubt*: one that may have lost writes in a failover.

Every write has a job that makes the cache agree with Postgres, so running those jobs again is
enough. If they are no longer kept, or are slow to finish, the primary's keys are dropped instead.
"""

import asyncio
from functools import partial

import structlog

from fanfold_server.app.failover import processes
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
# No read uses a primary until it has healed. After this long, an empty one is the better choice.
_PATIENCE_SECONDS = 4


class Healing:
    def __init__(self, database: Database, keys: Keys, background: Background) -> None:
        self._database = database
        self._keys = keys
        self._drops = SingleFlight[str, None](background)

    async def advance(self, primary: Primary, doubt: Doubt | None) -> bool:
        """Takes the next step of healing, and returns True once the primary has healed.

        Call it only when every process has moved over to this primary.
        """
        name = primary.history
        if doubt and doubt.replayed_below is None:
            async with self._database.transaction() as connection:
                if (count := await processes.begin_healing(connection, name)) is not None:
                    log.info("healing a Redis primary", replayed_jobs=count)
                    metrics.FAILOVERS.inc()
                doubt = (await processes.doubts(connection, [name])).get(name)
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
            return await processes.end_doubt(connection, name, doubt)

    def end(self, primary: Primary) -> None:
        """Cancels any drop of its keys, since the jobs or another process have healed it."""
        if drop := self._drops.running.get(primary.history):
            drop.cancel()

    async def wait_briefly(self) -> bool:
        """Waits a moment for the key drops under way. False if there are none."""
        if drops := list(self._drops.running.values()):
            await asyncio.wait(drops, timeout=_BRIEF_SECONDS)
        return bool(drops)

    async def _drop(self, primary: Primary, doubt: Doubt) -> None:
        """In a task of its own, since a large Redis takes long to scan."""
        log.warning("a Redis primary is new or has lost writes, so its cache starts empty")
        await drop_cached(primary.node, self._keys)
        async with self._database.connection() as connection:
            await processes.end_doubt(connection, primary.history, doubt)
