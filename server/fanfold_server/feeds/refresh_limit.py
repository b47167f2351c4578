"""Limits each reader's refreshes, over all servers."""

from fanfold_hotpath.home import HomeRead
from fanfold_server.infra.errors import Exhausted
from fanfold_server.infra.redis.client import Redis, Script
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.settings import Settings

_TAKE = Script(__file__, "refresh_limit")


class RefreshLimit:
    def __init__(self, redis: Redis, keys: Keys, settings: Settings) -> None:
        self._redis = redis
        self._keys = keys
        rate = settings.refresh_rate
        self._cost_ms = max(1, round(1000 / max(rate, 1e-6))) if rate else 0
        self._capacity_ms = self._cost_ms * settings.refresh_burst

    async def take(self, reads: list[HomeRead]) -> dict[HomeRead, Exhausted | bool]:
        """For each refresh, the error that refuses it, or False."""
        refusals: dict[HomeRead, Exhausted | bool] = dict.fromkeys(reads, False)
        if self._cost_ms:
            arguments = self._cost_ms, self._capacity_ms
            calls = [([self._keys.refreshes(read.user_id)], arguments) for read in reads]
            for read, wait_ms in zip(reads, await self._redis.run_all(_TAKE, calls), strict=True):
                # If Redis is down, the refresh is allowed. The concurrency limit still protects
                # Postgres.
                if isinstance(wait_ms, int) and wait_ms:
                    problem = "this reader refreshes too often"
                    refusals[read] = Exhausted("REFRESH_RATE", problem, wait_ms / 1000)
        return refusals
