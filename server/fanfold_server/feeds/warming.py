"""Builds readers' timelines ahead of their reads."""

import asyncio
from collections.abc import Sequence

from fanfold.v1.admin_pb2 import WarmFeedsResponse
from fanfold_hotpath.tokens import Signer
from fanfold_server.graph.viewers import Viewers
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.timelines import readers
from fanfold_server.timelines.readers import Reader
from fanfold_server.timelines.rebuild import Rebuilds
from fanfold_server.timelines.timelines import Timelines

_READERS_PER_PAGE = 200
# The rest of the query slots is left for readers who are waiting.
_SHARE_OF_THE_SLOTS = 1 / 4


class Warming:
    def __init__(
        self,
        database: Database,
        viewers: Viewers,
        timelines: Timelines,
        rebuilds: Rebuilds,
        signer: Signer,
        settings: Settings,
    ) -> None:
        self._database = database
        self._viewers = viewers
        self._timelines = timelines
        self._rebuilds = rebuilds
        self._signer = signer
        self._lease_seconds = rebuilds.long_lease_seconds
        self._turns = asyncio.Semaphore(max(1, int(settings.rebuild_budget * _SHARE_OF_THE_SLOTS)))

    async def named(self, user_ids: Sequence[str]) -> WarmFeedsResponse:
        async with self._database.connection() as connection:
            found = await readers.named(connection, user_ids)
        reply = await self._warm(found)
        reply.unknown, reply.progress = len(set(user_ids)) - len(found), 1
        return reply

    async def active(self, days: float, page_token: str) -> WarmFeedsResponse:
        context, after = ("warming", str(days)), 0
        if page_token:
            after = int.from_bytes(self._signer.verify("page_token", page_token, *context))
        async with self._database.connection() as connection:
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
        user_id, idle_seconds = reader
        async with self._turns:
            await self._viewers.read(user_id)
            if await self._timelines.existing([user_id]):
                return False
            lifetime_ms = self._timelines.lifetime_after(idle_seconds)
            await self._rebuilds.rebuild(user_id, self._lease_seconds, lifetime_ms)
            return True
