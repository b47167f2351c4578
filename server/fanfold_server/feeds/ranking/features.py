"""What ranking reads about a reader, and the features that the app stores."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from fanfold_server.infra.postgres.database import Connection, columns, queries

_SQL = queries(__file__)

Features = Mapping[str, float]
# Whose features they are: (user, 0) for a user, or (author, position) for a post.
Owner = tuple[int, int]


class ReaderFeatures(NamedTuple):
    """What ranking knows of a reader."""

    # 0 for a reader who is unknown or deleted.
    reader: int
    # (author, affinity, is a close friend), by ascending author.
    affinities: Sequence[tuple[int, float, bool]]
    # Ascending big-endian positions.
    seen: bytes
    features: Mapping[str, float]


async def of(
    connection: Connection, user_id: str, half_life_days: float, limit: int
) -> ReaderFeatures:
    """With at most `limit` affinities: the close friends, and then the strongest."""
    row = await connection.fetchrow(_SQL["of"], user_id, half_life_days, limit)
    if row is None:
        return ReaderFeatures(reader=0, affinities=[], seen=b"", features={})
    reader, features, affinities, seen = row
    return ReaderFeatures(reader, affinities, seen or b"", json.loads(features or "{}"))


async def of_owners(connection: Connection, owners: Collection[Owner]) -> dict[Owner, Features]:
    """A deleted post is left out."""
    rows = await connection.fetch(_SQL["of_owners"], *columns(owners, 2))
    return {(user, post): json.loads(stored) for user, post, stored in rows if stored}


async def store(connection: Connection, features: Mapping[Owner, Features]) -> None:
    """Stores the features. A deleted post is skipped."""
    if values := [json.dumps(it) if it else None for it in features.values()]:
        await connection.execute(_SQL["store"], *columns(features, 2), values)
