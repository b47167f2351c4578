"""Makes and keeps the popular ranking of each feed that is read in that order.

    | when it was made, in Unix ms: 8 | entries, best first |

A read that finds its feed's latest ranking old still uses it, and has the next one made in the
background. Each ranking is also kept under a name of its own, for the scrolls that began with it.
"""

import asyncio
import hashlib
import time
from functools import partial
from typing import TypeAlias

from fanfold_hotpath import need
from fanfold_hotpath.popular import checked_ranking
from fanfold_server.events import feeds
from fanfold_server.events.feeds import Kind
from fanfold_server.feeds.sources import stored_entries
from fanfold_server.infra.postgres.concurrency_limit import ConcurrencyLimit
from fanfold_server.infra.postgres.database import Connection, queries, row_count
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.transport import Command
from fanfold_server.infra.redis.values import Values
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background, SingleFlight
from fanfold_server.timelines.segments import ENTRY, FLOOR, collected_post

_SQL = queries(__file__)
_RANKED = 500
# A ranking is chosen from this many of the feed's newest posts, and as many of the hottest of all.
_CANDIDATES = 5_000
# A ranking that nobody reads is not made again, so it is dropped before it is far out of date.
_PERIODS_KEPT = 3
_TIME_BYTES = 8

# A source's kind and name, and the outboxes that are read with it.
Feed: TypeAlias = tuple[str, str, tuple[int, ...]]
# A ranking's name, and its entries.
Ranking: TypeAlias = tuple[bytes, bytes]


class Rankings:
    def __init__(
        self,
        query_limit: ConcurrencyLimit,
        redis: Redis,
        values: Values,
        keys: Keys,
        background: Background,
        settings: Settings,
    ) -> None:
        self._query_limit = query_limit
        self._redis = redis
        self._values = values
        self._keys = keys
        self._period_ms = settings.popular_seconds * 1000
        self._latest_ms = max(1, int(_PERIODS_KEPT * self._period_ms))
        self._kept_ms = self._latest_ms + int(settings.ranked_scroll_seconds * 1000)
        self._flights = SingleFlight[Feed, Ranking](background)

    async def peek(self, asked: list[Feed]) -> dict[Feed, Ranking]:
        keys = [self._keys.popular(kind, name) for kind, name, _ in asked]
        return await self._values.peek(asked, keys, self._decode_latest)

    async def fill(self, feed: Feed) -> Ranking:
        return await asyncio.shield(self._flights.start(feed, partial(self._make, feed)))

    async def find(self, names: list[bytes]) -> dict[bytes, bytes]:
        """Renews each one. One that is gone is empty."""
        keys = list(map(self._keys.ranking, names))
        commands: list[Command] = [("GETEX", key, "PX", self._kept_ms) for key in keys]
        replies = zip(names, await self._redis.send_all(keys, commands), strict=True)
        return {
            name: entries if isinstance(entries, bytes) and _name_of(entries) == name else b""
            for name, entries in replies
        }

    async def discard(self, feed_ids: list[str]) -> None:
        await self._values.discard([self._keys.popular(need.ENTRIES, it) for it in feed_ids])

    def _decode_latest(self, feed: Feed, value: bytes) -> Ranking:
        if len(value) < _TIME_BYTES:
            raise ValueError("the ranking has no time")
        entries = checked_ranking(value[_TIME_BYTES:])
        if abs(time.time() * 1000 - int.from_bytes(value[:_TIME_BYTES])) >= self._period_ms:
            self._flights.start(feed, partial(self._make, feed))
        return _name_of(entries), entries

    async def _make(self, feed: Feed) -> Ranking:
        made_ms = int(time.time() * 1000)
        async with self._query_limit.slot() as connection:
            entries = await _ranked(connection, *feed)
        keys = [self._keys.ranking(name := _name_of(entries)), self._keys.popular(*feed[:2])]
        commands: list[Command] = [
            ("SET", keys[0], entries, "PX", self._kept_ms),
            ("SET", keys[1], made_ms.to_bytes(_TIME_BYTES) + entries, "PX", self._latest_ms),
        ]
        await self._redis.send_all(keys, commands)
        return name, entries


async def purge(connection: Connection, limit: int) -> int:
    """Forgets the popularity of the posts that have gone cold."""
    return row_count(await connection.execute(_SQL["purge"], limit))


async def _ranked(connection: Connection, kind: str, name: str, outboxes: tuple[int, ...]) -> bytes:
    segment = await stored_entries(connection, {kind: name}, outboxes, _CANDIDATES)
    feed = await feeds.get(connection, name) if kind == need.ENTRIES else None
    is_collection = feed is not None and feed.kind == Kind.COLLECTION
    entries = {
        collected_post(*entry) if is_collection else entry[0]: ENTRY.pack(*entry)
        for entry in ENTRY.iter_unpack(segment[FLOOR.size :])
    }
    group = None if is_collection or kind == need.TIMELINE else name
    rows = await connection.fetch(_SQL["ranked"], list(entries), group, _CANDIDATES, _RANKED)
    return b"".join([entries.get(post, entry) for post, entry in rows])


def _name_of(entries: bytes) -> bytes:
    return hashlib.blake2b(entries, digest_size=8).digest()
