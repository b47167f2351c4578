"""The versioned changes of follows, and of accounts' privacy."""

from collections.abc import Sequence
from typing import NamedTuple

from fanfold_server.events.users import Account
from fanfold_server.graph.history import Outcome, Privacy, Step
from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)


class Asker(NamedTuple):
    number: int
    user_id: str
    standing: int
    steps: list[Step]


async def of_follow(connection: Connection, follower: int, followee: int) -> list[Step]:
    return [Step(*row) for row in await connection.fetch(_SQL["of_follow"], follower, followee)]


async def store_follow(
    connection: Connection, follower: int, followee: int, steps: Sequence[Step]
) -> None:
    await connection.execute(_SQL["store_follow"], follower, followee, *zip(*steps, strict=True))


async def asked_between(
    connection: Connection, followee: int, first: int, last: int
) -> list[Asker]:
    """Who asked to follow at one of these versions."""
    rows = await connection.fetch(_SQL["asked_between"], followee, first, last)
    return [Asker(row[0], row[1], row[2], [Step(*step) for step in row[3]]) for row in rows]


async def move_askers(
    connection: Connection, followee: int, moved: Sequence[tuple[Asker, Outcome]]
) -> None:
    rows = [(asker.number, asker.user_id, *outcome) for asker, outcome in moved]
    await connection.execute(_SQL["move_askers"], followee, *zip(*rows, strict=True))


async def of_privacy(connection: Connection, account: Account) -> Privacy:
    rows = await connection.fetch(_SQL["of_privacy"], account.number)
    return Privacy([(version, private) for version, private in rows], account.private)


async def add_privacy(connection: Connection, account: int, version: int, private: bool) -> None:
    await connection.execute(_SQL["add_privacy"], account, version, private)
