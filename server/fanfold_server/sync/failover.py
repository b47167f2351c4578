"""Heals a Redis primary that has gone back in time, and keeps a process off a second Redis.

A promoted replica, or a server that loaded a snapshot, lacks writes that were acknowledged. Every
write has a job that makes the cache agree with Postgres, so running those again is enough.
"""

import asyncio
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress

import structlog
from redis.exceptions import ResponseError

from fanfold_server import metrics
from fanfold_server.cache import beats
from fanfold_server.cache.beats import Beat, Primary
from fanfold_server.cache.commands import Redis
from fanfold_server.cache.keys import Keys
from fanfold_server.errors import SetupError, Unavailable
from fanfold_server.store import clock, fleet, jobs
from fanfold_server.store.database import Database
from fanfold_server.sync.horizon import Horizon

log = structlog.get_logger()

# A beat that moved with its slot was written on another node, a little earlier or later.
_MARGIN_MS = 1_000
_REPLAYABLE_MS = (jobs.KEPT_SECONDS - 60) * 1000
_LOOKS_UNTIL_DEAD = 4
_LEAST_LIFE_SECONDS = 2
_LEAVE_SECONDS = 1


class FailoverWatch:
    def __init__(
        self,
        database: Database,
        feeds: Redis,
        posts: Redis,
        keys: Keys,
        horizon: Horizon,
        look_seconds: float,
    ) -> None:
        self._database = database
        self._feeds, self._posts = feeds, posts
        self._keys = keys
        self._horizon = horizon
        self._look_seconds = look_seconds
        self._life_seconds = max(_LOOKS_UNTIL_DEAD * look_seconds, _LEAST_LIFE_SECONDS)
        self._process = uuid.uuid4()
        self._met: set[str] = set()

    async def join(self) -> None:
        """Before any read, so that an old snapshot is dealt with first."""
        feeds, posts = await self._refuse_another_redis()
        histories = [primary.history for primary in [*feeds, *posts]]
        async with self._database.connection() as connection:
            # Should the installation go back to a former Redis, that one will be behind.
            await fleet.forget_others(connection, self._process, histories)
        await self.look(has_written=False)

    async def leave(self) -> None:
        with suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(_LEAVE_SECONDS), self._database.connection() as connection:
                await fleet.leave(connection, self._process)

    async def look(self, has_written: bool = True) -> None:
        watermark = self._horizon.watermark
        feeds, posts, now_ms = await self._report()
        primaries = {primary.history: primary for primary in [*feeds, *posts]}
        if unmet := [primary for name, primary in primaries.items() if name not in self._met]:
            try:
                for primary in unmet:
                    await self._meet(primary, now_ms, has_written)
                    self._met.add(primary.history)
            except ResponseError as error:
                raise Unavailable("REDIS_UNAVAILABLE", "a Redis slot is moving") from error
        # A node may have been replaced while Postgres was asked, and its beat is the evidence.
        feeds, posts = await self._primaries()
        steady = {it.history: it for it in [*feeds, *posts] if it.history in self._met}
        await asyncio.gather(*(it.beat(Beat(now_ms, watermark)) for it in steady.values()))

    async def _meet(self, primary: Primary, now_ms: int, has_written: bool) -> None:
        since_ms, drop_from = _loss(primary, await primary.last_beat(), now_ms)
        async with self._database.transaction() as connection:
            is_first = await fleet.note_history(connection, primary.history, since_ms, drop_from)
            history = await fleet.history(connection, primary.history)
            assert history
            # Each process replays, since it may have written to the old primary until just now.
            if history.behind_since and history.drop_from is None and (is_first or has_written):
                count, oldest = await jobs.replay(connection, history.behind_since)
                if oldest is not None:
                    await clock.note_lapse(connection, oldest)
                log.warning("a Redis primary changed", replayed_jobs=count)
                metrics.FAILOVERS.inc(is_first)
        if history.drop_from is not None:
            log.warning("a Redis primary is too far behind to heal, so its keys are dropped")
            await primary.drop_all(self._keys)
            async with self._database.transaction() as connection:
                await fleet.note_dropped(connection, primary.history)
                await clock.note_lapse(connection, history.drop_from)
            metrics.FAILOVERS.inc(is_first)

    async def _refuse_another_redis(self) -> tuple[list[Primary], list[Primary]]:
        """A process that was killed, or has not seen a failover yet, is given time to show it."""
        give_up_at = None
        while True:
            feeds, posts, _ = await self._report()
            if not (feeds and posts):
                raise SetupError("cannot use Redis: no primary answers; is it a replica?")
            reach = fleet.Reach(_lineage(feeds), _lineage(posts))
            async with self._database.connection() as connection:
                seconds = await fleet.strangers(connection, self._process, reach)
            if seconds is None:
                return feeds, posts
            if give_up_at is None:
                give_up_at = time.monotonic() + seconds + self._look_seconds
            elif time.monotonic() > give_up_at:
                raise SetupError(
                    "running servers or workers share this Postgres but use another Redis. Give "
                    "all the same FANFOLD_REDIS_URL, FANFOLD_POST_REDIS_URL and "
                    "FANFOLD_REDIS_PREFIX, or stop them first."
                )
            await asyncio.sleep(min(self._look_seconds, seconds))

    async def _report(self) -> tuple[list[Primary], list[Primary], int]:
        feeds, posts = await self._primaries()
        reach = fleet.Reach([it.history for it in feeds], [it.history for it in posts])
        async with self._database.connection() as connection:
            now_ms = await fleet.report(connection, self._process, self._life_seconds, reach)
        return feeds, posts, now_ms

    async def _primaries(self) -> tuple[list[Primary], list[Primary]]:
        feeds = await beats.primaries(self._feeds, self._keys)
        if self._posts is self._feeds:
            return feeds, feeds
        return feeds, await beats.primaries(self._posts, self._keys)


def _loss(primary: Primary, beat: Beat | None, now_ms: int) -> tuple[int | None, int | None]:
    """From when jobs must run again and, if those are gone, from which position all is in doubt."""
    if beat is None:
        return (now_ms - _REPLAYABLE_MS if primary.former_history else None), None
    is_too_old = now_ms - beat.time_ms > _REPLAYABLE_MS
    return beat.time_ms - _MARGIN_MS, beat.watermark if is_too_old else None


def _lineage(primaries: Sequence[Primary]) -> list[str]:
    return [name for it in primaries for name in (it.history, it.former_history) if name]
