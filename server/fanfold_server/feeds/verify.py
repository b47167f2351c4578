"""Audits live readers, and reports the differences that no write under way explains."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from fanfold.v1.admin_pb2 import VerifyFeedsResponse
from fanfold_server.events import feeds
from fanfold_server.feeds.audit import Audit, Difference
from fanfold_server.infra.cluster import clock
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.deadline import patience
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.feed_ids import feed_of
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.scans import ReaderSampler
from fanfold_server.jobs import store as jobs

_MAX_REPORTED = 1_000
_SETTLE_SECONDS = 60
_POLL_SECONDS = 0.05


class Verifier:
    def __init__(
        self,
        new_audit: Callable[[int], Audit],
        database: Database,
        redis: Redis,
        post_redis: Redis,
        keys: Keys,
        cluster: ClusterState,
    ) -> None:
        """`new_audit` takes the watermark."""
        self._new_audit = new_audit
        self._database = database
        self._redis = redis
        self._post_redis = post_redis
        self._cluster = cluster
        self._sampler = ReaderSampler(redis, keys)

    async def verify(
        self, user_ids: Sequence[str], sample_size: int, repair: bool
    ) -> VerifyFeedsResponse:
        readers = set(user_ids) or await self._sample(sample_size)
        watermark = self._cluster.watermark
        if found := await self._audit(readers, watermark):
            await self._outwait_earlier_writes()
            again = await self._audit(set(found.values()), watermark)
            found = {difference: again[difference] for difference in found if difference in again}
        if repair:
            await self._redis.unlink([it.key for it in found if it.part != "post"])
            await self._post_redis.unlink([it.key for it in found if it.part == "post"])
        reply = VerifyFeedsResponse(checked_readers=len(readers), difference_count=len(found))
        for (_, part, description), user_id in islice(found.items(), _MAX_REPORTED):
            reply.differences.add(
                user_id=user_id, part=part, description=description, repaired=repair
            )
        return reply

    async def _sample(self, size: int) -> set[str]:
        """A list has a timeline too, and is checked with its owner."""
        sampled = await self._sampler.sample(size)
        async with self._database.connection() as connection:
            lists = await feeds.of(connection, list(filter(feed_of, sampled)))
        return {it for it in sampled if not feed_of(it)} | {it.owner_id for it in lists.values()}

    async def _audit(self, readers: Iterable[str], watermark: int) -> dict[Difference, str]:
        audit = self._new_audit(watermark)
        for user_id in readers:
            await audit.check_reader(user_id)
        return audit.differences

    async def _outwait_earlier_writes(self) -> None:
        async with self._database.connection() as connection:
            now = await clock.next_position(connection)
        give_up_at = time.monotonic() + patience(_SETTLE_SECONDS)
        while time.monotonic() < give_up_at:
            async with self._database.connection() as connection:
                if self._cluster.watermark > now and not await jobs.is_unfinished(connection, now):
                    return
            await asyncio.sleep(_POLL_SECONDS)
        raise Unavailable(
            "NOT_SETTLED", "the cache differs, but fan-out is behind; try again later"
        )
