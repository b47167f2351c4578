"""Caps the expensive queries, over all servers: rebuilds and pages past a floor."""

import asyncio
import random
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fanfold_server.infra.deadline import patience
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.postgres.database import Connection, Database

# The estimates of a wide feed query pass the threshold for JIT, which costs more than the query.
_TAKE_SLOT = """
SELECT set_config('jit', 'off', true) FROM generate_series(1, $1) AS slot
WHERE pg_try_advisory_xact_lock(x'46460002'::integer, slot) LIMIT 1
"""
_WAITERS_PER_SLOT = 16
_RETRY_SECONDS = 0.02


class OverConcurrencyLimit(Unavailable):
    def __init__(self) -> None:
        super().__init__("OVER_BUDGET", "too many feeds are being read from Postgres")


class ConcurrencyLimit:
    """A slot is an advisory lock, so a server that dies gives its slots back."""

    def __init__(self, database: Database, slots: int, wait_seconds: float) -> None:
        self._database = database
        self._slots = slots
        self._wait_seconds = wait_seconds
        self._local_slots = asyncio.Semaphore(slots)
        self._callers = 0

    @asynccontextmanager
    async def slot(self, options: str = "") -> AsyncIterator[Connection]:
        """`options` are those of Database.transaction."""
        wait_seconds = patience(self._wait_seconds)
        give_up_at = time.monotonic() + wait_seconds
        async with self._local_slot(wait_seconds):
            while True:
                async with self._database.transaction(options) as connection:
                    if await connection.fetchval(_TAKE_SLOT, self._slots):
                        yield connection
                        return
                if time.monotonic() > give_up_at:
                    raise OverConcurrencyLimit
                await asyncio.sleep(_RETRY_SECONDS * (0.5 + random.random()))

    @asynccontextmanager
    async def _local_slot(self, wait_seconds: float) -> AsyncIterator[None]:
        if self._callers >= self._slots * _WAITERS_PER_SLOT:
            raise OverConcurrencyLimit
        self._callers += 1
        try:
            async with asyncio.timeout(wait_seconds):
                await self._local_slots.acquire()
        except TimeoutError:
            raise OverConcurrencyLimit from None
        finally:
            self._callers -= 1
        try:
            yield
        finally:
            self._local_slots.release()
