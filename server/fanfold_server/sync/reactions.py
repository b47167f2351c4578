"""Answers how a reader has reacted to posts, and keeps the lists of that true."""

from collections.abc import Sequence

from fanfold_server.cache import reaction_lists
from fanfold_server.cache.keys import Keys
from fanfold_server.cache.values import Values
from fanfold_server.config import Settings
from fanfold_server.store import reactions
from fanfold_server.store.database import Database
from fanfold_server.sync.fill import Filler

LIFETIME_SECONDS = 24 * 3600


class OwnReactions:
    def __init__(
        self, database: Database, values: Values, filler: Filler, keys: Keys, settings: Settings
    ) -> None:
        self._database = database
        self._values = values
        self._filler = filler
        self._keys = keys
        self._cap = settings.reaction_cap

    async def to(
        self, user_id: str, positions: Sequence[int], head: bytes | None = None
    ) -> dict[int, str]:
        """By position. From the head of the list, then the whole of it, and then Postgres."""
        found, unknown = reaction_lists.search(head, positions) if head else ({}, positions)
        if unknown:
            (whole,) = await self._filler.peek([self._keys.reactions(user_id)])
            more, unknown = reaction_lists.search(whole or await self._fill(user_id), unknown)
            found |= more
        if unknown:
            async with self._database.connection() as connection:
                found |= await reactions.among(connection, user_id, unknown)
        return found

    async def stored(self, user_id: str) -> bytes:
        async with self._database.connection() as connection:
            newest = await reactions.newest(connection, user_id, self._cap + 1)
        return reaction_lists.encode(newest, self._cap)

    async def forget(self, *user_ids: str) -> None:
        await self._values.discard(list(map(self._keys.reactions, user_ids)))

    async def renew(self, user_id: str) -> None:
        """Fills the list ahead of the reader's next page."""
        await self.forget(user_id)
        await self._fill(user_id)

    async def _fill(self, user_id: str) -> bytes:
        async def load() -> list[bytes]:
            return [await self.stored(user_id)]

        return (await self._filler.fill([self._keys.reactions(user_id)], load, LIFETIME_SECONDS))[0]
