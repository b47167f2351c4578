"""Caches each reader's recent reactions, and answers how they have reacted to posts."""

from collections.abc import Sequence

from fanfold_hotpath.reactions import search
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values
from fanfold_server.infra.settings import Settings
from fanfold_server.reactions import encoding
from fanfold_server.reactions import store as reactions

LIFETIME_SECONDS = 24 * 3600
_LAST_BYTE_OF_A_HEAD = b"1023"


class OwnReactions:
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
        self._cap = settings.reaction_cap

    async def heads(self, user_ids: list[str]) -> dict[str, bytes]:
        """The first bytes of each reader's list. Empty if the list is missing or cannot be read."""
        keys = self._keys.reaction_lists(user_ids)
        commands = [("GETRANGE", key, b"0", _LAST_BYTE_OF_A_HEAD) for key in keys]
        replies = zip(user_ids, await self._redis.trusted.send_all(keys, commands), strict=True)
        return {user_id: head if isinstance(head, bytes) else b"" for user_id, head in replies}

    async def to(self, user_id: str, positions: Sequence[int]) -> dict[int, str]:
        """The reader's reactions to these posts: from their whole list, and then Postgres."""
        wanted, key = list(positions), self._keys.reactions(user_id)
        cached = await self._values.peek([user_id], [key], lambda _, it: search(_whole(it), wanted))
        found, unknown = cached.get(user_id) or search((await self.fill([user_id]))[0], wanted)
        if unknown:
            async with self._database.connection() as connection:
                found |= await reactions.among(connection, user_id, unknown)
        return found

    async def stored(self, user_ids: Sequence[str]) -> list[bytes]:
        async with self._database.connection() as connection:
            lists = await reactions.newest(connection, user_ids, self._cap + 1)
        return [encoding.encode(newest, self._cap) for newest in lists]

    async def fill(self, user_ids: Sequence[str]) -> list[bytes]:
        keys = self._keys.reaction_lists(user_ids)
        return await self._values.fill(keys, lambda: self.stored(user_ids), LIFETIME_SECONDS)

    async def discard(self, user_ids: Sequence[str]) -> None:
        await self._values.discard(self._keys.reaction_lists(user_ids))


def _whole(value: bytes) -> bytes:
    """Rejects a truncated list, which would otherwise send every read below the cut to Postgres."""
    if not value.endswith(b" \n"):
        raise ValueError("the reactions lack their floor")
    return value
