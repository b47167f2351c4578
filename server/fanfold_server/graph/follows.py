"""The follow graph, with its requests and affinities."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from fanfold_server.events.users import Account
from fanfold_server.graph import hides
from fanfold_server.graph.history import Standing
from fanfold_server.graph.model import Following, Hidden
from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)


class Cursor(NamedTuple):
    """The last follow that was read."""

    create_time: datetime
    tiebreak: int


class Relationship(NamedTuple):
    """Where one user stands with another. Nothing holds if either is deleted."""

    following: bool
    requested: bool
    followed_by: bool
    requested_by: bool
    blocking: bool
    blocked_by: bool
    muting: bool
    affinity: float
    close_friend: bool


START = Cursor(datetime(9999, 1, 1, tzinfo=UTC), 0)


async def insert(connection: Connection, follower: Account, followee: int) -> bool:
    """Stores a follow in place of its request. False if it stood already."""
    arguments = follower.number, followee, follower.user_id
    return bool(await connection.fetchval(_SQL["insert"], *arguments))


async def delete(connection: Connection, follower: int, followee: int) -> bool:
    """Ends a follow or a request. True if it was a follow."""
    return bool(await connection.fetchval(_SQL["delete"], follower, followee))


async def exists(connection: Connection, follower: int, followee: int) -> bool:
    return bool(await connection.fetchval(_SQL["exists"], follower, followee))


async def standing(connection: Connection, follower: int, followee: int) -> Standing:
    return Standing(await connection.fetchval(_SQL["standing"], follower, followee))


async def request(connection: Connection, follower: int, followee: int) -> None:
    await connection.execute(_SQL["request"], follower, followee)


async def drop_request(connection: Connection, follower: int, followee: int) -> None:
    await connection.execute(_SQL["drop_request"], follower, followee)


async def update(
    connection: Connection,
    follower: int,
    followee: int,
    affinity: float | None,
    close_friend: bool | None,
) -> bool:
    """None leaves a value as it is. False if there is no such follow."""
    arguments = follower, followee, affinity, close_friend
    return bool(await connection.fetchval(_SQL["update"], *arguments))


async def count_follows(connection: Connection, follower: int, up_to: int) -> int:
    """Requests count too, so that approving one never passes a limit."""
    count: int = await connection.fetchval(_SQL["count_follows"], follower, up_to)
    return count


async def following(
    connection: Connection, user_id: str, half_life_days: float, most_hidden: int
) -> Following:
    ((reader, authors, celebrities, pull_set_size, codes),) = await connection.fetch(
        _SQL["following"], user_id, half_life_days, most_hidden + 1
    )
    if not codes:
        return Following(reader, authors, celebrities, pull_set_size)
    is_whole = len(codes) <= most_hidden
    blocked, muted = (
        Hidden.of(codes) if is_whole else await hides.among(connection, reader, authors)
    )
    # A block ends follows, but an import may have raced with it.
    hidden = blocked | muted
    return Following(
        reader,
        [author for author in authors if author not in hidden],
        [author for author in celebrities if author not in hidden],
        pull_set_size,
        muted_follows=[author for author in authors if author in muted],
        # Two who block each other have the same code twice.
        hidden=sorted(set(codes)) if is_whole else None,
    )


async def relationship(
    connection: Connection, user_id: str, target_id: str, half_life_days: float
) -> Relationship:
    (row,) = await connection.fetch(_SQL["relationship"], user_id, target_id, half_life_days)
    return Relationship(*row)


async def follower_chunks(
    connection: Connection, starts: Sequence[tuple[int, Cursor]], limit: int
) -> list[tuple[list[str], Cursor]]:
    """For each author and cursor, the next followers' IDs and the cursor after them."""
    columns = zip(*((author, *after) for author, after in starts), strict=True)
    rows = await connection.fetch(_SQL["follower_chunks"], *columns, limit)
    return [(user_ids or [], Cursor(*last)) for user_ids, *last in rows]
