"""The queries that only an import needs: on many thousands of users, and for its job."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from fanfold_server.events import users
from fanfold_server.infra.postgres.database import Connection, queries
from fanfold_server.transfer.records import UserRecord

_SQL = queries(__file__)


class InUse(NamedTuple):
    """Whether there are any at all. A first import has none, and need not ask about each record."""

    versions: bool
    live_writes: bool
    restrictions: bool
    deferred_writes: bool


async def in_use(connection: Connection, import_id: str) -> InUse:
    (row,) = await connection.fetch(_SQL["in_use"], import_id)
    return InUse(*row)


async def find_users(connection: Connection, user_ids: Collection[str]) -> dict[str, int]:
    """Their numbers: negative for one who is deleted, and missing for one who is unknown."""
    asked = sorted(user_ids)
    found = await connection.fetchval(_SQL["numbers"], asked)
    return {user_id: number for user_id, number in zip(asked, found, strict=True) if number}


async def ensure_users(connection: Connection, user_ids: set[str]) -> dict[str, int]:
    """As `find_users`, creating those who are new."""
    numbers = await find_users(connection, user_ids)
    if missing := user_ids - numbers.keys():
        await users.add(connection, missing)
        numbers |= await find_users(connection, missing)
    return numbers


async def lock_users(connection: Connection, numbers: Collection[int]) -> None:
    """Takes the lock that their own writes take."""
    await connection.execute(_SQL["lock_users"], sorted(numbers))


async def add_users(connection: Connection, records: Sequence[UserRecord]) -> set[str]:
    """Returns those who were new."""
    private = [bool(it.private) for it in records]
    columns = [it.user_id for it in records], private, [it.deleted for it in records]
    return set(await connection.fetchval(_SQL["add_users"], *columns))


async def without_posts(connection: Connection, numbers: Sequence[int]) -> set[int]:
    """Those whose privacy covers no post, and cannot come to before the commit."""
    stopped = await connection.fetchval(_SQL["stop_posting"], numbers)
    return set(await connection.fetchval(_SQL["without_posts"], stopped))


async def unused_feeds(connection: Connection, numbers: Sequence[int]) -> set[int]:
    """Those that nobody follows or has posted in."""
    return set(await connection.fetchval(_SQL["unused_feeds"], numbers) if numbers else ())


async def flip_privacy(connection: Connection, numbers: Sequence[int]) -> None:
    await connection.execute(_SQL["flip_privacy"], numbers)


async def left_to_later_jobs(connection: Connection, position: int, most_jobs: int) -> set[int]:
    """The authors whose followers a job that has not begun will see to."""
    return set(await connection.fetchval(_SQL["left_to_later_jobs"], position, most_jobs))


async def following_any(
    connection: Connection, user_ids: Sequence[str], authors: Sequence[int]
) -> list[str]:
    found: list[str] = await connection.fetchval(_SQL["following_any"], user_ids, authors)
    return found
