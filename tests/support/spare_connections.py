"""Hands the idle Postgres connections of a server that has stopped to the next test's server.

A server opens about ten, and each new one costs Postgres a process with empty caches. That was a
third of a short test's CPU. Fanfold keeps nothing in a session, so a used connection is as good.
"""

import asyncio
from collections import defaultdict
from contextlib import contextmanager
from unittest.mock import patch

import asyncpg
from asyncpg.pool import Pool, PoolConnectionHolder

_MOST_KEPT = 12


async def _holds_no_locks(connection):
    """A spare with a lock would stop every later test from putting the schema away."""
    try:
        # A query that was cancelled once prepared leaves a transaction open until the next one.
        await connection.execute("SELECT")
    except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
        return False
    return not connection.is_in_transaction()


@contextmanager
def reusing_connections(postgres_url):
    """For the pools that the running loop opens straight to this URL, and not through a proxy."""
    loop, spares = asyncio.get_running_loop(), defaultdict(list)

    def spares_for(pool):
        # Only a server's pools have an `init`, which sets the connection's codecs.
        if pool._init and pool._loop is loop and pool._connect_args == (postgres_url,):
            return spares[pool._connection_class, repr(pool._connect_kwargs)]
        return None

    async def connect(pool, connect_anew=Pool._get_new_connection):
        while kept := spares_for(pool):
            if not (connection := kept.pop()).is_closed():
                try:
                    await pool._init(connection)
                except BaseException:
                    connection.terminate()
                    raise
                return connection
        return await connect_anew(pool)

    async def close(holder, close_for_good=PoolConnectionHolder.close):
        kept = spares_for(holder._pool)
        if kept is None or holder._con is None or sum(map(len, spares.values())) >= _MOST_KEPT:
            return await close_for_good(holder)
        if not await _holds_no_locks(holder._con):
            return await close_for_good(holder)
        kept.append(holder._con)
        return holder._release_on_close()

    with (
        patch.object(Pool, "_get_new_connection", connect),
        patch.object(PoolConnectionHolder, "close", close),
    ):
        try:
            yield
        finally:
            for kept in spares.values():
                for connection in kept:
                    connection.terminate()
