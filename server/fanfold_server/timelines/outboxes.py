"""The segments that are one string each: an outbox, a profile, a post's replies, and the entries of
a group or a collection.
"""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

from fanfold_hotpath import need
from fanfold_hotpath.segments import Source
from fanfold_server.events.types import PostCreated
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.postgres.database import Connection, Database
from fanfold_server.infra.redis.client import Redis, Script
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.telemetry import metrics
from fanfold_server.timelines import stored_segments
from fanfold_server.timelines.segments import ENTRY, entry_of

_INSERT = Script(__file__, "segment_insert")
# Redis serves nobody else during a script, so each is kept to about a millisecond.
_KEYS_PER_SCRIPT = 100
_LIFETIME_SECONDS = 30 * 24 * 3600
_IN_PROCESS_BYTES = 32 << 20
_OVERHEAD_BYTES = 250
_OUTBOX, _PROFILE, _REPLIES, _ENTRIES = (
    partial(Source, it) for it in (need.OUTBOX, need.PROFILE, need.REPLIES, need.ENTRIES)
)


class Outboxes:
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
        self._cap = settings.outbox_cap
        # Outboxes are the hottest keys, so the process keeps copies. They all expire together, so
        # that a few reads fetch them all again, and the other reads need check no expiry.
        self._kept: dict[int, Source] = {}
        self._kept_until = 0.0
        self._kept_seconds = settings.outbox_cache_seconds
        self._most_kept = _IN_PROCESS_BYTES // (ENTRY.size * self._cap + _OVERHEAD_BYTES)

    async def read(self, authors: list[int]) -> dict[int, Source]:
        """An outbox that cannot be read is left out: it is unknown, not empty."""
        found = await self.peek(authors)
        return found | await self.fill([author for author in authors if author not in found])

    async def peek(self, authors: list[int]) -> dict[int, Source]:
        """The outboxes that are cached in this process or in Redis."""
        kept = self._kept_now()
        found = {author: kept[author] for author in authors if author in kept}
        metrics.count_lookups("outbox_in_process", len(found), len(authors))
        if len(found) < len(authors):
            missing = [author for author in authors if author not in found]
            cached = await self._values.peek(
                missing, list(map(self._keys.outbox, missing)), _OUTBOX
            )
            metrics.count_lookups("outbox", len(cached), len(missing))
            kept |= cached
            found |= cached
        return found

    async def fill(self, authors: list[int]) -> dict[int, Source]:
        async def query() -> list[bytes]:
            async with self._database.connection() as connection:
                stored = await stored_segments.outboxes(connection, authors, self._cap)
            return [stored[author] for author in authors]

        kept, filled = self._kept_now(), {}
        if authors:
            with suppress(Unavailable):
                keys = list(map(self._keys.outbox, authors))
                segments = await self._values.fill(keys, query, _LIFETIME_SECONDS)
                filled = {it.name: it for it in map(_OUTBOX, authors, segments)}
        kept |= filled
        return filled

    async def peek_profiles(self, author_ids: list[str]) -> dict[str, Source]:
        """Never kept in process, so that authors see their own posts at once on every server."""
        keys = self._keys.profiles(author_ids)
        return await self._values.peek(author_ids, keys, _PROFILE)

    async def fill_profile(self, author_id: str) -> Source:
        selection = stored_segments.Selection(written_by=author_id)
        query = partial(stored_segments.newest, selection=selection, limit=self._cap)
        return _PROFILE(author_id, await self._fill_one(self._keys.profile(author_id), query))

    async def peek_replies(self, parents: list[int]) -> dict[int, Source]:
        return await self._values.peek(parents, list(map(self._keys.replies, parents)), _REPLIES)

    async def fill_replies(self, parents: list[int]) -> dict[int, Source]:
        async def query() -> list[bytes]:
            async with self._database.connection() as connection:
                return await stored_segments.replies(connection, parents, self._cap)

        keys = list(map(self._keys.replies, parents))
        segments = await self._values.fill(keys, query, _LIFETIME_SECONDS)
        return {it.name: it for it in map(_REPLIES, parents, segments)}

    async def peek_entries(self, feed_ids: list[str]) -> dict[str, Source]:
        return await self._values.peek(feed_ids, list(map(self._keys.entries, feed_ids)), _ENTRIES)

    async def fill_entries(self, feed_id: str) -> Source:
        query = partial(stored_segments.of_feed, feed_id=feed_id, limit=self._cap)
        return _ENTRIES(feed_id, await self._fill_one(self._keys.entries(feed_id), query))

    async def add(self, posts: Sequence[PostCreated]) -> None:
        """Adds posts to their cached segments.

        It never creates one, which would then look complete.
        """
        entries, pulled_from = [], []
        for post in posts:
            entries.append((self._keys.profile(post.author_id), entry_of(post, is_own=True)))
            if post.parent:
                reply = ENTRY.pack(post.position, post.author, 0)
                entries.append((self._keys.replies(post.parent), reply))
            for group in post.groups:
                entries.append((self._keys.entries(group.feed_id), entry_of(post)))
            for source in post.sources(is_pulled=True):
                entries.append((self._keys.outbox(source), entry_of(post)))
                pulled_from.append(source)
        for start in range(0, len(entries), _KEYS_PER_SCRIPT):
            keys, values = zip(*entries[start : start + _KEYS_PER_SCRIPT], strict=True)
            await self._redis.run_on_each(_INSERT, keys, self._cap, values=values)
        for source in pulled_from:
            self._kept.pop(source, None)

    async def discard(self, authors: Sequence[int]) -> None:
        await self._redis.unlink(list(map(self._keys.outbox, authors)))
        for author in authors:
            self._kept.pop(author, None)

    async def discard_profiles(self, author_ids: Sequence[str]) -> None:
        await self._redis.unlink(self._keys.profiles(author_ids))

    async def discard_replies(self, parents: Sequence[int]) -> None:
        await self._redis.unlink(list(map(self._keys.replies, parents)))

    async def discard_entries(self, feed_ids: Sequence[str]) -> None:
        await self._redis.unlink(list(map(self._keys.entries, feed_ids)))

    def _kept_now(self) -> dict[int, Source]:
        """The current copies.

        A slow fetch adds to the dict that it began with, so it expires too.
        """
        if (now := time.monotonic()) >= self._kept_until or len(self._kept) > self._most_kept:
            self._kept, self._kept_until = {}, now + self._kept_seconds
        return self._kept

    async def _fill_one(self, key: bytes, query: Callable[[Connection], Awaitable[bytes]]) -> bytes:
        async def load() -> list[bytes]:
            async with self._database.connection() as connection:
                return [await query(connection)]

        return (await self._values.fill([key], load, _LIFETIME_SECONDS))[0]
