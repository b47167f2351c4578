"""Compacts what triggers append into each user's counts of followers, follows and posts."""

from fanfold_server.events.changes import NewJob
from fanfold_server.events.transaction import record
from fanfold_server.events.types import UsersChanged
from fanfold_server.infra.postgres.database import PLANNED_ONCE, Database, queries

_SQL = queries(__file__)
_CHANGES_AT_ONCE = 5_000


async def compact(database: Database) -> None:
    """Returns once the changes that were committed before it began are counted, by any process."""
    async with database.connection() as connection:
        newest = await connection.fetchval(_SQL["newest"])
    while newest:
        async with database.transaction(PLANNED_ONCE) as connection:
            await connection.execute(_SQL["lock"])
            ((taken, user_ids),) = await connection.fetch(_SQL["compact"], newest, _CHANGES_AT_ONCE)
            if user_ids:
                await record(connection, [NewJob(UsersChanged(user_ids), UsersChanged.queue)])
        if taken < _CHANGES_AT_ONCE:
            return
