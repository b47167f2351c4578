"""The newest public posts, as one segment that each process keeps for as long as an outbox.

It is not in Redis, where every post would have to write to its one key. The watermark trails by as
long as a copy is kept, so a refresh misses nothing.
"""

import asyncio
import time

from fanfold_hotpath import need
from fanfold_hotpath.segments import Source
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background
from fanfold_server.timelines import stored_segments


class PublicPosts:
    def __init__(self, database: Database, background: Background, settings: Settings) -> None:
        self._database = database
        self._background = background
        self._cap, self._kept_seconds = settings.outbox_cap, settings.outbox_cache_seconds
        self._query: asyncio.Task[Source] | None = None
        self._kept_until = 0.0

    async def peek(self, names: list[str]) -> dict[str, Source]:
        query = self._current()
        return dict.fromkeys(names, query.result()) if query and query.done() else {}

    async def fill(self, _: str) -> Source:
        """Readers share one query, which no one caller's deadline cancels."""
        if not (query := self._current()):
            query = self._query = self._background.spawn(self._read())
            self._kept_until = time.monotonic() + self._kept_seconds
        return await asyncio.shield(query)

    def discard(self) -> None:
        self._query = None

    def _current(self) -> asyncio.Task[Source] | None:
        query = self._query
        has_failed = query and query.done() and (query.cancelled() or query.exception())
        return None if has_failed or time.monotonic() >= self._kept_until else query

    async def _read(self) -> Source:
        async with self._database.connection() as connection:
            return Source(need.PUBLIC, "", await stored_segments.public(connection, self._cap))
