"""The cached posts: it fills, revises and tombstones them, and copies hot ones to salted keys."""

import random
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product, starmap

from fanfold_hotpath.post_cache import PostCache
from fanfold_hotpath.posts import TOMBSTONE, CachedPost, decode
from fanfold_server.infra.errors import PostUnavailable, Unavailable
from fanfold_server.infra.positions import TOP
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values
from fanfold_server.infra.settings import Settings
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
        settings: Settings,
    ) -> None:
        self._database = database
        self._redis = redis
        self._values = values
        self._keys = keys
        self._salts = settings.hot_post_salts
        self._lru = lru
        self._chunk = settings.fanout_chunk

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
            values = await self._values.fill(self._keys.posts(positions), query, _LIFETIME_SECONDS)
        except Unavailable:
            return {}
        filled = zip(positions, map(decode, positions, values), strict=True)
        return self._lru.put_all(dict(filled), now)

    async def current(self, positions: list[int]) -> dict[int, CachedPost]:
        """From Redis or else Postgres. Unlike the LRU, those have every acknowledged write.

        A later revision that `read_again` has put in the LRU takes the place of Redis's.
        """
        found = await self.peek(positions)
        missing = [position for position in positions if position not in found]
        return found | await self.read_again(missing) if missing else found

    async def read_again(self, positions: list[int]) -> dict[int, CachedPost]:
        """From Postgres, into the LRU alone."""
        asked_at = time.monotonic()
        async with self._database.connection() as connection:
            values = _encode(await posts.at_positions(connection, positions), positions)
        stored = dict(zip(positions, map(decode, positions, values), strict=True))
        self._lru.put_all(stored, asked_at)
        return stored

    async def peek_positions(self, post_ids: list[str]) -> dict[str, int]:
        keys = list(map(self._keys.position, post_ids))
        return await self._values.peek(post_ids, keys, _decode_position)

    async def fill_positions(self, post_ids: list[str]) -> dict[str, int]:
        """0 if there is no such post. A position never changes, so it is stored with no lease."""
        async with self._database.connection() as connection:
            found = await posts.positions_of(connection, post_ids)
        with suppress(Unavailable):
            values = {self._keys.position(post_id): b"%d" % at for post_id, at in found.items()}
            await self._values.overwrite(values, _LIFETIME_SECONDS)
        return dict.fromkeys(post_ids, 0) | found

    async def load(self, positions: list[int]) -> dict[int, Post]:
        """Reads posts for their jobs, and caches them ahead of their readers."""
        keys = self._keys.posts(positions)
        async with self._values.leased(keys) as lease, self._database.connection() as connection:
            stored = await posts.at_positions(connection, positions)
        with suppress(Unavailable):
            await self._values.store(keys, lease, _encode(stored, positions), _LIFETIME_SECONDS)
        return stored

    async def tombstone(self, positions: list[int]) -> None:
        now = time.monotonic()
        for position in positions:
            self._lru.put(position, TOMBSTONE, now)
        # In this order: a salted key that is leased after its removal then copies the tombstone.
        try:
            await self._values.overwrite(
                dict.fromkeys(self._keys.posts(positions), b""), _LIFETIME_SECONDS
            )
        except Unavailable:
            # A Redis that is full still deletes.
            await self.evict(positions)
        await self._discard_salts(positions)

    async def forget(self, positions: list[int]) -> None:
        """Drops every copy. Unlike a tombstone, this is safe for a post that may come back."""
        await self.evict(positions)
        await self._discard_salts(positions)
        for position in positions:
            self._lru.drop(position)

    async def forget_by_id(self, post_ids: list[str]) -> None:
        async with self._database.connection() as connection:
            positions = await posts.positions_of(connection, post_ids)
        await self.forget(list(positions.values()))

    async def forget_threads(self, positions: list[int]) -> None:
        async with self._database.connection() as connection:
            below = await posts.with_posts_below(connection, positions)
        await self.forget(below)

    async def show_edits(self, positions: list[int]) -> None:
        await self._revise(positions)
        await self._discard_salts(positions)

    async def recount(self, positions: list[int]) -> None:
        """Salted keys are left to expire, or they would not help a post that is going viral."""
        await self._compact(positions)
        await self._revise(positions)

    async def recount_in_bulk(self, positions: list[int]) -> None:
        """For posts that are mostly not cached."""
        for start in range(0, len(positions), self._chunk):
            await self._compact(some := positions[start : start + self._chunk])
            await self.evict(some)

    async def evict(self, positions: Sequence[int]) -> None:
        """Salted keys and LRUs are left to expire."""
        await self._values.discard(self._keys.posts(positions))

    async def _discard_salts(self, positions: list[int]) -> None:
        for start in range(0, len(positions), self._chunk):
            copies = product(positions[start : start + self._chunk], range(self._salts))
            await self._values.discard(list(starmap(self._keys.salted_post, copies)))

    async def _compact(self, positions: list[int]) -> None:
        async with self._database.transaction() as connection:
            await posts.compact_counts(connection, positions)

    async def _revise(self, positions: list[int]) -> None:
        stored = await self.read_again(positions)
        values = [stored[position].value for position in positions]
        try:
            await cached_posts.revise(self._redis, self._keys.posts(positions), values)
        except Unavailable:
            await self.evict(positions)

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
            await self._values.fill(list(salts.values()), read_originals, SALT_LIFETIME_SECONDS)
        return found


def _decode_position(_: str, value: bytes) -> int:
    if not _LEAST_CACHED_POSITION <= (position := int(value)) < TOP:
        raise ValueError("the value is no position")
    return position


def _encode(stored: Mapping[int, Post], positions: list[int]) -> list[bytes]:
    return [cached_posts.encode(stored.get(position)) for position in positions]
