"""Builds readers' timelines ahead of their reads."""

import asyncio
from collections.abc import Sequence

from fanfold.v1.admin_pb2 import WarmFeedsResponse
from fanfold_hotpath.tokens import Signer
from fanfold_server.app.caches import Caches
from fanfold_server.infra.settings import Settings
from fanfold_server.timelines import readers
from fanfold_server.timelines.readers import Reader

_READERS_PER_PAGE = 200
# The rest of the budget is left for readers who are waiting.
_SHARE_OF_THE_SLOTS = 1 / 4


class Warming:
    def __init__(self, caches: Caches, signer: Signer, settings: Settings) -> None:
        self._caches = caches
        self._signer = signer
        self._lease_seconds = caches.rebuilds.long_lease_seconds
        self._turns = asyncio.Semaphore(max(1, int(settings.rebuild_budget * _SHARE_OF_THE_SLOTS)))

    async def named(self, user_ids: Sequence[str]) -> WarmFeedsResponse:
        async with self._caches.database.connection() as connection:
            found = await readers.named(connection, user_ids)
        reply = await self._warm(found)
        reply.unknown, reply.progress = len(set(user_ids)) - len(found), 1
        return reply

    async def active(self, days: float, page_token: str) -> WarmFeedsResponse:
        context, after = ("warming", str(days)), 0
        if page_token:
            after = int.from_bytes(self._signer.verify("page_token", page_token, *context))
        async with self._caches.database.connection() as connection:
            page = await readers.active(connection, after, days * 86_400, _READERS_PER_PAGE)
        reply = await self._warm(page.readers)
        reply.progress = 1
        if page.reached < page.last:
            reply.progress = page.reached / page.last
            reply.next_page_token = self._signer.sign(page.reached.to_bytes(8), *context)
        return reply

    async def _warm(self, found: Sequence[Reader]) -> WarmFeedsResponse:
        tasks = [asyncio.create_task(self._warm_one(reader)) for reader in found]
        try:
            built = sum(await asyncio.gather(*tasks))
        finally:
            for task in tasks:
                task.cancel()
        return WarmFeedsResponse(built=built, already_warm=len(found) - built)

    async def _warm_one(self, reader: Reader) -> bool:
        caches, (user_id, idle_seconds) = self._caches, reader
        async with self._turns:
            await caches.viewers.read(user_id)
            if await caches.timelines.exists(user_id):
                return False
            lifetime_ms = caches.timelines.lifetime_after(idle_seconds)
            await caches.rebuilds.rebuild(user_id, self._lease_seconds, lifetime_ms)
            return True
