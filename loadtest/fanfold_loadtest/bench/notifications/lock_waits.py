"""Samples the servers' open transactions, to find out whether they wait for locks."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass

from fanfold_loadtest.bench.data.tables import Connection

# A write begins by locking its users' rows, which no job or poll does. A wait to add a page to a
# table is no wait for a row.
_SAMPLE = """
SELECT count(*), count(*) FILTER (WHERE wait_event_type = 'Lock' AND wait_event <> 'extend')
FROM pg_stat_activity
WHERE application_name = 'fanfold' AND pid IN (
    SELECT pid FROM pg_locks WHERE relation = 'fanfold.users'::regclass AND mode = 'RowShareLock'
)
"""
_SAMPLE_SECONDS = 0.01


@dataclass
class LockWaits:
    # Summed over the samples.
    transactions: int = 0
    waiting: int = 0
    # Samples with two or more open. If there were none, a lack of waits would show nothing.
    overlaps: int = 0

    async def sample_during(self, postgres: Connection, work: Awaitable[None]) -> None:
        working = asyncio.ensure_future(work)
        try:
            while not (await asyncio.wait([working], timeout=_SAMPLE_SECONDS))[0]:
                ((transactions, waiting),) = await postgres.fetch(_SAMPLE)
                self.transactions += transactions
                self.waiting += waiting
                self.overlaps += transactions > 1
        finally:
            working.cancel()
        working.result()
