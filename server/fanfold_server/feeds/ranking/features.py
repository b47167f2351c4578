"""What ranking reads about a reader, and the features that the app stores."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)


class ReaderFeatures(NamedTuple):
    """What ranking knows of a reader."""

    # 0 for one who is unknown or deleted.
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


async def set_user_features(
    connection: Connection, user: int, features: Mapping[str, float]
) -> None:
    await connection.execute(_SQL["set_user_features"], user, _column(features))


async def set_post_features(
    connection: Connection, position: int, features: Mapping[str, float]
) -> bool:
    """False if the post is deleted."""
    return bool(await connection.fetchval(_SQL["set_post_features"], position, _column(features)))


def _column(features: Mapping[str, float]) -> str | None:
    return json.dumps(features) if features else None
