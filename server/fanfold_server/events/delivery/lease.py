"""The right to deliver to one destination, which one process has at a time.

It is a row with an end time, so it needs no session or open transaction, and a killed process
loses it. A process that was frozen may still finish one send after its lease has ended. That only
repeats events: it sends from a cursor that the receiver had reached, and can no longer move it.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Self
from uuid import UUID, uuid4

from asyncpg import Record

from fanfold_server.events.delivery.destinations import Name
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.postgres.database import Database, queries

_SQL = queries(__file__)
_RENEWALS_PER_LEASE = 4


class LeaseLost(Exception):
    pass


@dataclass
class Lease:
    _database: Database
    _name: Name
    _holder: UUID
    _seconds: float
    # By the event loop's clock. It counts from before Postgres was asked, so it is never too late.
    _end: float
    # These three are copies of the row's columns.
    delivered: int
    failures: int
    failed_size: int | None

    @classmethod
    async def take(cls, database: Database, name: Name, seconds: float) -> Self | None:
        """None if another process has it, or the pause after a failure has not ended."""
        holder, end = uuid4(), asyncio.get_running_loop().time() + seconds
        async with database.connection() as connection:
            row = await connection.fetchrow(_SQL["take"], name, holder, seconds)
        return cls(database, name, holder, seconds, end, *row) if row else None

    @asynccontextmanager
    async def kept(self) -> AsyncIterator[None]:
        """Renews the lease while the body runs, and cancels the body if it runs out."""
        try:
            async with asyncio.timeout_at(self._end) as expiry:
                renewing = asyncio.create_task(self._renew(expiry))
                try:
                    yield
                finally:
                    renewing.cancel()
        except TimeoutError:
            raise LeaseLost from None
        finally:
            # So that another process can go on at once when this one stops.
            with suppress(Unavailable, LeaseLost):
                await self._update("release")

    async def advance(self, number: int) -> None:
        (self.delivered,) = await self._update("advance", number)
        self.failures, self.failed_size = 0, None

    async def skip_purged(self) -> bool:
        """Moves the cursor to the oldest event that is kept. Returns whether that passed any."""
        self.delivered, has_missed = await self._update("skip_purged")
        return bool(has_missed)

    async def end_in_failure(self, size: int, pause_seconds: float) -> None:
        """Any process may make the next attempt, in case the fault is in this one's network."""
        await self._update("fail", size, pause_seconds)

    async def _renew(self, expiry: asyncio.Timeout) -> None:
        now = asyncio.get_running_loop().time
        while True:
            await asyncio.sleep(self._seconds / _RENEWALS_PER_LEASE)
            end = now() + self._seconds
            try:
                await self._update("renew", self._seconds)
            except Unavailable:
                continue
            except LeaseLost:
                end = now()
            if not expiry.expired():
                expiry.reschedule(end)

    async def _update(self, statement: str, *arguments: object) -> Record:
        async with self._database.connection() as connection:
            row = await connection.fetchrow(_SQL[statement], self._name, self._holder, *arguments)
        if row is None:
            raise LeaseLost
        return row
