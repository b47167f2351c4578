"""Stores users, follows, blocks, mutes and reactions in bulk."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from asyncpg import Record

from fanfold_server.accounts import erasure
from fanfold_server.events import users
from fanfold_server.events.live_writes import Pair
from fanfold_server.graph.model import Hide
from fanfold_server.infra.postgres.database import Connection, queries
from fanfold_server.transfer.records import UserRecord

_SQL = queries(__file__)


class FollowRow(NamedTuple):
    requested: bool
    microseconds: int | None
    affinity: float
    close_friend: bool
    # Only a new follow takes it.
    earned: float = 0


async def begin(connection: Connection) -> None:
    await connection.execute(_SQL["plan_for_growth"])
    await erasure.put_off(connection)


async def find_users(connection: Connection, user_ids: Collection[str]) -> dict[str, int]:
    """Their numbers: negative for one who is deleted, and missing for one who is unknown."""
    asked = sorted(user_ids)
    found = await connection.fetchval(_SQL["numbers"], asked)
    return {user_id: number for user_id, number in zip(asked, found, strict=True) if number}


async def ensure_users(connection: Connection, user_ids: set[str]) -> dict[str, int]:
    """As `find_users`, creating those who are new."""
    numbers = await find_users(connection, user_ids)
    if missing := user_ids - numbers.keys():
        await users.insert(connection, list(missing))
        numbers |= await find_users(connection, missing)
    return numbers


async def lock_users(connection: Connection, numbers: Collection[int]) -> None:
    """Takes the lock that their own writes take."""
    await connection.execute(_SQL["lock_users"], sorted(numbers))


async def add_users(connection: Connection, records: Sequence[UserRecord]) -> int:
    """Returns how many were new."""
    private = [bool(it.private) for it in records]
    columns = [it.user_id for it in records], private, [it.deleted for it in records]
    added: int = await connection.fetchval(_SQL["add_users"], *columns)
    return added


async def without_posts(connection: Connection, numbers: Sequence[int]) -> set[int]:
    """Those whose privacy covers no post, and cannot come to before the commit."""
    stopped = await connection.fetchval(_SQL["stop_posting"], numbers)
    return set(await connection.fetchval(_SQL["without_posts"], stopped))


async def flip_privacy(connection: Connection, numbers: Sequence[int]) -> None:
    await connection.execute(_SQL["flip_privacy"], numbers)


async def blocked(connection: Connection, pairs: Sequence[Pair]) -> list[int]:
    """The indexes of those with a block between them."""
    found: list[int] = await connection.fetchval(_SQL["blocked"], *zip(*pairs, strict=True))
    return found


async def stored_follows(connection: Connection, pairs: Collection[Pair]) -> dict[Pair, FollowRow]:
    """Requests too."""
    rows = await _of_pairs(connection, "stored_follows", pairs)
    return {(follower, followee): FollowRow(*rest) for follower, followee, *rest in rows}


async def set_follows(
    connection: Connection, follows: Mapping[Pair, FollowRow], follower_ids: Mapping[int, str]
) -> None:
    followers, followees = zip(*follows, strict=True)
    named = followers, followees, [follower_ids[it] for it in followers]
    await connection.execute(_SQL["set_follows"], *named, *zip(*follows.values(), strict=True))


async def stored_hides(connection: Connection, kind: Hide, pairs: Collection[Pair]) -> set[Pair]:
    return {(one, other) for one, other in await _of_pairs(connection, "stored_hides", pairs, kind)}


async def add_hides(connection: Connection, kind: Hide, times: Mapping[Pair, int | None]) -> int:
    """A new block ends the follows between the two."""
    columns = *zip(*times, strict=True), list(times.values())
    loaded: int = await connection.fetchval(_SQL["hides"], *columns, kind)
    return loaded


async def stored_reactions(connection: Connection, pairs: Collection[Pair]) -> dict[Pair, str]:
    """The kind of each (actor, post) that has one."""
    rows = await _of_pairs(connection, "stored_reactions", pairs)
    return {(actor, post): kind for actor, post, kind in rows}


async def add_reactions(
    connection: Connection, rows: Sequence[tuple[int, int, str, int | None]]
) -> None:
    """Takes (actor, post, kind, time) of new ones."""
    if rows:
        await connection.execute(_SQL["reactions"], *zip(*rows, strict=True))


async def left_to_later_jobs(connection: Connection, position: int, most_jobs: int) -> set[int]:
    """The authors whose followers a job that has not begun will see to."""
    return set(await connection.fetchval(_SQL["left_to_later_jobs"], position, most_jobs))


async def following_any(
    connection: Connection, user_ids: Sequence[str], authors: Sequence[int]
) -> list[str]:
    found: list[str] = await connection.fetchval(_SQL["following_any"], user_ids, authors)
    return found


async def _of_pairs(
    connection: Connection, query: str, pairs: Collection[Pair], *more: object
) -> list[Record]:
    # In the index's order, so that each probe finds its pages where the last one left them.
    columns = zip(*sorted(pairs), strict=True)
    return await connection.fetch(_SQL[query], *columns, *more) if pairs else []
