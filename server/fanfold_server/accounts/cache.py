"""The cached users. The page builder's user_cache.pyx gives their layout."""

import struct
from collections.abc import Callable, Sequence
from contextlib import suppress

from google.protobuf.message import DecodeError

from fanfold.v1.feed_pb2 import User
from fanfold_hotpath.user_cache import CachedUser, UserCache
from fanfold_server.accounts import profiles
from fanfold_server.accounts.profiles import Profile
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values
from fanfold_server.infra.telemetry import metrics

_HEADER = struct.Struct(">?IQ")
_LIFETIME_SECONDS = 2 * 24 * 3600


class Users:
    def __init__(
        self,
        database: Database,
        values: Values,
        keys: Keys,
        kept: UserCache,
        clock: Callable[[], float],
    ) -> None:
        self._database = database
        self._values = values
        self._keys = keys
        self._kept = kept
        self._clock = clock

    async def peek(self, user_ids: list[str]) -> dict[str, CachedUser]:
        """Those that Redis has. The process keeps them too."""
        asked_at = self._clock()
        found = await self._values.peek(user_ids, self._keys.users(user_ids), decode)
        metrics.count_lookups("user", len(found), len(user_ids))
        self._kept.put_all(found, asked_at)
        return found

    async def fill(self, user_ids: list[str]) -> dict[str, CachedUser]:
        """An unknown user is not cached, since their first write would not know to discard that."""
        asked_at, keys = self._clock(), self._keys.users(user_ids)
        async with self._values.leased(keys) as lease, self._database.connection() as connection:
            stored = await profiles.stored(connection, user_ids)
        values = {user_id: encode(profile) for user_id, profile in stored.items()}
        with suppress(Unavailable):
            known = self._keys.users(list(values))
            await self._values.store(known, lease, list(values.values()), _LIFETIME_SECONDS)
            await self._values.release(list(set(keys).difference(known)), lease)
        found = {user_id: CachedUser(values.get(user_id, b"")) for user_id in user_ids}
        self._kept.put_all(found, asked_at)
        return found

    async def refresh(self, user_ids: Sequence[str]) -> None:
        """Those that were cached are filled again, so that their readers stay warm."""
        keys = self._keys.users(user_ids)
        values = await self._values.get(keys)
        await self._values.discard(keys)
        self._kept.drop(user_ids, self._clock())
        if cached := [user_id for user_id, value in zip(user_ids, values, strict=True) if value]:
            await self.fill(cached)


def encode(profile: Profile) -> bytes:
    if (account := profile.account).deleted:
        return b""
    message = profiles.user_message(profile)
    message.private = False
    header = _HEADER.pack(account.private, account.number, profile.moderation)
    return header + message.SerializeToString()


def decode(user_id: str, value: bytes) -> CachedUser:
    """One bad user would spoil the replies of a whole batch."""
    user = CachedUser(value)
    with suppress(DecodeError):
        if not value or User.FromString(user.user).user_id == user_id:
            return user
    raise ValueError("the value is not this user")
