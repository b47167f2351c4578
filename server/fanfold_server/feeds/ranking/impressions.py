"""The impression log: the posts that each reader has seen most recently."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from fanfold_server.infra.postgres.database import Connection, columns, queries

_SQL = queries(__file__)


class Impression(NamedTuple):
    dwell_ms: int
    # A serialised RankingFeatures.
    features: bytes
    # The position of the repost that it was seen through.
    repost: int | None
    # Only for an imported impression: when it was seen, since 1970.
    microseconds: int | None = None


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


async def record(
    connection: Connection, seen: Mapping[tuple[int, int], Impression], cap: int
) -> tuple[int, set[int]]:
    """Stores impressions, keyed by reader and position. Returns how many rows it wrote, and the
    readers who have seen a new post or dwelt longer on one.

    The readers must be locked. An imported impression never changes one that is stored.
    """
    if not seen:
        return 0, set()
    rows = [(*pair, *impression) for pair, impression in seen.items()]
    ((written, readers),) = await connection.fetch(_SQL["record"], *columns(rows, 6))
    await connection.executemany(_SQL["trim"], [(it, cap) for it in {reader for reader, _ in seen}])
    return written, set(readers)


async def page(connection: Connection, reader: int, position: int, limit: int) -> list[Logged]:
    """The impressions that sort after this reader and position."""
    return [Logged(*row) for row in await connection.fetch(_SQL["page"], reader, position, limit)]
