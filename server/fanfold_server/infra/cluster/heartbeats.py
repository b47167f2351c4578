"""Heartbeats, which show when Postgres has gone back in time, and the namespaces left unused."""

from collections.abc import Collection
from typing import NamedTuple

import asyncpg

from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)


class Heartbeat(NamedTuple):
    """A row that Postgres holds for as long as it has not gone back in time."""

    number: int
    time_ms: int


_NOT_A_WHOLE_PRIMARY = (
    asyncpg.CannotConnectNowError,
    asyncpg.InvalidSchemaNameError,
    asyncpg.UndefinedFunctionError,
    asyncpg.UndefinedTableError,
)


class Checked(NamedTuple):
    cache_namespace: str
    # Identifies this run of the Postgres server: see `fanfold.incarnation` in the migrations.
    incarnation: str
    heartbeat: Heartbeat


async def check(
    connection: Connection,
    namespace: str,
    checked: str | None,
    remembered: Collection[Heartbeat],
    seconds: float,
) -> Checked | None:
    """Checks that Postgres still has the `remembered` heartbeats, and adds a new one if it is due.

    If it has gone back, the result has a new namespace. None on a standby, or during a restore.
    """
    numbers, times_ms = [it.number for it in remembered], [it.time_ms for it in remembered]
    try:
        ((current, incarnation, *heartbeat),) = await connection.fetch(
            _SQL["check"], namespace, checked, numbers, times_ms, int(seconds * 1000)
        )
    except _NOT_A_WHOLE_PRIMARY:
        return None
    return Checked(current, incarnation, Heartbeat(*heartbeat))


async def claim_former_namespace(connection: Connection) -> tuple[str, int] | None:
    """Claims an old namespace whose keys are due to be deleted.

    Also returns the time, in Unix ms.
    """
    row = await connection.fetchrow(_SQL["claim_former"])
    return (row[0], row[1]) if row else None


async def forget_former_namespace(connection: Connection, namespace: str) -> None:
    await connection.execute(_SQL["forget_former"], namespace)
