"""The posts of the collections that one transaction changes, loaded and stored at once."""

import hashlib
from collections.abc import Collection, Iterable

from fanfold_server.events.feeds import Feed
from fanfold_server.infra.positions import SEQUENCE_BITS
from fanfold_server.infra.postgres.database import Connection, columns, queries

_SQL = queries(__file__)
_HASH_BITS = 10

# A collection's number, and a post's position.
ItemKey = tuple[int, int]


def position_at(post_id: str, microseconds: int) -> int:
    """For a post that was added at an earlier time. Ties fall the same way on every server."""
    milliseconds, microsecond = divmod(microseconds, 1000)
    noise = int.from_bytes(hashlib.blake2b(post_id.encode(), digest_size=4).digest())
    return milliseconds << SEQUENCE_BITS | microsecond << _HASH_BITS | noise % (1 << _HASH_BITS)


class Collections:
    def __init__(self, connection: Connection, feeds: Iterable[Feed]) -> None:
        self._connection = connection
        self._sizes = {feed.number: feed.size for feed in feeds}
        # Where each post is in its collection.
        self.positions: dict[ItemKey, int] = {}
        self._changed: set[ItemKey] = set()
        # The (collection, position) pairs that have been given out and are not stored yet.
        self._taken: set[tuple[int, int]] = set()
        # Whether each of the pairs that have been looked up is stored.
        self._is_stored: dict[tuple[int, int], bool] = {}

    async def load(self, keys: Collection[ItemKey]) -> None:
        if keys:
            rows = await self._connection.fetch(_SQL["positions"], *columns(keys, 2))
            self.positions |= {(feed, post): position for feed, post, position in rows}

    async def has_room(self, feed: int, most: int) -> bool:
        """Only a collection that seems full is counted again, without its deleted posts."""
        if self._sizes[feed] >= most:
            await self.store()
            self._sizes[feed] = await self._connection.fetchval(_SQL["recount"], feed)
        return self._sizes[feed] < most

    async def look_up(self, places: Collection[tuple[int, int]]) -> None:
        """Takes (collection, position), and spares `free_from` a query for each."""
        if new := [it for it in places if it not in self._is_stored]:
            stored = await self._connection.fetchval(_SQL["are_taken"], *columns(new, 2))
            self._is_stored.update(zip(new, stored, strict=True))

    async def free_from(self, feed: int, position: int) -> int:
        """This position or, if another post has it, a free one just above."""
        step = 1 + position % (1 << _HASH_BITS)
        while True:
            if (place := (feed, position)) not in self._taken:
                await self.look_up([place])
                if not self._is_stored[place]:
                    return position
            position, step = position + step, 2 * step

    def set(self, key: ItemKey, position: int | None) -> bool:
        """None removes the post. Returns whether that is a change."""
        if (old := self.positions.get(key)) == position:
            return False
        self._sizes[key[0]] += (position is not None) - (old is not None)
        self._changed.add(key)
        if position is None:
            del self.positions[key]
        else:
            self.positions[key] = position
            self._taken.add((key[0], position))
        return True

    async def store(self) -> None:
        if not self._changed:
            return
        connection = self._connection
        added = [(*key, self.positions[key]) for key in self._changed if key in self.positions]
        sizes = [(feed, self._sizes[feed]) for feed in {feed for feed, _ in self._changed}]
        await connection.execute(_SQL["delete"], *columns(self._changed, 2))
        await connection.execute(_SQL["insert"], *columns(added, 3))
        await connection.execute(_SQL["resize"], *columns(sizes, 2))
        self._changed.clear()
