"""Deferred writes: versioned writes that wait for a post which has not arrived yet.

A post can also wait for one of its groups, by the ID of that group's account.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from fanfold_server.events.changes import NewJob, Write
from fanfold_server.events.transaction import record
from fanfold_server.events.types import PostArrived, PostAwaited
from fanfold_server.infra.postgres.database import Connection, Database, columns, queries
from fanfold_server.media.model import Attachment
from fanfold_server.posts.model import RARE_FIELDS, Post

_SQL = queries(__file__)
# The `awaited` of an edit that would leave its post blank or too large, and waits for other edits.
OTHER_EDITS = ""


class Kind(StrEnum):
    """These values are stored in Postgres."""

    CREATE = "create"
    EDIT = "edit"
    REACT = "react"
    UNDO_REPOST = "undo_repost"
    FEATURES = "features"
    # Adds a post to a feed, or removes it. Its actor is the feed's account.
    ITEM = "item"


class DeferredWrite(NamedTuple):
    awaited: str
    actor: int
    kind: str
    post_id: str
    version: int
    arguments: dict[str, Any]
    actor_id: str = ""
    # Rises each time that the write is deferred again.
    turn: int = 0


def to_json(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Converts fields of a post's content to values that JSON can hold."""
    return {name: it.hex() if name == "payload" else it for name, it in fields.items()}


def from_json(arguments: Mapping[str, Any]) -> dict[str, Any]:
    fields = {name: arguments[name] for name in ("text", "payload") if name in arguments}
    if "payload" in fields:
        fields["payload"] = bytes.fromhex(fields["payload"])
    if "attachments" in arguments:
        fields["attachments"] = tuple(Attachment(*it) for it in arguments["attachments"])
    return fields | {name: tuple(arguments[name]) for name in RARE_FIELDS if name in arguments}


async def add(connection: Connection, write: DeferredWrite) -> None:
    await connection.execute(_SQL["add"], *write[:5], json.dumps(write.arguments))


async def defer(
    connection: Connection,
    write: Write[Any],
    kind: Kind,
    post_id: str,
    arguments: dict[str, Any],
    awaited: str = "",
    actor: int = 0,
) -> None:
    """Keeps a versioned write until its own post, or else the `awaited` one, has come."""
    assert write.version is not None
    awaited = awaited or post_id
    actor = actor or write.user.number
    await add(connection, DeferredWrite(awaited, actor, kind, post_id, write.version, arguments))
    write.confirm(PostAwaited(awaited))


async def release_for(connection: Connection, writes: Sequence[Write[Any]]) -> None:
    """Releases what was waiting for the posts that these versioned creates have stored."""
    made = {it.result.post_id: it for it in writes if it.version is not None and it.result}
    awaited = await awaited_among(connection, list(made))
    for post_id, write in made.items():
        if post_id in awaited:
            write.emit(PostArrived(post_id))
        else:
            write.confirm(PostAwaited(post_id))


async def awaited_among(connection: Connection, post_ids: Sequence[str]) -> set[str]:
    """Which of these posts are now stored and have deferred writes waiting for them."""
    return set(await connection.fetchval(_SQL["awaited_among"], post_ids) if post_ids else ())


async def queue_releases(database: Database, post_ids: Sequence[str]) -> None:
    """Runs after the commit of a post, and after the commit of a write that waits for one.

    If the two overlapped, neither transaction saw the other. Whichever looks last here sees both.
    """
    async with database.connection() as connection:
        await _queue(connection, await awaited_among(connection, post_ids))


async def queue_missed_releases(connection: Connection) -> None:
    """Catches posts that came with no release: by an unversioned or interrupted write."""
    unqueued = await connection.fetchval(_SQL["sample"])
    await _queue(connection, await awaited_among(connection, unqueued))


async def _queue(connection: Connection, post_ids: Collection[str]) -> None:
    await record(connection, [NewJob(PostArrived(it), PostArrived.queue) for it in post_ids])


async def ready(connection: Connection, awaited: str, limit: int) -> list[DeferredWrite]:
    rows = [DeferredWrite(*row) for row in await connection.fetch(_SQL["ready"], awaited, limit)]
    return [it._replace(arguments=json.loads(str(it.arguments))) for it in rows]


async def remove(connection: Connection, writes: Sequence[DeferredWrite]) -> None:
    """A write that has been deferred again since it was read stays."""
    await connection.executemany(_SQL["remove"], [(*write[:5], write.turn) for write in writes])


async def empty(connection: Connection, deleted: Sequence[tuple[int, str, int]]) -> None:
    """Erases the content of writes that wait for deleted posts.

    Each item is (author, post ID, highest version).
    """
    if deleted:
        await connection.executemany(_SQL["empty"], deleted)


async def erase_reasons(connection: Connection, post_ids: Sequence[str]) -> None:
    """Erases what moderators wrote of those of these deferred posts whose authors are deleted."""
    if post_ids:
        await connection.execute(_SQL["erase_reasons"], post_ids)


async def take_unfit_edits(
    connection: Connection, posts: Sequence[Post]
) -> dict[str, list[tuple[int, dict[str, Any]]]]:
    """Removes the edits that wait for others. Returns their versions and fields, by post ID."""
    edits = defaultdict(list)
    if asked := [(post.author, post.post_id) for post in posts]:
        for row in await connection.fetch(_SQL["take_unfit_edits"], *columns(asked, 2)):
            edits[row["post_id"]].append((row["version"], from_json(json.loads(row["arguments"]))))
    return edits


async def any_being_released(connection: Connection, deferred_by_ms: int) -> bool:
    return bool(await connection.fetchval(_SQL["any_being_released"], deferred_by_ms))


async def count(connection: Connection, up_to: int) -> int:
    waiting: int = await connection.fetchval(_SQL["count"], up_to)
    return waiting


async def is_waiting(connection: Connection, user_id: str, post_id: str, version: int) -> bool:
    """`user_id` is empty for a post's features."""
    return bool(await connection.fetchval(_SQL["is_waiting"], user_id, post_id, version))


async def expire(connection: Connection, days: float, limit: int) -> list[dict[str, Any]]:
    """Drops the writes that have waited this long, and describes each for the log."""
    rows = await connection.fetch(_SQL["expire"], round(days * 86_400_000), limit)
    return [dict(row) for row in rows]
