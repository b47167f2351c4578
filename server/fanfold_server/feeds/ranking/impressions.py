"""The impression log: the posts that each reader has seen most lately."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)


class Sight(NamedTuple):
    dwell_ms: int
    # A serialised RankingFeatures.
    features: bytes
    # The position of the repost that it was seen through.
    repost: int | None


class Logged(NamedTuple):
    reader: int
    position: int
    # The reader, the post or its author is deleted.
    is_gone: bool
    user_id: str
    user_features_json: str | None
    post_id: str
    author_id: str
    post_features_json: str | None
    features: bytes
    seen_time: datetime
    dwell_ms: int
    liked: bool
    replied: bool


async def positions_of(connection: Connection, post_ids: Collection[str]) -> dict[str, int]:
    return {row[0]: row[1] for row in await connection.fetch(_SQL["positions_of"], list(post_ids))}


async def record(
    connection: Connection, reader: int, sights: Mapping[int, Sight], cap: int
) -> None:
    """`sights` are by position. The reader's row must be locked."""
    columns = zip(*sights.values(), strict=True)
    await connection.execute(_SQL["record"], reader, list(sights), *columns)
    await connection.execute(_SQL["trim"], reader, cap)


async def page(connection: Connection, reader: int, position: int, limit: int) -> list[Logged]:
    """Those after this reader's impression of this post."""
    return [Logged(*row) for row in await connection.fetch(_SQL["page"], reader, position, limit)]
