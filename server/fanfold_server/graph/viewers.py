"""Reads and fills viewer records, and answers whom a reader follows."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from fanfold_hotpath.viewer_record import ViewerRecord
from fanfold_server.graph import follows, viewer_records
from fanfold_server.graph.model import Following
from fanfold_server.graph.viewer_records import ViewerRecords, exact_record
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.telemetry import metrics

# A promotion is an author joining the pull set. A record that has missed more than this many is
# cheaper to refill than to check.
_MAX_PROMOTIONS_CHECKED = 64
# For a read that names no viewer.
_STRANGER = exact_record("", Following(0, [], [], 0))


class Viewers:
    def __init__(
        self,
        database: Database,
        records: ViewerRecords,
        values: Values,
        keys: Keys,
        cluster: ClusterState,
        settings: Settings,
    ) -> None:
        self._database = database
        self._records = records
        self._values = values
        self._keys = keys
        self._cluster = cluster
        self._settings = settings

    async def read(self, user_id: str) -> ViewerRecord:
        return (await self.peek([user_id])).get(user_id) or await self.fill(user_id)

    async def peek(self, user_ids: list[str]) -> dict[str, ViewerRecord]:
        """The records that Redis has, each with every celebrity that this server knows of."""
        named = [user_id for user_id in user_ids if user_id]
        found = await self._values.peek(named, self._keys.viewers(named), self._up_to_date)
        metrics.count_lookups("viewer", len(found), len(named))
        found[""] = _STRANGER
        return found

    async def fill(self, user_id: str) -> ViewerRecord:
        async with self._values.leased([self._keys.viewer(user_id)]) as lease:
            following = await self.stored(user_id)
            if len(following.authors) > self._settings.exact_follows:
                # Hashing thousands of follows would stall every other call.
                error_rate, exact_set = self._settings.bloom_error_rate, following.authors
                record = await asyncio.to_thread(viewer_records.encode, following, error_rate)
            else:
                record, exact_set = viewer_records.encode(following, None), []
        with suppress(Unavailable):
            await self._records.store(user_id, lease, record, exact_set, following.lasts_ms)
        return exact_record(user_id, following)

    async def confirm_anew(self, user_id: str, maybes: Sequence[int]) -> set[int]:
        """Confirms a Bloom filter's maybes from Postgres, when the exact set is lost."""
        with suppress(Unavailable):
            await self._records.discard([user_id])
        return set(filter((await self.fill(user_id)).may_follow, maybes))

    async def follows_of(self, user_id: str) -> set[int]:
        follows = await self._records.exact_follows(await self.read(user_id))
        return set((await self.stored(user_id)).authors) if follows is None else follows

    async def stored(self, user_id: str) -> Following:
        settings = self._settings
        async with self._database.connection() as connection:
            return await follows.following(
                connection, user_id, settings.affinity_half_life_days, settings.exact_follows
            )

    async def reorder(self, affinities: Sequence[tuple[str, int]]) -> None:
        """Discards the records that these (user, author) changes of affinity make stale.

        Affinity matters only to a reader with more celebrities than a first page can read.
        """
        records = await self._values.get(self._keys.viewers([it for it, _ in affinities]))
        stale = []
        for (user_id, author), record in zip(affinities, records, strict=True):
            with suppress(ValueError):
                celebrities = ViewerRecord(user_id, record or b"").celebrities
                if len(celebrities) <= self._settings.max_outboxes or author not in celebrities:
                    continue
            stale.append(user_id)
        await self._records.discard(stale)

    async def discard_unknown(self, user_ids: Sequence[str]) -> None:
        """Discards the records from before their users existed, and so lack a number."""
        stale = set(user_ids)
        records = await self._values.get(self._keys.viewers(user_ids))
        for user_id, record in zip(user_ids, records, strict=True):
            with suppress(ValueError):
                if ViewerRecord(user_id, record or b"").number:
                    stale.remove(user_id)
        await self._records.discard(list(stale))

    def _up_to_date(self, user_id: str, value: bytes) -> ViewerRecord:
        """Raises ValueError for a record that must be filled again."""
        viewer = ViewerRecord(user_id, value)
        promoted = self._cluster.pull_set[viewer.pull_set_size :]
        if not promoted:
            return viewer
        # While Postgres is down, keep using the record, even if its order is not the best.
        can_refill = self._cluster.postgres_answers
        if can_refill and len(promoted) > _MAX_PROMOTIONS_CHECKED:
            raise ValueError("the record is too old")
        followed = [author for author in promoted if viewer.may_follow(author)]
        viewer.celebrities += followed
        viewer.pull_set_size += len(promoted)
        # Only Postgres can settle a filter's maybes, or say who now comes first by affinity.
        in_doubt = viewer.has_filter or len(viewer.celebrities) > self._settings.max_outboxes
        if can_refill and followed and in_doubt:
            raise ValueError("the record's celebrities are in doubt")
        return viewer
