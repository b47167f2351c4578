"""Rebuilds timelines from Postgres: once per reader at a time, within the concurrency limit."""

import asyncio
import time
from itertools import islice

from fanfold_server.infra.deadline import patience
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.postgres.concurrency_limit import ConcurrencyLimit, OverConcurrencyLimit
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.values import new_lease
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background, SingleFlight
from fanfold_server.jobs import store as jobs
from fanfold_server.timelines import readers, stored_segments
from fanfold_server.timelines.timelines import Claim, Timelines

_RECHECK_SECONDS = 0.02
# Past this, a reader that was turned away is rebuilt on their next read instead.
_MAX_TURNED_AWAY = 20_000
_READERS_PER_NOTE = 5_000


class Rebuilds:
    def __init__(
        self,
        database: Database,
        query_limit: ConcurrencyLimit,
        timelines: Timelines,
        background: Background,
        settings: Settings,
    ) -> None:
        self._database = database
        self._query_limit = query_limit
        self._timelines = timelines
        self._settings = settings
        # For a rebuild that no reader waits for. It may be a slow one, so this outlasts any query.
        self.long_lease_seconds = settings.lease_seconds + settings.postgres_timeout_seconds
        self._flights = SingleFlight[str, bool](background)
        self._turned_away: set[str] = set()

    def start(self, user_id: str) -> asyncio.Task[bool]:
        return self._flights.start(user_id, lambda: self._rebuild_or_queue(user_id))

    def is_under_way(self, user_id: str) -> bool:
        return user_id in self._flights.running

    async def wait_for(self, user_id: str) -> bool:
        """Waits briefly for the rebuild.

        The caller then reads the key, which has the latest pushes.

        False if Redis will not take the timeline, as when it is full.
        """
        flight = self.start(user_id)
        await asyncio.wait([flight], timeout=patience(self._settings.rebuild_wait_seconds))
        return not flight.done() or flight.result()

    async def replace(self, user_id: str) -> None:
        """Rebuilds a timeline that is ready, to rid it of dead entries."""
        await self._timelines.discard([user_id])
        self.start(user_id)

    async def rebuild(
        self, user_id: str, lease_seconds: float, lifetime_ms: int | None = None
    ) -> None:
        """Returns once the timeline is ready, whoever built it."""
        give_up_at = time.monotonic() + self._settings.rebuild_wait_seconds
        while not await self._try(user_id, lease_seconds, lifetime_ms):
            if time.monotonic() > give_up_at:
                raise OverConcurrencyLimit
            await asyncio.sleep(_RECHECK_SECONDS)

    async def queue_turned_away(self) -> None:
        """Queues jobs for the rebuilds that the concurrency limit refused, all in one statement."""
        if user_ids := list(self._turned_away):
            async with self._database.connection() as connection:
                await jobs.add_rebuilds(connection, user_ids)
            self._turned_away.difference_update(user_ids)

    async def note_readers(self) -> None:
        """Stores who has been reading, so that their timelines can be warmed."""
        if user_ids := list(islice(self._timelines.returned, _READERS_PER_NOTE)):
            async with self._database.connection() as connection:
                await readers.note(connection, user_ids)
            self._timelines.returned.difference_update(user_ids)

    async def _rebuild_or_queue(self, user_id: str) -> bool:
        try:
            await self.rebuild(user_id, self._settings.lease_seconds)
        except Unavailable as error:
            if error.reason == "REDIS_UNAVAILABLE":
                return False
            if len(self._turned_away) < _MAX_TURNED_AWAY:
                self._turned_away.add(user_id)
        return True

    async def _try(self, user_id: str, lease_seconds: float, lifetime_ms: int | None) -> bool:
        lease = new_lease()
        claim = await self._timelines.claim(user_id, lease, lease_seconds)
        if claim is not Claim.TAKEN:
            return claim is Claim.READY
        try:
            async with self._query_limit.slot() as connection:
                selection = stored_segments.Selection(written_by=user_id, pushed_to=user_id)
                segment = await stored_segments.newest(
                    connection, selection, self._settings.timeline_cap
                )
        except Exception:
            await self._timelines.give_up(user_id, lease)
            raise
        return await self._timelines.complete(user_id, lease, segment, lifetime_ms)
