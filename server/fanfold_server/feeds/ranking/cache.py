"""Keeps each reader's ranking signals true."""

from fanfold_server.feeds.ranking import features as stored_features
from fanfold_server.feeds.ranking import signals
from fanfold_server.feeds.ranking.signals import Signals, Weights
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.fill import Filler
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
        filler: Filler,
        keys: Keys,
        settings: Settings,
    ) -> None:
        self._database = database
        self._redis = redis
        self._values = values
        self._filler = filler
        self._keys = keys
        self._half_life_days = settings.affinity_half_life_days
        self._weights = Weights.of(settings)

    async def read(self, user_id: str) -> Signals:
        return (await self.peek([user_id])).get(user_id) or await self.fill(user_id)

    async def peek(self, user_ids: list[str]) -> dict[str, Signals]:
        keys = list(map(self._keys.signals, user_ids))
        return await self._values.peek(user_ids, keys, lambda _, it: Signals(it, self._weights))

    async def forget(self, user_id: str) -> bool:
        """True if they were cached."""
        key = self._keys.signals(user_id)
        return bool(await self._redis.send(key, "UNLINK", key))

    async def renew(self, user_id: str, only_if_cached: bool = False) -> None:
        """Fills them ahead of the reader's next ranked page."""
        if await self.forget(user_id) or not only_if_cached:
            await self.fill(user_id)

    async def fill(self, user_id: str) -> Signals:
        async def load() -> list[bytes]:
            async with self._database.connection() as connection:
                stored = await stored_features.of(
                    connection, user_id, self._half_life_days, _STRONGEST_AFFINITIES
                )
            return [signals.encode(stored)]

        (value,) = await self._filler.fill([self._keys.signals(user_id)], load, _LIFETIME_SECONDS)
        return Signals(value, self._weights)
