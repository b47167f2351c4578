"""Answers who is blocked or muted for a reader with too many to list in the viewer record."""

from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

from fanfold_hotpath.viewer_record import ViewerRecord
from fanfold_server.graph import hidden_lists, hides
from fanfold_server.graph.hidden_lists import NoList
from fanfold_server.graph.model import Hidden
from fanfold_server.infra.postgres.concurrency_limit import ConcurrencyLimit
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values
from fanfold_server.infra.tasks import Background, SingleFlight

# A reader with a long list, and the authors to look for in it.
Search: TypeAlias = tuple[ViewerRecord, tuple[int, ...]]


class HiddenAuthors:
    def __init__(
        self,
        database: Database,
        query_limit: ConcurrencyLimit,
        redis: Redis,
        values: Values,
        keys: Keys,
        background: Background,
    ) -> None:
        self._database = database
        self._query_limit = query_limit
        self._redis = redis
        self._values = values
        self._keys = keys
        self._fills = SingleFlight[str, None](background)

    async def peek(self, searches: list[Search]) -> dict[Search, Hidden]:
        """Searches the cached lists.

        A missing one is filled in the background, and no read waits.
        """
        asked = [(self._keys.hidden(viewer.user_id), authors) for viewer, authors in searches]
        replies, found = await hidden_lists.search(self._redis, asked), {}
        for (viewer, authors), hidden in zip(searches, replies, strict=True):
            if isinstance(hidden, Hidden):
                found[viewer, authors] = hidden
            elif hidden is NoList.MISSING:
                self._fills.start(viewer.user_id, partial(self._fill, viewer))
        return found

    async def stored_among(self, viewer: ViewerRecord, authors: Sequence[int]) -> Hidden:
        async with self._database.connection() as connection:
            return await hides.among(connection, viewer.number, authors)

    async def stored(self, reader: int) -> bytes:
        async with self._query_limit.slot() as connection:
            codes = await hides.packed(connection, reader, hidden_lists.MAX_CODES + 1)
        return hidden_lists.encode(codes)

    async def discard(self, user_ids: Sequence[str]) -> None:
        await self._redis.unlink(list(map(self._keys.hidden, user_ids)))

    async def _fill(self, viewer: ViewerRecord) -> None:
        async def load() -> list[bytes]:
            return [await self.stored(viewer.number)]

        key = self._keys.hidden(viewer.user_id)
        await self._values.fill([key], load, hidden_lists.LIFETIME_SECONDS)
