"""Keeps each reader's latest ranked orders in a Redis list. Each item starts with its name."""

from fanfold_server.infra.redis.client import Call, Redis, Script
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.settings import Settings

_KEEP, _FIND = Script(__file__, "order_keep"), Script(__file__, "order_find")
_SCROLLS_PER_READER = 8


class Orders:
    def __init__(self, redis: Redis, keys: Keys, settings: Settings) -> None:
        self._redis = redis
        self._keys = keys
        self._lifetime_ms = max(1, int(settings.ranked_scroll_seconds * 1000))

    async def keep(
        self, orders: list[tuple[str, bytes, bytes]]
    ) -> dict[tuple[str, bytes, bytes], bool]:
        """Stores each (reader, name, order). Returns the ones that Redis accepted."""
        calls: list[Call] = [
            (
                [self._keys.orders(user_id)],
                (name + order, self._lifetime_ms, _SCROLLS_PER_READER - 1),
            )
            for user_id, name, order in orders
        ]
        outcomes = zip(orders, await self._redis.run_all(_KEEP, calls), strict=True)
        return {order: True for order, reply in outcomes if not isinstance(reply, Exception)}

    async def find(self, names: list[tuple[str, bytes]]) -> dict[tuple[str, bytes], bytes]:
        """Finds orders by (reader, name), and moves each to the front.

        One that is gone is empty.
        """
        calls: list[Call] = [
            ([self._keys.orders(user_id)], (name, self._lifetime_ms)) for user_id, name in names
        ]
        outcomes = zip(names, await self._redis.run_all(_FIND, calls), strict=True)
        return {name: reply if isinstance(reply, bytes) else b"" for name, reply in outcomes}

    async def discard(self, user_ids: list[str]) -> None:
        await self._redis.unlink(list(map(self._keys.orders, user_ids)))
