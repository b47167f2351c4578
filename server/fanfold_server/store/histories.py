"""The versioned changes of follows, and of accounts' privacy."""

from collections.abc import Sequence

from fanfold_server.follow_history import Privacy, Step
from fanfold_server.model import Account
from fanfold_server.store.database import Connection, queries

_SQL = queries("histories")


async def of_follow(connection: Connection, follower: int, followee: int) -> list[Step]:
    return [Step(*row) for row in await connection.fetch(_SQL["of_follow"], follower, followee)]


async def store_follow(
    connection: Connection, follower: int, followee: int, steps: Sequence[Step]
) -> None:
    await connection.execute(_SQL["store_follow"], follower, followee, *zip(*steps, strict=True))


async def asked_from(
    connection: Connection, followee: int, version: int
) -> list[tuple[Account, list[Step]]]:
    """Who asked to follow at this version or later, with all their steps."""
    rows = await connection.fetch(_SQL["asked_from"], followee, version)
    return [(Account(*account), [Step(*step) for step in steps]) for *account, steps in rows]


async def of_privacy(connection: Connection, account: Account) -> Privacy:
    rows = await connection.fetch(_SQL["of_privacy"], account.number)
    return Privacy([(version, private) for version, private in rows], account.private)


async def add_privacy(connection: Connection, account: int, version: int, private: bool) -> None:
    await connection.execute(_SQL["add_privacy"], account, version, private)
