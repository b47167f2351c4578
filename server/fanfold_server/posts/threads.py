"""Walks threads in Postgres, and caches the head of each one's walk under its first post.

The page builder's walks.pyx describes a walk. A new reply can land anywhere in it, so each discards
the head.
"""

import asyncio
from collections.abc import Sequence
from functools import partial

from fanfold_hotpath.walks import Walk
from fanfold_server.infra.postgres.concurrency_limit import ConcurrencyLimit
from fanfold_server.infra.postgres.database import Database, queries
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background, SingleFlight

_SQL = queries(__file__)
_LIFETIME_SECONDS = 2 * 24 * 3600


class Threads:
    def __init__(
        self,
        database: Database,
        query_limit: ConcurrencyLimit,
        values: Values,
        keys: Keys,
        background: Background,
        settings: Settings,
    ) -> None:
        self._database = database
        self._query_limit = query_limit
        self._values = values
        self._keys = keys
        self._cap = settings.outbox_cap
        self._fills = SingleFlight[int, Walk](background)

    async def peek(self, roots: list[int]) -> dict[int, Walk]:
        keys = list(map(self._keys.thread, roots))
        return await self._values.peek(roots, keys, lambda _, value: Walk(value).as_head())

    async def fill(self, root: int) -> Walk:
        """The readers of a busy thread share a query.

        One that is under way may have missed a reader's own reply, so they share the next.
        """
        if earlier := self._fills.running.get(root):
            await asyncio.wait([earlier])
        return await asyncio.shield(self._fills.start(root, partial(self._fill, root)))

    async def walk(
        self,
        below: int,
        depth: int,
        forks: Sequence[int],
        depths: Sequence[int],
        climbs: bool,
        steps: int,
    ) -> Walk:
        async with self._query_limit.slot() as connection:
            arguments = below, depth, forks, depths, climbs, steps
            return Walk(await connection.fetchval(_SQL["walk"], *arguments))

    async def ancestors(self, reply: int, limit: int) -> list[int]:
        async with self._query_limit.slot() as connection:
            return list(await connection.fetchval(_SQL["ancestors"], reply, limit))

    async def discard(self, roots: Sequence[int]) -> None:
        await self._values.discard(list(map(self._keys.thread, roots)))

    async def discard_above(self, positions: Sequence[int]) -> None:
        async with self._database.connection() as connection:
            roots = await connection.fetchval(_SQL["roots"], positions)
        await self.discard(roots)

    async def _fill(self, root: int) -> Walk:
        async def query() -> list[bytes]:
            async with self._database.connection() as connection:
                return [await connection.fetchval(_SQL["walk"], root, 0, (), (), False, self._cap)]

        (value,) = await self._values.fill([self._keys.thread(root)], query, _LIFETIME_SECONDS)
        return Walk(value)
