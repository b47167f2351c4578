"""A copy in Redis of who has just gone private or public, or been moderated or deleted.

Servers read that list from Postgres. The copy is for one that cannot.
"""

import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from fanfold_server.infra.redis.client import Redis, Script
from fanfold_server.infra.redis.keys import Keys

_EXCHANGE, _RETIRE = Script(__file__, "accounts"), Script(__file__, "retire")
# An author, whether they are private, whether they are deleted, and their moderation.
_CHANGE = struct.Struct(">I??Q")
Change = tuple[int, bool, bool, int]


class Changes(NamedTuple):
    # When Postgres was read: the latest heartbeat's number, and then Unix microseconds.
    version: tuple[int, int]
    packed: bytes

    @classmethod
    def of(cls, version: tuple[int, int], accounts: Iterable[Change]) -> "Changes":
        return cls(version, b"".join(_CHANGE.pack(*account) for account in accounts))

    def accounts(self) -> Iterator[Change]:
        return _CHANGE.iter_unpack(self.packed)


async def exchange(redis: Redis, keys: Keys, mine: Changes) -> tuple[Changes, bool]:
    """Swaps lists with Redis. Returns the newer one, and whether the namespace is out of use."""
    is_retired, *newer = await redis.run(_EXCHANGE, [keys.accounts()], mine.packed, *mine.version)
    with suppress(ValueError):
        number, time_us, packed = newer
        if not len(packed) % _CHANGE.size:
            return Changes((int(number), int(time_us)), packed), bool(is_retired)
    return mine, bool(is_retired)


async def retire(redis: Redis, keys: Keys) -> None:
    await redis.run(_RETIRE, [keys.accounts()])


async def reinstate(redis: Redis, keys: Keys) -> None:
    await redis.send(keys.accounts(), "HDEL", keys.accounts(), "retired")
