"""The rule that a user has at most one repost of a post."""

from collections.abc import Collection, Hashable
from typing import NamedTuple

from fanfold_server.infra.errors import AlreadyReposted
from fanfold_server.infra.postgres.database import Connection, columns, queries

_SQL = queries(__file__)


class Repost(NamedTuple):
    position: int
    post_id: str


_NOT_STORED_YET = Repost(0, "")


class Reposts:
    """The reposts that stand, for some users and originals. The users must be locked."""

    def __init__(self, standing: dict[tuple[int, int], Repost]) -> None:
        self._standing = standing

    @classmethod
    async def load(cls, connection: Connection, pairs: Collection[tuple[int, int]]) -> "Reposts":
        """Each pair is a user's number and an original's position."""
        rows = await connection.fetch(_SQL["standing"], *columns(pairs, 2)) if pairs else []
        return cls({(user, original): Repost(*rest) for user, original, *rest in rows})

    def standing(self, user: int, original: int) -> Repost | None:
        return self._standing.get((user, original))

    def add(self, user: int, original: int) -> None:
        """Call it before a repost is stored, restored or moved to this original."""
        if (user, original) in self._standing:
            raise AlreadyReposted
        self._standing[user, original] = _NOT_STORED_YET

    def remove(self, user: int, original: int) -> None:
        self._standing.pop((user, original), None)


def reposting(user_id: str) -> Hashable:
    """For `Change.owned`. Two IDs can stand for one original, so a user's reposts take turns."""
    return "reposts of", user_id
