"""Encodes viewer records. The page builder's viewer_record.pyx gives their layout.

A record with a Bloom filter comes with a Redis set of the exact follows, which confirms its maybes.
"""

import io
import struct
from collections.abc import Sequence
from itertools import compress
from typing import TypeAlias

from pybloom_live import BloomFilter
from redis.exceptions import ResponseError

from fanfold_hotpath import keywords
from fanfold_hotpath.viewer_record import ViewerRecord
from fanfold_server.graph.model import Following
from fanfold_server.infra.redis.client import Redis, Script
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.transport import Command

_STORE = Script(__file__, "viewer_store")
_HEADER = struct.Struct(">BIIIIIIII")
_FILTER, _LISTS_HIDDEN, _FOLLOWS_GROUPS, _TIMED_MUTES = 1, 2, 4, 8
_LIFETIME_MS = 24 * 3600 * 1000
# Added to every exact set, so that its absence shows that the set was lost. No author has it.
_SENTINEL = 0

# A reader, and authors whom they may follow.
Maybes: TypeAlias = tuple[str, tuple[int, ...]]


def exact_record(user_id: str, following: Following) -> ViewerRecord:
    return ViewerRecord(user_id, encode(following, bloom_error_rate=None))


def encode(following: Following, bloom_error_rate: float | None) -> bytes:
    """With an error rate, the follows are stored as a filter."""
    if bloom_error_rate is None:
        follows = pack_authors(following.authors)
    else:
        bloom = BloomFilter(len(following.authors), bloom_error_rate)
        for author in following.authors:
            bloom.add(author, skip_check=True)
        bloom.tofile(buffer := io.BytesIO())
        follows = buffer.getvalue()
    lists = (
        following.celebrities,
        following.muted_follows,
        following.hidden or (),
        following.no_reposts,
        following.requested,
    )
    muted_keywords = keywords.encode(list(following.keywords)) if following.keywords else b""
    flags = (
        _FILTER * (bloom_error_rate is not None)
        | _LISTS_HIDDEN * (following.hidden is not None)
        | _FOLLOWS_GROUPS * following.follows_groups
        | _TIMED_MUTES * following.has_timed_mutes
    )
    lengths = map(len, (*lists, muted_keywords))
    header = _HEADER.pack(flags, following.reader, following.pull_set_size, *lengths)
    return b"".join([header, *map(pack_authors, lists), muted_keywords, follows])


def pack_authors(authors: Sequence[int]) -> bytes:
    """Big-endian 4-byte numbers. The page builder can search them if they are ascending."""
    return struct.pack(f">{len(authors)}I", *authors)


class ViewerRecords:
    def __init__(self, redis: Redis, keys: Keys) -> None:
        self._redis = redis
        self._keys = keys

    async def store(
        self,
        user_id: str,
        lease: bytes,
        record: bytes,
        exact: Sequence[int],
        lasts_ms: int | None = None,
    ) -> None:
        """The record expires when a timed mute in it ends, so no job is needed to end that."""
        lifetime_ms = min(lasts_ms or _LIFETIME_MS, _LIFETIME_MS)
        members = [_SENTINEL, *exact] if exact else []
        await self._redis.run(_STORE, self._both(user_id), lease, lifetime_ms, record, *members)

    async def confirm(self, asked: list[Maybes]) -> dict[Maybes, set[int]]:
        """Which of the authors each reader really follows.

        A reader whose set is lost is left out.
        """
        keys = [self._keys.follows(user_id) for user_id, _ in asked]
        commands: list[Command] = [
            ("SMISMEMBER", key, _SENTINEL, *authors)
            for key, (_, authors) in zip(keys, asked, strict=True)
        ]
        replies = await self._redis.trusted.send_all(keys, commands)
        return {
            maybes: set(compress(maybes[1], reply[1:]))
            for maybes, reply in zip(asked, replies, strict=True)
            if isinstance(reply, list) and reply[0]
        }

    async def exact_follows(self, viewer: ViewerRecord) -> set[int] | None:
        """The reader's follows, from the record or its exact set.

        None if that is lost or corrupt.
        """
        if viewer.exact is not None:
            return set(struct.unpack(f">{len(viewer.exact) // 4}I", viewer.exact))
        key = self._keys.follows(viewer.user_id)
        try:
            members = set(map(int, await self._redis.trusted.send(key, "SMEMBERS", key)))
        except (ResponseError, ValueError):
            return None
        return members - {_SENTINEL} if _SENTINEL in members else None

    async def discard(self, user_ids: Sequence[str]) -> None:
        """After this returns, no server uses follows that were read before it was called."""
        await self._redis.unlink([*self._keys.viewers(user_ids), *self._keys.follow_sets(user_ids)])

    def _both(self, user_id: str) -> list[bytes]:
        return [self._keys.viewer(user_id), self._keys.follows(user_id)]
