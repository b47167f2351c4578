"""Answers how a reader has reacted to posts, and keeps the lists of that true."""

from collections.abc import Sequence

from fanfold_hotpath.reactions import search
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.fill import Filler
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values
from fanfold_server.infra.settings import Settings
from fanfold_server.reactions import encoding as reaction_lists
from fanfold_server.reactions import store as reactions

LIFETIME_SECONDS = 24 * 3600
_LAST_BYTE_OF_A_HEAD = b"1023"


class OwnReactions:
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
        self._cap = settings.reaction_cap

    async def heads(self, user_ids: list[str]) -> dict[str, bytes]:
        """The first bytes of each one's list. None of them if it cannot be read."""
        keys = self._keys.reaction_lists(user_ids)
        commands = [("GETRANGE", key, b"0", _LAST_BYTE_OF_A_HEAD) for key in keys]
        replies = zip(user_ids, await self._redis.trusted.send_all(keys, commands), strict=True)
        return {user_id: head if isinstance(head, bytes) else b"" for user_id, head in replies}

    async def to(self, user_id: str, positions: Sequence[int]) -> dict[int, str]:
        """By position. From the whole list, and then from Postgres."""
        wanted, key = list(positions), self._keys.reactions(user_id)
        cached = await self._values.peek([user_id], [key], lambda _, it: search(_whole(it), wanted))
        found, unknown = cached.get(user_id) or search(await self._fill(user_id), wanted)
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


def _whole(value: bytes) -> bytes:
    """A truncated list would pass for a head, and send every read below the cut to Postgres."""
    if not value.endswith(b" \n"):
        raise ValueError("the reactions lack their floor")
    return value
