"""The rows of reactions, and the deltas that they add to their posts' counts."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from fanfold_server.infra.postgres.database import Connection, columns, queries

_SQL = queries(__file__)

# A user's number and a post's position.
Pair = tuple[int, int]


class Reaction(NamedTuple):
    kind: str
    # When it was made, since 1970. None for now.
    microseconds: int | None


class Reactions:
    """The reactions that one transaction changes. Their users must be locked."""

    def __init__(self, connection: Connection, stored: dict[Pair, Reaction]) -> None:
        self._connection = connection
        self._stored = stored
        self._changed: dict[Pair, Reaction | None] = {}

    @classmethod
    async def load(cls, connection: Connection, pairs: Collection[Pair]) -> "Reactions":
        # In the index's order, so that each probe finds its pages where the last one left them.
        rows = await connection.fetch(_SQL["of_pairs"], *columns(sorted(pairs), 2)) if pairs else []
        return cls(connection, {(user, post): Reaction(*rest) for user, post, *rest in rows})

    def get(self, pair: Pair) -> Reaction | None:
        return self._changed.get(pair, self._stored.get(pair))

    def set(self, pair: Pair, kind: str | None, microseconds: int | None = None) -> bool:
        """Returns whether that is a change. Another kind keeps the first reaction's time."""
        old = self.get(pair)
        if kind == (old and old.kind):
            return False
        self._changed[pair] = (
            Reaction(kind, old.microseconds if old else microseconds) if kind else None
        )
        return True

    async def store(self) -> None:
        if removed := [pair for pair in self._changed if pair in self._stored]:
            await self._connection.execute(_SQL["delete"], *columns(removed, 2))
        if added := [(*pair, *reaction) for pair, reaction in self._changed.items() if reaction]:
            await self._connection.execute(_SQL["insert"], *columns(added, 4))


async def newest(
    connection: Connection, user_ids: Sequence[str], limit: int
) -> list[list[tuple[int, str]]]:
    """For each user, their reactions to the newest posts, as (position, kind)."""
    return [found for (found,) in await connection.fetch(_SQL["newest"], user_ids, limit)]


async def among(connection: Connection, user_id: str, positions: Collection[int]) -> dict[int, str]:
    rows = await connection.fetch(_SQL["among"], user_id, list(positions))
    return {row["post"]: row["kind"] for row in rows}
