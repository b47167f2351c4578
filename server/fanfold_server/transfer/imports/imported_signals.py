"""Stores features and impressions in bulk."""

import json
from collections.abc import Collection, Mapping, Sequence

from fanfold_server.events.live_writes import Pair
from fanfold_server.feeds.ranking import impressions
from fanfold_server.infra.postgres.database import Connection, queries, row_count

_SQL = queries(__file__)
_TRIM = queries(impressions.__file__)["trim"]

Features = Mapping[str, float]


async def features(connection: Connection, owners: Collection[Pair]) -> dict[Pair, Features]:
    """Each owner is a user and 0, or an author and their post. A deleted post is left out."""
    rows = await connection.fetch(_SQL["features"], *zip(*owners, strict=True)) if owners else []
    return {(user, post): json.loads(stored) for user, post, stored in rows if stored}


async def set_features(connection: Connection, by_owner: Mapping[Pair, Features]) -> None:
    values = [json.dumps(it) if it else None for it in by_owner.values()]
    await connection.execute(_SQL["set_features"], *zip(*by_owner, strict=True), values)


async def add_impressions(
    connection: Connection, rows: Sequence[Sequence[object]], cap: int
) -> int:
    """Takes (reader, post, repost, time, dwell, features). Returns how many were new."""
    added = row_count(await connection.execute(_SQL["add_impressions"], *zip(*rows, strict=True)))
    await connection.executemany(_TRIM, [(reader, cap) for reader in {row[0] for row in rows}])
    return added
