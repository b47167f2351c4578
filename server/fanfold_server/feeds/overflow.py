"""Merges the outboxes that a first page left out into one segment for the whole scroll."""

import asyncio
import hashlib
from contextlib import suppress
from typing import TypeAlias

from fanfold_hotpath import need
from fanfold_hotpath.merge import merge
from fanfold_hotpath.segments import Source
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.positions import TOP
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background, SingleFlight
from fanfold_server.timelines.outboxes import Outboxes
from fanfold_server.timelines.segments import pack_segment

_LIFETIME_SECONDS = 120

# The reader, the scroll's nonce, the authors in ascending order, and where the scroll ends.
Overflow: TypeAlias = tuple[str, bytes, tuple[int, ...], int]


class Overflows:
    def __init__(
        self,
        outboxes: Outboxes,
        values: Values,
        keys: Keys,
        background: Background,
        settings: Settings,
    ) -> None:
        self._outboxes = outboxes
        self._values = values
        self._keys = keys
        self._settings = settings
        self._merges = SingleFlight[Overflow, Source](background)

    async def peek(self, overflows: list[Overflow]) -> dict[Overflow, Source]:
        return await self._values.peek(overflows, list(map(self._key, overflows)), _decode)

    async def fill(self, overflow: Overflow) -> Source:
        """Merges the overflow. That is safe to repeat, since the scroll's place is in its token."""
        # The merge outlives this call's deadline, so that a retry finds it done.
        return await asyncio.shield(self._merges.start(overflow, lambda: self._merge(overflow)))

    async def _merge(self, overflow: Overflow) -> Source:
        _, _, authors, since = overflow
        merged, step = pack_segment([]), self._settings.max_outboxes
        for start in range(0, len(authors), step):
            some = list(authors[start : start + step])
            outboxes = await self._outboxes.read(some)
            if len(outboxes) < len(some):
                raise Unavailable("OUTBOX_UNAVAILABLE", "an outbox cannot be read")
            segments = [merged, *(outbox.segment for outbox in outboxes.values())]
            merged = merge(segments, TOP, since, self._settings.timeline_cap)
        with suppress(Unavailable):
            await self._values.overwrite({self._key(overflow): merged}, _LIFETIME_SECONDS)
        return _decode(overflow, merged)

    def _key(self, overflow: Overflow) -> bytes:
        user_id, nonce, authors, _ = overflow
        name = hashlib.blake2b(repr(list(authors)).encode(), key=nonce, digest_size=12)
        return self._keys.overflow(user_id, name.hexdigest())


def _decode(overflow: Overflow, segment: bytes) -> Source:
    return Source(need.OVERFLOW, overflow[2], segment)
