"""Keeps cached posts true: fills, revises and buries them, and copies the hot ones to salts."""

import random
import time
from collections.abc import Sequence
from contextlib import suppress

from fanfold_hotpath.post_cache import PostCache
from fanfold_hotpath.posts import TOMBSTONE, CachedPost, decode
from fanfold_server.infra.batcher import Batcher
from fanfold_server.infra.errors import PostUnavailable, Unavailable
from fanfold_server.infra.positions import TOP
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.fill import Filler
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background
from fanfold_server.infra.telemetry import metrics
from fanfold_server.posts import encoding as cached_posts
from fanfold_server.posts import store as posts
from fanfold_server.posts.model import Post

_LIFETIME_SECONDS = 2 * 24 * 3600
SALT_LIFETIME_SECONDS = 15
# Every position since March 2000 has 19 digits, so one with fewer is taken to be truncated.
_LEAST_CACHED_POSITION = 10**18


class Posts:
    def __init__(
        self,
        database: Database,
        redis: Redis,
        values: Values,
        keys: Keys,
        lru: PostCache,
        background: Background,
        settings: Settings,
    ) -> None:
        self._database = database
        self._redis = redis
        self._values = values
        self._filler = Filler(values, background)
        self._keys = keys
        self._salts = settings.hot_post_salts
        self._lru = lru
        self._loads = Batcher(self._load, background)
        self._recounts = Batcher(self._recount, background)

    def now(self) -> float:
        """The clock by which the LRU's posts expire."""
        return time.monotonic()

    async def hydrate(self, positions: Sequence[int]) -> list[CachedPost | None]:
        """Each post or its tombstone, from the LRU, Redis or Postgres. None if unreadable."""
        now = time.monotonic()
        found = {at: post for at in positions if (post := self._lru.get(at, now))}
        for find in (self.peek, self.fill):
            if missing := list(set(positions).difference(found)):
                found |= await find(missing)
        return list(map(found.get, positions))

    async def peek(self, positions: list[int]) -> dict[int, CachedPost]:
        """Those that Redis has. They go into the LRU."""
        now, keys = time.monotonic(), self._keys.posts(positions)
        salts = {
            at: self._keys.salted_post(at, random.randrange(self._salts))
            for at in self._lru.hot_among(positions, now)
        }
        if salts:
            keys = [salts.get(at, key) for at, key in zip(positions, keys, strict=True)]
        found = await self._decoded(positions, keys)
        if missing_salts := {at: key for at, key in salts.items() if at not in found}:
            found |= await self._copy_to(missing_salts)
        metrics.count_lookups("post", len(found), len(positions))
        return self._lru.put_all(found, now)

    async def fill(self, positions: list[int]) -> dict[int, CachedPost]:
        """From Postgres, into Redis and the LRU. None of them if Postgres cannot be read."""

        async def query() -> list[bytes]:
            async with self._database.connection() as connection:
                return _encode(await posts.at_positions(connection, positions), positions)

        now = time.monotonic()
        try:
            values = await self._filler.fill(self._keys.posts(positions), query, _LIFETIME_SECONDS)
        except Unavailable:
            return {}
        filled = zip(positions, map(decode, positions, values), strict=True)
        return self._lru.put_all(dict(filled), now)

    async def peek_positions(self, post_ids: list[str]) -> dict[str, int]:
        keys = list(map(self._keys.position, post_ids))
        return await self._values.peek(post_ids, keys, _decode_position)

    async def fill_position(self, post_id: str) -> int:
        """0 if there is no such post. A position never changes, so it is stored with no lease."""
        async with self._database.connection() as connection:
            position = await posts.position_of(connection, post_id)
        if position:
            with suppress(Unavailable):
                key = self._keys.position(post_id)
                await self._values.overwrite(key, b"%d" % position, _LIFETIME_SECONDS)
        return position or 0

    async def load(self, position: int) -> Post | None:
        """Reads a post for its job, and caches it ahead of its readers, or else buries it."""
        post = (await self._loads.get([position])).get(position)
        if post and post.is_restorable:
            await self.forget(position)
        elif post is None or post.deleted:
            await self.tombstone(position)
        return post

    async def tombstone(self, position: int) -> None:
        self._lru.put(position, TOMBSTONE, time.monotonic())
        # In this order: a salt that is leased after its removal then copies the tombstone.
        try:
            await self._values.overwrite(self._keys.post(position), b"", _LIFETIME_SECONDS)
        except Unavailable:
            # A Redis that is full still deletes.
            await self.evict([position])
        await self._discard_salts(position)

    async def forget(self, position: int) -> None:
        """For a post that may come back, or has. Unlike a tombstone, this is safe at any time."""
        await self.evict([position])
        await self._discard_salts(position)
        self._lru.drop(position)

    async def show_edit(self, position: int) -> None:
        await self._revise([position])
        await self._discard_salts(position)

    async def recount(self, positions: Sequence[int]) -> None:
        """The jobs of one claim share a fold. Salts are left to expire, or they would not help."""
        await self._recounts.get(positions)

    async def evict(self, positions: Sequence[int]) -> None:
        """Salts and LRUs are left to expire."""
        await self._values.discard(self._keys.posts(positions))

    async def _discard_salts(self, position: int) -> None:
        salts = [self._keys.salted_post(position, salt) for salt in range(self._salts)]
        await self._values.discard(salts)

    async def _recount(self, positions: list[int]) -> dict[int, None]:
        async with self._database.transaction() as connection:
            await posts.compact_counts(connection, positions)
        await self._revise(positions)
        return {}

    async def _revise(self, positions: list[int]) -> None:
        asked_at = time.monotonic()
        async with self._database.connection() as connection:
            values = _encode(await posts.at_positions(connection, positions), positions)
        for position, value in zip(positions, values, strict=True):
            self._lru.put(position, decode(position, value), asked_at)
        try:
            await cached_posts.revise(self._redis, self._keys.posts(positions), values)
        except Unavailable:
            await self.evict(positions)

    async def _load(self, positions: list[int]) -> dict[int, Post]:
        keys = self._keys.posts(positions)
        async with self._filler.leased(keys) as lease, self._database.connection() as connection:
            stored = await posts.at_positions(connection, positions)
        with suppress(Unavailable):
            await self._values.store(keys, lease, _encode(stored, positions), _LIFETIME_SECONDS)
        return {post.position: post for post in stored}

    async def _decoded(self, positions: list[int], keys: list[bytes]) -> dict[int, CachedPost]:
        found = await self._values.peek(positions, keys, decode)
        if not cached_posts.all_parse(list(found.values())):
            corrupt = [at for at, post in found.items() if not cached_posts.all_parse([post])]
            with suppress(Unavailable):
                await self._values.discard([keys[positions.index(at)] for at in corrupt])
            for position in corrupt:
                del found[position]
        return found

    async def _copy_to(self, salts: dict[int, bytes]) -> dict[int, CachedPost]:
        """Takes each post's salted key, and returns the posts that were there to copy."""
        positions, found = list(salts), dict[int, CachedPost]()

        async def read_originals() -> list[bytes]:
            found.update(await self._decoded(positions, self._keys.posts(positions)))
            if len(found) < len(positions):
                raise PostUnavailable()
            return [found[position].value for position in positions]

        with suppress(Unavailable):
            await self._filler.fill(list(salts.values()), read_originals, SALT_LIFETIME_SECONDS)
        return found


def _decode_position(_: str, value: bytes) -> int:
    if not _LEAST_CACHED_POSITION <= (position := int(value)) < TOP:
        raise ValueError("the value is no position")
    return position


def _encode(stored: list[Post], positions: list[int]) -> list[bytes]:
    by_position = {post.position: post for post in stored}
    return [cached_posts.encode(by_position.get(position)) for position in positions]
