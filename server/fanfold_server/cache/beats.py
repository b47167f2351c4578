"""A key on each primary that says when it was last written.

Replication keeps the order of writes, so a promoted replica has all that came before its beat.
"""

import asyncio
import itertools
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from redis.crc import key_slot
from redis.exceptions import ResponseError

from fanfold_server.cache.commands import Redis
from fanfold_server.cache.keys import Keys
from fanfold_server.cache.node import Node
from fanfold_server.cache.scans import scan
from fanfold_server.config import DEFAULT_REDIS_PREFIX
from fanfold_server.errors import Unavailable

# Longer than any other key lives, so that no snapshot has those and lacks this.
_LIFETIME_SECONDS = 3_651 * 86_400


class Beat(NamedTuple):
    # By Postgres's clock.
    time_ms: int
    watermark: int


class Primary(NamedTuple):
    node: Node
    key: bytes
    # Its replication ID, which changes whenever its data may have gone back; then its database and
    # the keys' prefix, since another of either is another cache.
    history: str
    # The history that it goes on from, or "" if it began empty.
    former_history: str

    async def last_beat(self) -> Beat | None:
        value = await self.node.send("GET", self.key)
        return Beat(*map(int, value.split())) if value else None

    async def beat(self, beat: Beat) -> None:
        # A missed beat only makes a replay longer.
        with suppress(Unavailable, ResponseError):
            await self.node.send("SET", self.key, b"%d %d" % beat, "EX", _LIFETIME_SECONDS)

    async def drop_all(self, keys: Keys) -> None:
        async for found in scan(self.node, keys.everything()):
            await asyncio.gather(*(self.node.send("UNLINK", key) for key in found))


async def primaries(redis: Redis, keys: Keys) -> list[Primary]:
    """Those that answer."""

    async def ask(node: Node, slot: int) -> Primary | None:
        with suppress(Unavailable):
            state = await node.fields("INFO", "replication")
            if state["role"] == "master":
                place = f"/{node.database}" if node.database else ""
                place += f" {keys.prefix}" if keys.prefix != DEFAULT_REDIS_PREFIX else ""
                history, former = state["master_replid"], state["master_replid2"]
                key = keys.beat(_tag_in(slot))
                former = former.strip("0") and former + place
                return Primary(node, key, history + place, former)
        return None

    asked = await asyncio.gather(*itertools.starmap(ask, redis.primaries().items()))
    return [primary for primary in asked if primary]


@lru_cache(maxsize=1_024)
def _tag_in(slot: int) -> int:
    return next(tag for tag in itertools.count() if key_slot(b"%d" % tag) == slot)
