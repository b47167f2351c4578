"""The rows of decisions: the latest about each subject."""

from collections.abc import Collection

from fanfold_server.infra.postgres.database import Connection, columns, queries
from fanfold_server.moderation.model import Decision, Key, Kind, State

_SQL = queries(__file__)


async def lock(connection: Connection) -> None:
    """One lock for all, since a subject may have no row to lock, and these writes are few."""
    await connection.execute(_SQL["lock"])


async def now_ms(connection: Connection) -> int:
    return int(await connection.fetchval(_SQL["now"]))


async def find(connection: Connection, keys: Collection[Key]) -> dict[Key, Decision]:
    rows = await connection.fetch(_SQL["find"], *columns(keys, 2)) if keys else []
    found = (Decision(Kind(kind), name, State(state), *rest) for kind, name, state, *rest in rows)
    return {decision.key: decision for decision in found}


async def put(connection: Connection, decisions: Collection[Decision]) -> None:
    if decisions:
        await connection.execute(_SQL["put"], *columns(decisions, len(Decision._fields)))


async def ended(connection: Connection, limit: int) -> list[Key]:
    """The subjects whose timed state has ended, and is still stored."""
    return [(Kind(kind), subject) for kind, subject in await connection.fetch(_SQL["ended"], limit)]
