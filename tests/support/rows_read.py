"""Counts the rows that Postgres reads from tables and their indexes."""

from contextlib import asynccontextmanager

_SO_FAR = """
SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
WHERE oid = ANY ($1::text[]::regclass[])
   OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = ANY ($1::text[]::regclass[]))
"""


@asynccontextmanager
async def counting_rows_read(connection, tables, counts):
    """Appends the number read inside the block to `counts`. It needs an open transaction.

    The counters also hold what the backend read in earlier transactions and has yet to report.
    Behind a pooler those may be another client's, so only the difference means anything.
    """
    names = [f"fanfold.{table}" for table in tables]
    before = await connection.fetchval(_SO_FAR, names)
    yield
    counts.append(await connection.fetchval(_SO_FAR, names) - before)
