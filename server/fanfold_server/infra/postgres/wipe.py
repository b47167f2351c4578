"""Empties a database that exists for tests."""

from fanfold_server.infra.postgres.database import Connection

# The tables that the running server relies on. Users' numbers are not reused, so the pull set can
# stay.
_KEPT = [
    "installation",
    "clock",
    "event_log",
    "destinations",
    "heartbeats",
    "pull_set",
    "processes",
    "redis_histories",
    "migrations",
]
_TABLES = """
SELECT ARRAY(
    SELECT oid::regclass::text FROM pg_class
    WHERE relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'fanfold.users'::regclass)
      AND relkind = 'r' AND relname <> ALL ($1::text[])
    -- Last, since deleting follows adds to it.
    ORDER BY relname = 'new_user_counts'
)
"""


async def wipe(connection: Connection) -> None:
    """Deleting is quicker than TRUNCATE for small tables."""
    # Readers are noted in the background, and a note under way would outlive the deletes.
    await connection.execute("LOCK TABLE fanfold.readers IN EXCLUSIVE MODE")
    # Each deleted user's foreign key would otherwise be checked against every deleted post.
    await connection.execute("TRUNCATE fanfold.posts")
    deletes = [f"DELETE FROM {table};" for table in await connection.fetchval(_TABLES, _KEPT)]
    await connection.execute("".join(deletes) + "INSERT INTO fanfold.flags DEFAULT VALUES")
