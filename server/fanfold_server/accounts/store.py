"""Accounts' states, and the list of those whose cached posts may not know of a change yet."""

from collections.abc import Collection, Mapping, Sequence

from fanfold_server.events.users import Account
from fanfold_server.infra.postgres.database import Connection, columns, queries, row_count

_SQL = queries(__file__)


async def change(
    connection: Connection, accounts: Sequence[Account], positions: Sequence[int]
) -> None:
    """Stores each account's state, and lists it for every server until `forget_change`."""
    states = [(account.number, account.private, account.deleted) for account in accounts]
    await connection.execute(_SQL["change"], *columns(states, 3), positions)


async def payloads(connection: Connection, numbers: Collection[int]) -> dict[int, bytes]:
    rows = await connection.fetch(_SQL["payloads"], list(numbers)) if numbers else []
    return {row["number"]: row["payload"] for row in rows}


async def set_payloads(connection: Connection, by_number: Mapping[int, bytes]) -> None:
    if by_number:
        await connection.execute(_SQL["set_payloads"], list(by_number), list(by_number.values()))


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


async def feeds_of(connection: Connection, owner: int) -> list[str]:
    feed_ids: list[str] = await connection.fetchval(_SQL["feeds_of"], owner)
    return feed_ids
