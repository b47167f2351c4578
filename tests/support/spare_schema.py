"""Hands one migrated schema from test to test, emptied in between.

Every test begins with no schema named `fanfold`. When it starts its first server, the spare schema
is renamed to `fanfold`, and the server finds nothing left to migrate. A test that has made its own
schema by then, such as an old release's, keeps it.

A schema that a test has altered, with a trigger or another clock for example, is dropped, and the
next test migrates a new one. Cloning a template database costs as much as migrating does.
"""

from pathlib import Path

from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.postgres.migrate import migrate

_FUNCTIONS = Path(__file__).with_suffix(".sql").read_text()


async def put_schema_away(sql):
    """Afterwards there is no schema named `fanfold`."""
    if not await sql.fetchval("SELECT to_regnamespace('as_migrated')::oid"):
        await sql.execute(_FUNCTIONS)
    await sql.execute("SELECT as_migrated.put_away()")


async def bring_schema_out(sql, postgres_url):
    """Afterwards there is a schema named `fanfold`."""
    if not await sql.fetchval("SELECT as_migrated.bring_out()"):
        async with Database(postgres_url, size=1, timeout_seconds=60) as database:
            await migrate(database)
        await sql.execute("SELECT as_migrated.remember()")
