"""Finds out whether reads query Postgres, by locking the tables that they would need."""

import asyncio

from fanfold_loadtest.bench.drivers import Load
from fanfold_server.infra.postgres.database import queries
from fanfold_server.posts import store as stored_posts

# The server's polling goes on meanwhile, since it needs none of these.
_LOCK = """
LOCK TABLE fanfold.posts, fanfold.follows, fanfold.feeds, fanfold.group_posts,
           fanfold.collected_posts, fanfold.reactions, fanfold.notification_groups,
           fanfold.read_marks, fanfold.user_counts
"""
# A worker looks for expired posts whether or not anyone reads.
_CHORE = queries(stored_posts.__file__)["expired"]
_WAITING = """
SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'relation' AND NOT granted AND query <> $1
"""
_SECONDS = 1
_POLL_SECONDS = 0.05


async def queries_made(load: Load) -> int:
    """A lower bound, since the first to be seen ends the lock. None can slip past it."""
    stores, waiting, is_over = load.driver.server.stores, 0, False
    async with stores.postgres.transaction():
        await stores.postgres.execute(_LOCK)
        reads = asyncio.create_task(load.driver.closed_loop(load, stores.plan.seconds(_SECONDS)))
        while not (waiting or is_over):
            is_over = bool((await asyncio.wait([reads], timeout=_POLL_SECONDS))[0])
            # Or the transaction would keep its first view of pg_stat_activity.
            await stores.postgres.execute("SELECT pg_stat_clear_snapshot()")
            waiting = await stores.postgres.fetchval(_WAITING, _CHORE)
    await reads
    return waiting
