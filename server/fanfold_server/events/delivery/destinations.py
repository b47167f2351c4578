"""The places that events are sent to, and what Postgres remembers about each."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Protocol

from fanfold.v1 import admin_pb2 as pb
from fanfold_server.events import log
from fanfold_server.infra.positions import TOP
from fanfold_server.infra.postgres.database import Connection, Database, queries

_SQL = queries(__file__)
REGISTER_SECONDS = 10
# Several times that, so that a destination stays configured between two calls of `register`.
_CONFIGURED_SECONDS = 60


class Name(StrEnum):
    """Not the URL or the topic, so that correcting one of those loses no event."""

    WEBHOOK = "webhook"
    KAFKA = "kafka"


class NotDelivered(Exception):
    """Its text is the cause, and is safe to log."""


class Destination(Protocol):
    name: Name
    # The numbers of the EventTypes that it wants. If empty, it wants all.
    types: Collection[int]
    batch_size: int

    async def send(self, events: Sequence[pb.Event]) -> None:
        """Returns once the receiver has them all, or else raises, within a bounded time."""

    async def close(self) -> None: ...


async def register(database: Database, name: Name) -> None:
    """Notes that this process has the destination configured. A new one starts from now."""
    async with database.connection() as connection:
        if await connection.fetchval(_SQL["still_configured"], name, _CONFIGURED_SECONDS):
            return
    newest = await log.newest(database)
    async with database.connection() as connection:
        await connection.execute(_SQL["add"], name, _CONFIGURED_SECONDS, newest)


async def purge_delivered(days: float, connection: Connection, limit: int) -> int:
    """Deletes old events, except those that a destination is still waiting for."""
    up_to = await connection.fetchval(_SQL["least_delivered"], days)
    return await log.purge(days, connection, limit, TOP if up_to is None else up_to)


async def lag_seconds(connection: Connection, retention_days: float) -> dict[str, float]:
    """For each destination that events are kept for, the age of the first that it has not had."""
    return {row[0]: row[1] for row in await connection.fetch(_SQL["lags"], retention_days)}
