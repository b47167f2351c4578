"""Caches each reader's ranking signals in Redis."""

from collections.abc import Sequence
from itertools import compress

from fanfold_server.feeds.ranking import features, signals
from fanfold_server.feeds.ranking.signals import Signals, Weights
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.client import Redis, raise_any
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values
from fanfold_server.infra.settings import Settings

# Affinities do not decay while they are cached. By default they would lose 1% in this time.
_LIFETIME_SECONDS = 6 * 3600
_STRONGEST_AFFINITIES = 1_000


class ReaderSignals:
    def __init__(
        self,
        database: Database,
        redis: Redis,
        values: Values,
        keys: Keys,
        settings: Settings,
    ) -> None:
        self._database = database
        self._redis = redis
        self._values = values
        self._keys = keys
        self._half_life_days = settings.affinity_half_life_days
        self._weights = Weights.of(settings)

    async def read(self, user_id: str) -> Signals:
        return (await self.peek([user_id])).get(user_id) or await self.fill(user_id)

    async def peek(self, user_ids: list[str]) -> dict[str, Signals]:
        keys = self._keys.signal_lists(user_ids)
        return await self._values.peek(user_ids, keys, lambda _, it: Signals(it, self._weights))

    async def fill(self, user_id: str) -> Signals:
        (value,) = await self.fill_all([user_id])
        return Signals(value, self._weights)

    async def fill_all(self, user_ids: Sequence[str]) -> list[bytes]:
        async def load() -> list[bytes]:
            async with self._database.connection() as connection:
                limits = self._half_life_days, _STRONGEST_AFFINITIES
                stored = [await features.of(connection, it, *limits) for it in user_ids]
            return list(map(signals.encode, stored))

        keys = self._keys.signal_lists(user_ids)
        return await self._values.fill(keys, load, _LIFETIME_SECONDS)

    async def refill_cached(self, user_ids: Sequence[str]) -> None:
        """Refills only the readers who had signals cached.

        The others may never read a ranked feed.
        """
        keys = self._keys.signal_lists(user_ids)
        raise_any(found := await self._redis.send_all(keys, [("UNLINK", key) for key in keys]))
        if were_cached := list(compress(user_ids, found)):
            await self.fill_all(were_cached)

    async def discard(self, user_ids: Sequence[str]) -> None:
        await self._values.discard(self._keys.signal_lists(user_ids))
