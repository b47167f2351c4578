"""Stores records in bulk, and remembers the batches of unfinished imports."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import asyncpg

from fanfold_server.errors import Raced
from fanfold_server.model import Account, Hide
from fanfold_server.records import BatchKey, FollowRecord, Refusal, UserRecord
from fanfold_server.store import erasure, users
from fanfold_server.store.database import Connection, queries, row_count

_SQL = queries("imports")

Pair = tuple[int, int]


class StoredAccount(NamedTuple):
    account: Account
    privacy_has_versions: bool
    has_posts: bool


class KnownPost(NamedTuple):
    author: int
    # What its ID stands for in a link or a reaction: itself or, for a repost, its original.
    subject: int
    subject_author: int


class PostRow(NamedTuple):
    position: int
    author: int
    pulled: bool
    post_id: str
    text: str
    payload: bytes
    attachments: str | None
    reply_to: int | None
    answers: int
    repost_of: int | None
    is_repost: bool
    deleted: bool
    restorable: bool
    edit_microseconds: int | None


async def begin(connection: Connection) -> None:
    await connection.execute(_SQL["plan_for_growth"])
    await erasure.put_off(connection)


async def recall(connection: Connection, batch: BatchKey) -> dict[int, Refusal] | None:
    stored = await connection.fetchval(_SQL["recall"], *batch)
    return stored and {int(at): Refusal(*it) for at, it in json.loads(stored).items()}


async def remember(connection: Connection, batch: BatchKey, refused: Mapping[int, Refusal]) -> None:
    await connection.execute(_SQL["remember"], *batch, json.dumps(refused))


async def forget(connection: Connection, import_id: str) -> None:
    await connection.execute(_SQL["forget"], import_id)


async def purge(connection: Connection, limit: int) -> int:
    return row_count(await connection.execute(_SQL["purge"], limit))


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


async def add_users(connection: Connection, records: Sequence[UserRecord]) -> set[str]:
    """Those that were new."""
    private = [bool(it.private) for it in records]
    columns = [it.user_id for it in records], private, [it.deleted for it in records]
    return set(await connection.fetchval(_SQL["add_users"], *columns))


async def stored_accounts(connection: Connection, user_ids: Sequence[str]) -> list[StoredAccount]:
    rows = await connection.fetch(_SQL["accounts"], user_ids)
    return [StoredAccount(Account(*row[:5]), *row[5:]) for row in rows]


async def stop_posting(connection: Connection, user_ids: Sequence[str]) -> None:
    await connection.execute(_SQL["stop_posting"], user_ids)


async def flip_privacy(connection: Connection, numbers: Sequence[int]) -> None:
    await connection.execute(_SQL["flip_privacy"], numbers)


async def blocked(connection: Connection, pairs: Sequence[Pair]) -> list[int]:
    """The indexes of those with a block between them."""
    found: list[int] = await connection.fetchval(_SQL["blocked"], *zip(*pairs, strict=True))
    return found


async def add_follows(connection: Connection, follows: Mapping[Pair, FollowRecord]) -> int:
    follower_ids, _, *details = zip(*follows.values(), strict=True)
    loaded: int = await connection.fetchval(
        _SQL["follows"], *zip(*follows, strict=True), follower_ids, *details
    )
    return loaded


async def add_hides(connection: Connection, kind: Hide, times: Mapping[Pair, int | None]) -> int:
    """A new block ends the follows between the two."""
    columns = *zip(*times, strict=True), list(times.values())
    loaded: int = await connection.fetchval(_SQL["hides"], *columns, kind)
    return loaded


async def known_posts(connection: Connection, post_ids: Collection[str]) -> dict[str, KnownPost]:
    rows = await connection.fetch(_SQL["known_posts"], sorted(post_ids))
    return {post_id: KnownPost(*rest) for post_id, *rest in rows}


async def reposted(connection: Connection, pairs: Sequence[Pair]) -> set[Pair]:
    """Of these (author, original), those that have a repost."""
    rows = await connection.fetch(_SQL["reposted"], *zip(*pairs, strict=True)) if pairs else []
    return {(author, original) for author, original in rows}


async def celebrities(connection: Connection, authors: Collection[int], threshold: int) -> set[int]:
    return set(await connection.fetchval(_SQL["celebrities"], sorted(authors), threshold))


async def add_posts(connection: Connection, rows: Sequence[PostRow]) -> list[int]:
    """Returns the posts whose counts they raise."""
    try:
        counted: list[int] = await connection.fetchval(_SQL["posts"], *zip(*rows, strict=True))
    except asyncpg.UniqueViolationError:
        raise Raced from None
    await connection.execute(_SQL["join_pull_set"], list({it.author for it in rows if it.pulled}))
    return counted


async def add_reactions(
    connection: Connection, rows: Sequence[tuple[int, int, str, int | None]]
) -> tuple[int, list[int]]:
    """Takes (actor, post, kind, time). Returns how many were new, and their posts."""
    ((loaded, positions),) = await connection.fetch(_SQL["reactions"], *zip(*rows, strict=True))
    return loaded, positions


async def left_to_later_jobs(connection: Connection, position: int, most_jobs: int) -> set[int]:
    """The authors whose followers a job that has not begun will see to."""
    return set(await connection.fetchval(_SQL["left_to_later_jobs"], position, most_jobs))


async def following_any(
    connection: Connection, user_ids: Sequence[str], authors: Sequence[int]
) -> list[str]:
    found: list[str] = await connection.fetchval(_SQL["following_any"], user_ids, authors)
    return found
