"""Reactions, and the affinity that they earn."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple

from fanfold_server.infra.positions import milliseconds_of
from fanfold_server.infra.postgres.database import Connection, queries
from fanfold_server.posts.model import Post

_SQL = queries(__file__)


class Reaction(NamedTuple):
    kind: str
    create_time: datetime


async def get(connection: Connection, actor: int, post: int) -> Reaction | None:
    row = await connection.fetchrow(_SQL["get"], actor, post)
    return Reaction(*row) if row else None


async def replace(
    connection: Connection, actor: int, post: int, old_kind: str | None, new_kind: str | None
) -> None:
    """None stands for no reaction."""
    await connection.execute(_SQL["set"], actor, post, new_kind, old_kind)


async def earn(connection: Connection, actor: int, author: int, half_life_days: float) -> None:
    """Adds 1 to the actor's affinity for the author, if they follow them."""
    await connection.execute(_SQL["earn"], actor, [author], 1, None, half_life_days)


async def take_back(
    connection: Connection, actor: int, author: int, earned_at: datetime, half_life_days: float
) -> None:
    """Takes away what is left of that 1."""
    await connection.execute(_SQL["earn"], actor, [author], -1, earned_at, half_life_days)


async def earn_by(connection: Connection, post: Post, amount: int, half_life_days: float) -> None:
    """For those whom a post replies to, reposts or quotes: 1 as it comes, and -1 as it goes."""
    if authors := [link.author for link in post.links]:
        # Rounded up, so that a follow of the same millisecond comes first.
        made = datetime.fromtimestamp(
            (milliseconds_of(post.arrival or post.position) + 1) / 1000, UTC
        )
        await connection.execute(_SQL["earn"], post.author, authors, amount, made, half_life_days)


async def newest(connection: Connection, user_id: str, limit: int) -> list[tuple[int, str]]:
    """The user's reactions to the newest posts, as (position, kind)."""
    return [(post, kind) for post, kind in await connection.fetch(_SQL["newest"], user_id, limit)]


async def among(connection: Connection, user_id: str, positions: Collection[int]) -> dict[int, str]:
    rows = await connection.fetch(_SQL["among"], user_id, list(positions))
    return {row["post"]: row["kind"] for row in rows}
