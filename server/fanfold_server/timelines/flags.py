"""The flags that operators change while servers run."""

from collections.abc import Sequence
from typing import NamedTuple

from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)


class Flags(NamedTuple):
    """None where the flag is not set, so that the setting of the same name applies."""

    celebrity_threshold: int | None = None
    active_window_days: float | None = None


async def update(connection: Connection, changes: Flags, reset: Sequence[str]) -> Flags:
    (row,) = await connection.fetch(_SQL["update"], *changes, reset)
    return Flags(*row)


async def backpressure_threshold(connection: Connection) -> int | None:
    threshold: int | None = await connection.fetchval(_SQL["backpressure_threshold"])
    return threshold


async def increase_backpressure(
    connection: Connection, setting: int, least: int, pause_seconds: float
) -> int | None:
    """Halves the celebrity threshold in force, down to `least`, unless that was just done."""
    threshold: int | None = await connection.fetchval(
        _SQL["increase_backpressure"], setting, least, pause_seconds
    )
    return threshold


async def end_backpressure(connection: Connection, calm_seconds: float) -> bool:
    return bool(await connection.fetchval(_SQL["end_backpressure"], calm_seconds))
