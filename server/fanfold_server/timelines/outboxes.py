"""Keeps the packed runs true: an author's outbox and profile, and a post's replies."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

from fanfold_hotpath import need
from fanfold_hotpath.segments import Source
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.postgres.database import Connection, Database
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.fill import Filler
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.telemetry import metrics
from fanfold_server.posts.model import Post
from fanfold_server.timelines import packed_segments, stored_segments
from fanfold_server.timelines.segments import ENTRY

_HELD_BYTES = 32 << 20
_OVERHEAD_BYTES = 250
_OUTBOX, _PROFILE, _REPLIES = (
    partial(Source, it) for it in (need.OUTBOX, need.PROFILE, need.REPLIES)
)


class Outboxes:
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
        self._cap = settings.outbox_cap
        # Outboxes are the hottest keys there are. They expire together, so that a few reads fetch
        # them all again, and the rest check no expiry.
        self._held: dict[int, Source] = {}
        self._held_until = 0.0
        self._held_seconds = settings.outbox_cache_seconds
        self._most_held = _HELD_BYTES // (ENTRY.size * self._cap + _OVERHEAD_BYTES)

    async def read(self, authors: list[int]) -> dict[int, Source]:
        """An outbox that cannot be read is left out: it is unknown, not empty."""
        found = await self.peek(authors)
        return found | await self.fill([author for author in authors if author not in found])

    async def peek(self, authors: list[int]) -> dict[int, Source]:
        """Those that this process or Redis has."""
        held = self._held_now()
        found = {author: held[author] for author in authors if author in held}
        metrics.count_lookups("outbox_in_process", len(found), len(authors))
        if len(found) < len(authors):
            missing = [author for author in authors if author not in found]
            cached = await self._values.peek(
                missing, list(map(self._keys.outbox, missing)), _OUTBOX
            )
            metrics.count_lookups("outbox", len(cached), len(missing))
            held |= cached
            found |= cached
        return found

    async def fill(self, authors: list[int]) -> dict[int, Source]:
        async def query() -> list[bytes]:
            async with self._database.connection() as connection:
                stored = await stored_segments.outboxes(connection, authors, self._cap)
            return [stored[author] for author in authors]

        held, filled = self._held_now(), {}
        if authors:
            with suppress(Unavailable):
                keys = list(map(self._keys.outbox, authors))
                segments = await self._filler.fill(keys, query, packed_segments.LIFETIME_SECONDS)
                filled = {it.name: it for it in map(_OUTBOX, authors, segments)}
        held |= filled
        return filled

    async def peek_profiles(self, author_ids: list[str]) -> dict[str, Source]:
        """Never held in process, so that authors see their own posts at once on every server."""
        keys = list(map(self._keys.profile, author_ids))
        return await self._values.peek(author_ids, keys, _PROFILE)

    async def fill_profile(self, author_id: str) -> Source:
        selection = stored_segments.Selection(written_by=author_id)
        query = partial(stored_segments.newest, selection=selection, limit=self._cap)
        return _PROFILE(author_id, await self._fill_one(self._keys.profile(author_id), query))

    async def peek_replies(self, parents: list[int]) -> dict[int, Source]:
        return await self._values.peek(parents, list(map(self._keys.replies, parents)), _REPLIES)

    async def fill_replies(self, parent: int) -> Source:
        query = partial(stored_segments.replies, parent=parent, limit=self._cap)
        return _REPLIES(parent, await self._fill_one(self._keys.replies(parent), query))

    async def add(self, post: Post) -> None:
        profile = self._keys.profile(post.author_id)
        await packed_segments.insert(self._redis, profile, post.entry(own=True), self._cap)
        if post.reply_to:
            replies = self._keys.replies(post.reply_to.position)
            entry = ENTRY.pack(post.position, post.author, 0)
            await packed_segments.insert(self._redis, replies, entry, self._cap)
        if post.pulled:
            outbox = self._keys.outbox(post.author)
            await packed_segments.insert(self._redis, outbox, post.entry(), self._cap)
            self._held.pop(post.author, None)

    async def discard(self, authors: Sequence[int]) -> None:
        await self._redis.unlink(list(map(self._keys.outbox, authors)))
        for author in authors:
            self._held.pop(author, None)

    async def discard_profiles(self, author_ids: Sequence[str]) -> None:
        await self._redis.unlink(list(map(self._keys.profile, author_ids)))

    async def discard_replies(self, parents: Sequence[int]) -> None:
        await self._redis.unlink(list(map(self._keys.replies, parents)))

    def _held_now(self) -> dict[int, Source]:
        """A slow fetch adds to the dict that it began with, which by then may be out of use."""
        if (now := time.monotonic()) >= self._held_until or len(self._held) > self._most_held:
            self._held, self._held_until = {}, now + self._held_seconds
        return self._held

    async def _fill_one(self, key: bytes, query: Callable[[Connection], Awaitable[bytes]]) -> bytes:
        async def load() -> list[bytes]:
            async with self._database.connection() as connection:
                return [await query(connection)]

        return (await self._filler.fill([key], load, packed_segments.LIFETIME_SECONDS))[0]
