"""The rows of follows, and of requests to follow."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from fanfold_server.graph import hides
from fanfold_server.graph.model import Follow, Following, Hidden, Hide, Pair
from fanfold_server.infra.postgres.database import Connection, columns, queries, sparse

_SQL = queries(__file__)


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
    hide_reposts: bool


class Relations(NamedTuple):
    follows: dict[Pair, Follow]
    # With the time at which each ends, in microseconds since 1970, or None.
    hides: dict[tuple[int, int, Hide], int | None]


async def of_pairs(connection: Connection, pairs: Collection[Pair]) -> Relations:
    """Each pair's follow or request, and the blocks and mutes between the two, either way."""
    follows, hidden = {}, {}
    rows = await connection.fetch(_SQL["of_pairs"], *columns(pairs, 2)) if pairs else []
    for one, other, kind, *rest in rows:
        if kind:
            hidden[one, other, Hide(kind)] = rest[1]
        else:
            follows[one, other] = Follow(*rest)
    return Relations(follows, hidden)


async def counts(connection: Connection, followers: Collection[int], up_to: int) -> dict[int, int]:
    """Of each one's follows and requests."""
    rows = await connection.fetch(_SQL["counts"], list(followers), up_to) if followers else []
    return {row["who"]: row["follows"] for row in rows}


async def insert(
    connection: Connection, follows: Mapping[Pair, Follow], user_ids: Mapping[int, str]
) -> None:
    """`user_ids` has each follower's."""
    if follows:
        followers, followees = columns(follows, 2)
        named = followers, followees, [user_ids[follower] for follower in followers]
        await connection.execute(_SQL["insert"], *named, *sparse(columns(follows.values(), 6)))


async def update(connection: Connection, follows: Mapping[Pair, Follow]) -> None:
    if follows:
        values = columns(follows.values(), 5)[1:]
        await connection.execute(_SQL["update"], *columns(follows, 2), *values)


async def delete(connection: Connection, pairs: Collection[Pair]) -> None:
    if pairs:
        await connection.execute(_SQL["delete"], *columns(pairs, 2))


async def following(
    connection: Connection, user_id: str, half_life_days: float, most_hidden: int
) -> Following:
    (row,) = await connection.fetch(_SQL["following"], user_id, half_life_days, most_hidden + 1)
    reader, authors, celebrities, pull_set_size, codes, *preferences = row
    unhidden = Following(reader, authors, celebrities, pull_set_size, (), (), *preferences)
    if not codes:
        return unhidden
    is_whole = len(codes) <= most_hidden
    blocked, muted = (
        Hidden.of(codes) if is_whole else await hides.among(connection, reader, authors)
    )
    # A block ends follows, but an import may have raced with it.
    hidden = blocked | muted
    return replace(
        unhidden,
        authors=[author for author in authors if author not in hidden],
        celebrities=[author for author in celebrities if author not in hidden],
        muted_follows=[author for author in authors if author in muted],
        # Two who block each other have the same code twice.
        hidden=sorted(set(codes)) if is_whole else None,
    )


async def relationship(
    connection: Connection, user_id: str, target_id: str, half_life_days: float
) -> Relationship:
    (row,) = await connection.fetch(_SQL["relationship"], user_id, target_id, half_life_days)
    return Relationship(*row)
