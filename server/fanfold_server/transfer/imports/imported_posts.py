"""What an import looks up about stored posts, and the hiding of those that are not public."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from fanfold_server.infra.postgres.database import Connection, queries
from fanfold_server.posts.placeholders import CLOSED_USER_ID

_SQL = queries(__file__)


class KnownPost(NamedTuple):
    position: int
    # What its ID stands for in a link or a reaction: itself or, for a repost, its original.
    subject: int
    subject_author: int
    # The first post of the subject's thread.
    root: int


async def known(connection: Connection, post_ids: Collection[str]) -> dict[str, KnownPost]:
    rows = await connection.fetch(_SQL["known"], sorted(post_ids))
    return {post_id: KnownPost(*rest) for post_id, *rest in rows}


async def expired(connection: Connection, post_ids: Collection[str]) -> set[str]:
    return set(await connection.fetchval(_SQL["expired"], sorted(post_ids)))


async def shorten(connection: Connection, expire_ms: Mapping[int, int]) -> None:
    """By position. It never puts off a post's expiry."""
    if expire_ms:
        await connection.execute(_SQL["shorten"], list(expire_ms), list(expire_ms.values()))


async def set_author_only(connection: Connection, wanted: Mapping[int, bool]) -> None:
    """By position. To hide a post, `placeholders.author` must have been called."""
    columns = list(wanted), list(wanted.values())
    await connection.execute(_SQL["set_author_only"], *columns, CLOSED_USER_ID)
