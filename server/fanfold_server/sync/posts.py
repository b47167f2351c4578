"""Keeps cached posts true: fills, revises and buries them, and copies the hot ones to salts."""

import asyncio
import random
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from fanfold_server import metrics
from fanfold_server.batcher import Batcher
from fanfold_server.cache import cards
from fanfold_server.cache.cards import TOMBSTONE, Card
from fanfold_server.cache.commands import Redis
from fanfold_server.cache.keys import Keys
from fanfold_server.cache.post_lru import PostLru
from fanfold_server.cache.values import Values
from fanfold_server.config import Settings
from fanfold_server.errors import PostUnavailable, Unavailable
from fanfold_server.model import Post
from fanfold_server.store import posts
from fanfold_server.store.database import Database
from fanfold_server.sync.fill import Filler
from fanfold_server.tasks import Background

_LIFETIME_SECONDS = 2 * 24 * 3600
SALT_LIFETIME_SECONDS = 15


class Posts:
    def __init__(
        self,
        database: Database,
        redis: Redis,
        values: Values,
        keys: Keys,
        lru: PostLru,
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
        self._peeks = Batcher(partial(self._filler.peek_by, keys.post), background)
        self._loads = Batcher(self._load, background)
        self._recounts = Batcher(self._recount, background)
        self.lru_hits = self.lru_misses = 0

    async def hydrate(self, positions: Sequence[int]) -> list[Card | None]:
        """Each post's card or tombstone, from the LRU, Redis or Postgres. None if unreadable."""
        now = time.monotonic()
        found = self._lru.get(positions, now)
        missing = [at for at, card in enumerate(found) if card is None] if None in found else []
        self.lru_hits += len(found) - len(missing)
        self.lru_misses += len(missing)
        metrics.count_lookups("post_lru", len(found) - len(missing), len(found))
        if missing:
            fetched = await self._fetch([positions[at] for at in missing], now)
            for at in missing:
                if (value := fetched.get(position := positions[at])) is not None:
                    found[at] = self._lru.put(position, cards.decode(position, value), now)
        return found

    async def position_of(self, post_id: str) -> int | None:
        """A post's position never changes, so it is stored with no lease."""
        key = self._keys.position(post_id)
        if (cached := (await self._filler.peek([key]))[0]) is not None:
            return int(cached)
        async with self._database.connection() as connection:
            position = await posts.position_of(connection, post_id)
        if position:
            with suppress(Unavailable):
                await self._values.overwrite(key, b"%d" % position, _LIFETIME_SECONDS)
        return position

    async def load(self, position: int) -> Post | None:
        """Reads a post for its job, and caches it ahead of its readers, or else buries it."""
        post = (await self._loads.get([position])).get(position)
        if post and post.is_restorable:
            await self.forget(position)
        elif post is None or post.deleted:
            await self.bury(position)
        return post

    async def bury(self, position: int) -> None:
        self._lru.put(position, TOMBSTONE, time.monotonic())
        # In this order: a salt that is leased after its removal then copies the tombstone.
        await self._values.overwrite(self._keys.post(position), b"", _LIFETIME_SECONDS)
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
        await self._values.discard(list(map(self._keys.post, positions)))

    async def _discard_salts(self, position: int) -> None:
        salts = [self._keys.salted_post(position, salt) for salt in range(self._salts)]
        await self._values.discard(salts)

    async def _recount(self, positions: list[int]) -> dict[int, None]:
        async with self._database.transaction() as connection:
            await posts.fold_counts(connection, positions)
        await self._revise(positions)
        return {}

    async def _revise(self, positions: list[int]) -> None:
        asked_at = time.monotonic()
        async with self._database.connection() as connection:
            values = _encode(await posts.at_positions(connection, positions), positions)
        for position, value in zip(positions, values, strict=True):
            self._lru.put(position, cards.decode(position, value), asked_at)
        await cards.revise(self._redis, list(map(self._keys.post, positions)), values)

    async def _load(self, positions: list[int]) -> dict[int, Post]:
        keys = list(map(self._keys.post, positions))
        async with self._filler.leased(keys) as lease, self._database.connection() as connection:
            stored = await posts.at_positions(connection, positions)
        await self._values.store(keys, lease, _encode(stored, positions), _LIFETIME_SECONDS)
        return {post.position: post for post in stored}

    async def _fetch(self, positions: list[int], now: float) -> Mapping[int, bytes]:
        hot = [position for position in positions if self._lru.is_hot(position, now)]
        if not hot:
            return await self._read(positions)
        plain = [position for position in positions if position not in hot]
        salted, rest = await asyncio.gather(self._read_salts(hot), self._read(plain))
        return {**rest, **salted}

    async def _read(self, positions: list[int]) -> Mapping[int, bytes]:
        """Readers share the MGET but not the query, so that none waits for another's Postgres."""
        found = await self._peeks.get(positions) if positions else {}
        missing = [position for position in positions if position not in found]
        metrics.count_lookups("post", len(positions) - len(missing), len(positions))
        if missing:
            with suppress(Unavailable):
                return {**found, **await self._fill(missing)}
        return found

    async def _read_salts(self, positions: list[int]) -> dict[int, bytes]:
        salts = {at: self._keys.salted_post(at, random.randrange(self._salts)) for at in positions}
        found = await self._filler.peek_by(salts.__getitem__, positions)
        missing = [position for position in positions if position not in found]

        async def copy() -> list[bytes]:
            originals = await self._read(missing)
            if not originals.keys() >= set(missing):
                raise PostUnavailable()
            return [originals[position] for position in missing]

        if missing:
            with suppress(Unavailable):
                keys = [salts[position] for position in missing]
                copies = await self._filler.fill(keys, copy, SALT_LIFETIME_SECONDS)
                found.update(zip(missing, copies, strict=True))
        return found

    async def _fill(self, positions: list[int]) -> dict[int, bytes]:
        async def query() -> list[bytes]:
            async with self._database.connection() as connection:
                return _encode(await posts.at_positions(connection, positions), positions)

        filled = await self._filler.fill(
            list(map(self._keys.post, positions)), query, _LIFETIME_SECONDS
        )
        return dict(zip(positions, filled, strict=True))


def _encode(stored: list[Post], positions: list[int]) -> list[bytes]:
    by_position = {post.position: post for post in stored}
    return [cards.encode(by_position.get(position)) for position in positions]
