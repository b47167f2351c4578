"""The affinity that a follower earns for an author by reacting, replying, reposting and quoting."""

from collections.abc import Collection
from typing import NamedTuple

from fanfold_server.events.transaction import Transaction
from fanfold_server.infra.postgres.database import columns, queries

_SQL = queries(__file__)


class Earning(NamedTuple):
    user: int
    author: int
    # 1, or -1 to take back what is left of an earlier 1.
    amount: int
    # When the user did it, since 1970. None for now.
    microseconds: int | None = None


async def earn(transaction: Transaction, earnings: Collection[Earning]) -> None:
    if earnings:
        half_life_days = transaction.settings.affinity_half_life_days
        await transaction.connection.execute(_SQL["earn"], *columns(earnings, 4), half_life_days)
