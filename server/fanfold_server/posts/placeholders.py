"""Placeholders: deleted posts that stand in for those which an import named but did not include.

Only a link leads to one. A lookup by ID skips it, so that the real post can still be created.

A post is *in doubt* if an import could not read its row, so it may not be public. Its placeholder
and all the posts below it then get a private account with no followers as their `root_author`. So
each reply and quote is shown only to its own author.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)
# That account's ID. It is too long for any call to name.
CLOSED_USER_ID = "-" * 129


class Placeholder(NamedTuple):
    position: int
    # The position of the first post that names it.
    first_reply: int | None


async def author(connection: Connection) -> int:
    """A deleted user with the empty ID, which no call can name."""
    if not (number := await connection.fetchval(_SQL["author"], "")):
        for user_id in "", CLOSED_USER_ID:
            await connection.execute(_SQL["add_author"], user_id)
        number = await connection.fetchval(_SQL["author"], "")
    return int(number)


async def add_doubts(connection: Connection, post_ids: Collection[str]) -> int:
    """Marks posts as in doubt, and returns how many are new.

    The placeholders' author must be locked.
    """
    return int(await connection.fetchval(_SQL["add_doubts"], sorted(post_ids))) if post_ids else 0


async def close_threads(
    connection: Connection, post_ids: Collection[str], quotes: Collection[int]
) -> list[int]:
    """Hides the replies and quotes below whichever of these placeholders are in doubt.

    It also hides those of `quotes` whose original is such a placeholder. Returns the changed posts.
    """
    tops = await connection.fetchval(_SQL["newly_in_doubt"], list(post_ids)) if post_ids else []
    if not tops and not quotes:
        return []
    arguments = tops, list(quotes), CLOSED_USER_ID
    return list(await connection.fetchval(_SQL["close_threads"], *arguments))


async def find(connection: Connection, post_ids: Collection[str]) -> dict[str, Placeholder]:
    rows = await connection.fetch(_SQL["find"], list(post_ids))
    return {post_id: Placeholder(*rest) for post_id, *rest in rows}


async def lock(
    connection: Connection, named: Collection[str], arriving: Collection[str]
) -> dict[str, Placeholder]:
    """Returns the placeholders among `named`.

    With them it locks every post that the `arriving` IDs can change: those that are stored, and
    those under a placeholder. It also locks the placeholders over the threads of `named`.
    """
    await connection.execute(_SQL["lock"], list(named), list(arriving))
    return await find(connection, named)


async def is_above(connection: Connection, placeholder: int, post: int) -> bool:
    """Whether the placeholder is the first post of that post's thread."""
    return bool(await connection.fetchval(_SQL["is_above"], placeholder, post))


async def remove(connection: Connection, positions: Collection[int]) -> None:
    if positions:
        await connection.execute(_SQL["remove"], list(positions))


async def moving_reposts(
    connection: Connection, moves: Mapping[int, int]
) -> dict[int, tuple[int, int]]:
    """The reposts that `moves` points at a new original.

    Returns each one's author and new original, by position, oldest first.
    """
    rows = await connection.fetch(_SQL["moving_reposts"], *_columns(moves))
    return {position: (author, original) for position, author, original in rows}


async def move_links(connection: Connection, moves: Mapping[int, int]) -> list[int]:
    """Points replies and reposts from each old position at the new one.

    Returns the changed posts.
    """
    changed = set(await connection.fetchval(_SQL["leave_threads"], list(moves)))
    for link in ("move_replies", "move_reposts"):
        changed.update(await connection.fetchval(_SQL[link], *_columns(moves)))
    await connection.execute(_SQL["find_roots"], sorted(changed))
    changed.update(await close_threads(connection, (), changed))
    return list(changed)


def _columns(moves: Mapping[int, int]) -> tuple[list[int], list[int]]:
    return list(moves), list(moves.values())
