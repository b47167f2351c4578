"""Clears out finished jobs, dead processes, and forgotten requests, imports and account changes.

It also queues a job for each upload that is due a look, and each awaited post that has come.
"""

from fanfold_server.store import fleet, held, imports, jobs, requests, uploads, users
from fanfold_server.store.database import Database

SWEEP_SECONDS = 10
_ROWS_PER_STATEMENT = 2_000
_STATEMENTS_PER_SWEEP = 100


async def sweep(database: Database) -> None:
    async with database.connection() as connection:
        await held.queue_missed_releases(connection)
    purges = jobs.purge, requests.purge, users.purge, fleet.purge, imports.purge
    for purge in (*purges, uploads.queue_sweeps):
        for _ in range(_STATEMENTS_PER_SWEEP):
            async with database.connection() as connection:
                if await purge(connection, _ROWS_PER_STATEMENT) < _ROWS_PER_STATEMENT:
                    break
