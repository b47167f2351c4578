"""Accounts: each user ID's compact number, and its state."""

from collections.abc import Collection
from typing import NamedTuple

from fanfold_server.infra.postgres.database import Connection, queries, row_count

_SQL = queries(__file__)


class Account(NamedTuple):
    number: int
    user_id: str
    private: bool
    deleted: bool
    erased: bool


async def ensure(connection: Connection, user_ids: Collection[str]) -> dict[str, int]:
    """The users' numbers, creating those who are new."""
    # Looking first spares identity values, which a conflicting insert would burn.
    numbers = await _find(connection, list(user_ids))
    if missing := [user_id for user_id in user_ids if user_id not in numbers]:
        await insert(connection, missing)
        numbers |= await _find(connection, missing)
    return numbers


async def insert(connection: Connection, user_ids: list[str]) -> None:
    await connection.execute(_SQL["insert"], user_ids)


async def get(connection: Connection, user_id: str) -> Account | None:
    row = await connection.fetchrow(_SQL["get"], user_id)
    return Account(*row) if row else None


async def lock(connection: Connection, user_ids: Collection[str]) -> dict[str, Account]:
    """Makes these users' other locking writes wait for the transaction."""
    rows = await connection.fetch(_SQL["lock"], list(user_ids))
    return {row["user_id"]: Account(*row) for row in rows}


async def pin(connection: Connection, user_id: str) -> Account:
    """Makes only the user's erasure wait for the transaction."""
    (row,) = await connection.fetch(_SQL["pin"], user_id)
    return Account(*row)


async def change(connection: Connection, account: Account, position: int) -> None:
    """Stores the account's state, and lists it for every server until `forget_change`."""
    state = account.private, account.deleted
    await connection.execute(_SQL["change"], account.number, *state, position)


async def count_changed(connection: Connection) -> int:
    count: int = await connection.fetchval(_SQL["count_changed"])
    return count


async def forget_change(
    connection: Connection, author: int, position: int, after_seconds: float
) -> None:
    """Does nothing if the account has changed again since that position."""
    await connection.execute(_SQL["forget_change"], author, position, after_seconds)


async def purge(connection: Connection, limit: int) -> int:
    return row_count(await connection.execute(_SQL["purge"], limit))


async def _find(connection: Connection, user_ids: list[str]) -> dict[str, int]:
    return {row[0]: row[1] for row in await connection.fetch(_SQL["find"], user_ids)}
