"""Timelines: each reader's newest pushed entries, with their floor and state in the same key.

The layouts differ in how their head is read, here, and in lua/, behind the three functions
that common.lua lists.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum
from itertools import compress
from typing import Any, TypeAlias

from fanfold_hotpath.segments import Source, packed_timeline, zset_timeline
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.redis.client import Call, Redis, Script, raise_any
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.scans import scan
from fanfold_server.infra.redis.transport import Command
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background
from fanfold_server.timelines.segments import ENTRY

# Redis serves nobody else during a script, so each is kept to about a millisecond.
_KEYS_PER_SCRIPT = 200
_HOUR_MS = 3_600_000
_DAY_MS = 24 * _HOUR_MS
_MAX_RETURNED = 100_000
_PACKED_HEADER_BYTES = 29
# What PTTL says of a key that never expires.
_NO_EXPIRY = -1

# A reader, and how many of their timeline's newest entries are wanted: 0 for all.
Head: TypeAlias = tuple[str, int]
# Some readers, and the segment to add to their timelines.
Delivery: TypeAlias = tuple[Sequence[str], bytes]


class Claim(Enum):
    HELD_BY_ANOTHER = 0
    TAKEN = 1
    READY = 2


class Timelines:
    def __init__(
        self, redis: Redis, keys: Keys, background: Background, settings: Settings
    ) -> None:
        self._redis = redis
        self._keys = keys
        self._background = background
        self._renew, self._add, self._claim, self._complete = (
            Script(__file__, "common", f"{settings.timeline_layout}", f"{name}")
            for name in ("renew", "add", "claim", "complete")
        )
        self._is_packed = settings.timeline_layout == "packed"
        self._cap = settings.timeline_cap
        # No lease lasts longer, even one from a process whose settings differ a little.
        self._longest_lease_ms = 2_000 * (
            settings.lease_seconds + settings.postgres_timeout_seconds
        )
        self._lifetime_ms = max(1, int(settings.timeline_expiry_days * _DAY_MS))
        # Readers at their first read in this hour of the clock. Whoever stores that empties it.
        self.returned: set[str] = set()

    async def read(self, heads: Sequence[Head]) -> tuple[dict[Head, Source], set[Head]]:
        """The timelines that are ready, and those that are not. The rest cannot be read.

        One that is corrupt, or of the other layout, is dropped.
        """
        keys = self._keys.timelines([user_id for user_id, _ in heads])
        commands, decode = self._reading(keys, heads)
        # Lifetimes first: a rebuild that ends in between must not seem a lease that lasts for days.
        lifetimes: list[Command] = [("PTTL", key) for key in keys]
        replies = await self._redis.trusted.send_all(keys + keys, lifetimes + commands)
        # A renewal is a write, so a reader gets one an hour, or more if lifetimes are very short.
        idle_ms = min(time.time() * 1000 % _HOUR_MS, self._lifetime_ms / 100)
        found, missing, corrupt, idle = {}, set(), [], []
        for head, left_ms, value in zip(heads, replies, replies[len(keys) :], strict=False):
            if isinstance(value, Unavailable) or isinstance(left_ms, Exception):
                continue
            try:
                source = decode(head, value) if value else None
                if value and source is None and not _NO_EXPIRY != left_ms <= self._longest_lease_ms:
                    raise ValueError("the timeline has a lease that nobody took")
            except (ValueError, TypeError):
                # The TypeError is for Redis's error in place of a value: the key has another type.
                source = None
                corrupt.append(head[0])
            if source is None:
                missing.add(head)
            else:
                found[head] = source
                if self._lifetime_ms - left_ms > idle_ms:
                    idle.append(head[0])
        if idle or missing:
            self._note_returns(idle, [user_id for user_id, _ in missing])
        if corrupt:
            with suppress(Unavailable):
                await self.discard(corrupt)
        return found, missing

    async def add(
        self, deliveries: Sequence[Delivery], active_window_days: float | None = None
    ) -> None:
        """Adds each segment to those of its timelines that exist, building ones included.

        Those not read within the window are dropped instead: to skip them would leave a hole.
        """
        least_ttl_ms = 0
        if active_window_days:
            least_ttl_ms = max(0, self._lifetime_ms - int(active_window_days * _DAY_MS))
        calls: list[Call] = []
        for user_ids, segment in deliveries:
            keys, arguments = self._keys.timelines(user_ids), (segment, self._cap, least_ttl_ms)
            for start in range(0, len(keys), _KEYS_PER_SCRIPT):
                some = keys[start : start + _KEYS_PER_SCRIPT]
                calls += [(group, arguments) for group in self._redis.by_slot(some)]
        raise_any(await self._redis.run_all(self._add, calls))

    async def peek(self, user_id: str) -> bytes | None:
        """A whole ready timeline as a segment, without renewing it. ValueError if corrupt."""
        key = self._keys.timeline(user_id)
        (command,), decode = self._reading([key], [(user_id, 0)])
        value = await self._redis.send(key, *command)
        source = decode((user_id, 0), value) if value else None
        return source.segment if source else None

    async def existing(self, user_ids: Sequence[str]) -> set[str]:
        """Those whose timelines are ready, or being built."""
        keys = self._keys.timelines(user_ids)
        raise_any(found := await self._redis.send_all(keys, [("EXISTS", key) for key in keys]))
        return set(compress(user_ids, found))

    async def all_readers(self, most_keys: int) -> list[str] | None:
        """Everyone who has a timeline. None if Redis holds too many keys to look through."""
        nodes = list(self._redis.primaries())
        # In a cluster, a key that moves between nodes could be missed.
        if len(nodes) != 1 or await nodes[0].send("DBSIZE") > most_keys:
            return None
        pages = scan(nodes[0], self._keys.timeline("*"))
        return [self._keys.user_of(key) async for keys in pages for key in keys]

    async def claim(self, user_id: str, lease: bytes, seconds: float) -> Claim:
        key = self._keys.timeline(user_id)
        return Claim(await self._redis.run(self._claim, [key], lease, max(1, int(seconds * 1000))))

    async def complete(
        self, user_id: str, lease: bytes, segment: bytes, lifetime_ms: int | None = None
    ) -> bool:
        """Marks the timeline ready, with what was pushed meanwhile. False if the lease is gone."""
        key, lifetime_ms = self._keys.timeline(user_id), lifetime_ms or self._lifetime_ms
        return bool(
            await self._redis.run(self._complete, [key], lease, segment, self._cap, lifetime_ms)
        )

    def lifetime_after(self, idle_seconds: float | None) -> int:
        """What a timeline would have left had it not been lost, but enough to be of use."""
        least_ms = min(_DAY_MS, self._lifetime_ms)
        if idle_seconds is None:
            return least_ms
        return max(least_ms, self._lifetime_ms - int(max(0, idle_seconds) * 1000))

    async def give_up(self, user_id: str, lease: bytes) -> None:
        await self._redis.run(self._complete, [self._keys.timeline(user_id)], lease)

    async def discard(self, user_ids: Sequence[str]) -> None:
        await self._redis.unlink(self._keys.timelines(user_ids))

    def _reading(
        self, keys: Sequence[bytes], heads: Sequence[Head]
    ) -> tuple[list[Command], Callable[[Head, Any], Source | None]]:
        """A plain command for each head, and what decodes its reply."""
        depths = zip(keys, [depth for _, depth in heads], strict=True)
        if not self._is_packed:
            return [("ZREVRANGE", key, b"0", depth or -1) for key, depth in depths], _decode_zset
        # As much free room as packed.lua leaves before the newest entry.
        before = _PACKED_HEADER_BYTES + ENTRY.size * (8 + self._cap // 8)

        def decode(head: Head, value: bytes) -> Source | None:
            user_id, depth = head
            return packed_timeline(user_id, value, not depth or len(value) < before + 16 * depth)

        ends = [(key, before + ENTRY.size * depth - 1 if depth else -1) for key, depth in depths]
        return [("GETRANGE", key, b"0", end) for key, end in ends], decode

    def _note_returns(self, idle: list[str], missing: list[str]) -> None:
        if len(self.returned) < _MAX_RETURNED:
            self.returned.update(idle, missing)
        if idle:
            keys = self._keys.timelines(idle)
            self._background.spawn(self._redis.run_on_each(self._renew, keys, self._lifetime_ms))


def _decode_zset(head: Head, members: list[bytes]) -> Source | None:
    user_id, depth = head
    return zset_timeline(user_id, members, not depth or len(members) <= depth)
