"""The work that needs a SCAN: sampling the readers who have timelines, and dropping keys."""

import random
from collections import defaultdict
from collections.abc import AsyncIterator, Callable

from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.node import Node

_KEYS_PER_SCAN = 1_000
_MAX_SCANS = 1_000


class ReaderSampler:
    """SCAN goes in hash order, so any stretch is a fair sample.

    Each resumes where the last ended.
    """

    def __init__(self, redis: Redis, keys: Keys) -> None:
        self._redis = redis
        self._keys = keys
        self._cursors: defaultdict[Node, bytes] = defaultdict(lambda: b"0")

    async def sample(self, size: int) -> list[str]:
        found: set[str] = set()
        # A scan that resumes halfway must reach the end twice to have seen every key.
        ends_left = dict.fromkeys(self._redis.primaries(), 2)
        pattern = self._keys.timeline("*")
        for _ in range(_MAX_SCANS):
            if len(found) >= size or not any(ends_left.values()):
                break
            for node in [node for node, left in ends_left.items() if left]:
                self._cursors[node], keys = await node.send(
                    "SCAN", self._cursors[node], "MATCH", pattern, "COUNT", _KEYS_PER_SCAN
                )
                ends_left[node] -= self._cursors[node] == b"0"
                found.update(map(self._keys.user_of, keys))
        return random.sample(sorted(found), min(size, len(found)))


async def scan(node: Node, pattern: bytes) -> AsyncIterator[list[bytes]]:
    cursor = b""
    while cursor != b"0":
        cursor, found = await node.send(
            "SCAN", cursor or b"0", "MATCH", pattern, "COUNT", _KEYS_PER_SCAN
        )
        yield found


async def drop_keys(node: Node, keys: Keys, is_chosen: Callable[[bytes], bool]) -> None:
    """Deletes the namespace's keys for which `is_chosen` is true."""
    async for found in scan(node, keys.everything()):
        # One at a time, since a cluster refuses a command that spans slots.
        for reply in await node.send_all([("UNLINK", key) for key in found if is_chosen(key)]):
            if isinstance(reply, Unavailable):
                raise reply


async def drop_cached(node: Node, keys: Keys) -> None:
    """Deletes every key but the heartbeat, which says how far back the node has gone."""
    await drop_keys(node, keys, lambda key: not keys.is_heartbeat(key))
