"""The feed record: what a read must know of a feed to let a reader in.

| kind: 1 | is private: 1 | number: 4 | owner: 4 |
"""

import struct

from fanfold_hotpath.need import FeedRecord
from fanfold_server.events import feeds
from fanfold_server.events.feeds import Kind
from fanfold_server.infra.feed_ids import account_of
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values

_RECORD = struct.Struct(">B?II")
_KINDS = "", *Kind
_LIFETIME_SECONDS = 30 * 24 * 3600


class FeedRecords:
    def __init__(self, database: Database, values: Values, keys: Keys) -> None:
        self._database = database
        self._values = values
        self._keys = keys

    async def peek(self, feed_ids: list[str]) -> dict[str, FeedRecord]:
        return await self._values.peek(feed_ids, list(map(self._keys.feed, feed_ids)), decode)

    async def fill(self, feed_id: str) -> FeedRecord:
        async def load() -> list[bytes]:
            return [await self.stored(feed_id)]

        (value,) = await self._values.fill([self._keys.feed(feed_id)], load, _LIFETIME_SECONDS)
        return decode(feed_id, value)

    async def stored(self, feed_id: str) -> bytes:
        async with self._database.connection() as connection:
            feed = await feeds.get(connection, feed_id)
        if feed is None or feed.kind is None or feed.deleted:
            return bytes(_RECORD.size)
        return _RECORD.pack(_KINDS.index(feed.kind), feed.private, feed.number, feed.owner)

    async def discard(self, feed_ids: list[str]) -> None:
        await self._values.discard(list(map(self._keys.feed, feed_ids)))


def decode(feed_id: str, value: bytes) -> FeedRecord:
    if len(value) != _RECORD.size or value[0] >= len(_KINDS):
        raise ValueError("the value is no feed record")
    kind, is_private, number, owner = _RECORD.unpack(value)
    if is_private and not owner:
        raise ValueError("a private feed has no owner")
    return FeedRecord(_KINDS[kind], number, owner, is_private, account_of(feed_id))
