"""The stored histories of versioned follows, and of accounts' privacy."""

from collections.abc import Collection, Mapping, Sequence

from fanfold_server.events.users import Account
from fanfold_server.graph.history import Privacy, Step
from fanfold_server.graph.model import Pair
from fanfold_server.infra.postgres.database import Connection, columns, queries

_SQL = queries(__file__)


async def of_follows(connection: Connection, pairs: Collection[Pair]) -> dict[Pair, list[Step]]:
    rows = await connection.fetch(_SQL["of_follows"], *columns(pairs, 2))
    return {(one, other): [Step(*step) for step in steps] for one, other, steps in rows}


async def store_follows(connection: Connection, steps: Mapping[Pair, Sequence[Step]]) -> None:
    """Each pair's steps take the place of its stored ones."""
    if rows := [(*pair, *step) for pair, its_steps in steps.items() for step in its_steps]:
        await connection.execute(_SQL["clear_follows"], *columns(steps, 2))
        await connection.execute(_SQL["add_steps"], *columns(rows, 5))


async def askers(connection: Connection, followee: int, first: int, last: int) -> dict[int, str]:
    """By number, the ID of each user who asked to follow at one of these versions."""
    rows = await connection.fetch(_SQL["askers"], followee, first, last)
    return {row["number"]: row["user_id"] for row in rows}


async def of_privacy(connection: Connection, accounts: Collection[Account]) -> dict[int, Privacy]:
    is_private = {account.number: account.private for account in accounts}
    rows = await connection.fetch(_SQL["of_privacy"], list(is_private))
    return {number: Privacy(changes, is_private[number]) for number, changes in rows}


async def add_privacy(connection: Connection, changes: Collection[tuple[int, int, bool]]) -> None:
    """Takes (account, version, is private)."""
    if changes:
        await connection.execute(_SQL["add_privacy"], *columns(changes, 3))
