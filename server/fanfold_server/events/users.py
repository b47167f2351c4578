"""The users that writes name: each ID's compact number, its state, and its locks.

A user's follows, blocks, reactions and versions change only while that user's row is locked.
"""

from collections.abc import Collection
from typing import NamedTuple

from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)


class Account(NamedTuple):
    number: int
    user_id: str
    private: bool
    deleted: bool
    erased: bool


NOBODY = Account(0, "", private=False, deleted=False, erased=False)


async def get(connection: Connection, user_id: str) -> Account | None:
    row = await connection.fetchrow(_SQL["get"], user_id)
    return Account(*row) if row else None


async def add(connection: Connection, user_ids: Collection[str]) -> list[str]:
    """Stores those who are new, and returns them."""
    added: list[str] = await connection.fetchval(_SQL["add"], user_ids)
    return added


async def add_and_pin(connection: Connection, user_ids: Collection[str]) -> list[str]:
    """As `add`. It then waits until it can keep all of them from being erased."""
    added = await add(connection, user_ids)
    await connection.execute(_SQL["pin"], user_ids)
    return added


async def lock(connection: Connection, user_ids: Collection[str]) -> dict[str, Account]:
    rows = await connection.fetch(_SQL["lock"], list(user_ids))
    return {row["user_id"]: Account(*row) for row in rows}
