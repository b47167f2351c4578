"""The newest public posts, as one segment that each process keeps for as long as an outbox.

It is not in Redis, where every post would have to write to its one key. The watermark trails by as
long as a copy is kept, so a refresh misses nothing.
"""

import asyncio
import time
from collections.abc import Sequence

from fanfold_hotpath import need
from fanfold_hotpath.merge import merge
from fanfold_hotpath.segments import Source
from fanfold_server.events.types import PostCreated
from fanfold_server.infra.positions import TOP
from fanfold_server.infra.postgres.concurrency_limit import ConcurrencyLimit
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background
from fanfold_server.timelines import stored_segments
from fanfold_server.timelines.segments import pack_segment


class _Copy:
    """One query's result, with the posts that this process has taken since the query began."""

    def __init__(self, query: asyncio.Task[bytes], kept_until: float) -> None:
        self.query, self.kept_until = query, kept_until
        self.added: set[tuple[int, int, int]] = set()
        self._source: Source | None = None

    def is_usable(self) -> bool:
        has_failed = self.query.done() and (self.query.cancelled() or self.query.exception())
        return not has_failed and time.monotonic() < self.kept_until

    def source(self, cap: int) -> Source:
        """The query must be done."""
        if self._source is None or self.added:
            stored = self._source.segment if self._source else self.query.result()
            added, self.added = pack_segment(sorted(self.added, reverse=True)), set()
            self._source = Source(need.PUBLIC, "", merge([stored, added], TOP, 0, cap))
        return self._source


class PublicPosts:
    def __init__(
        self, query_limit: ConcurrencyLimit, background: Background, settings: Settings
    ) -> None:
        self._query_limit = query_limit
        self._background = background
        self._cap, self._kept_seconds = settings.outbox_cap, settings.outbox_cache_seconds
        self._copy: _Copy | None = None

    async def peek(self, names: list[str]) -> dict[str, Source]:
        copy = self._current()
        return dict.fromkeys(names, copy.source(self._cap)) if copy and copy.query.done() else {}

    async def fill(self, _: str) -> Source:
        """Readers share one query, which no one caller's deadline cancels."""
        if not (copy := self._current()):
            kept_until = time.monotonic() + self._kept_seconds
            copy = self._copy = _Copy(self._background.spawn(self._read()), kept_until)
        await asyncio.shield(copy.query)
        return copy.source(self._cap)

    def add(self, posts: Sequence[PostCreated]) -> None:
        """Reads drop those that are not public."""
        if copy := self._current():
            copy.added.update((post.position, post.author, 0) for post in posts)

    def _current(self) -> _Copy | None:
        return self._copy if self._copy and self._copy.is_usable() else None

    async def _read(self) -> bytes:
        async with self._query_limit.slot() as connection:
            return await stored_segments.public(connection, self._cap)
