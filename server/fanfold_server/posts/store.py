"""The rows of posts, many at a time."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import asyncpg

from fanfold_server.events.types import Group, PostsImported
from fanfold_server.infra.postgres.database import Connection, columns, queries, sparse
from fanfold_server.infra.settings import Settings
from fanfold_server.media.model import Attachment
from fanfold_server.posts.model import EVERYONE, Audience, Content, Link, Post, Readers

_SQL = queries(__file__)
# So that a viral post's reactions do not slow down while its workers are behind.
_MAX_DELTAS_SUMMED = 1_000

# By counter.
Counts = dict[str, int]


class Subject(NamedTuple):
    """What a post ID stands for when a user acts on it: the post or, for a repost, its original."""

    link: Link
    # It is another user's, and it or its thread is not public.
    is_anothers_private_post: bool
    is_visible: bool
    # The user wrote it, but may not read the feeds that its thread is for.
    author_is_outside: bool


class Places(NamedTuple):
    """What decides where new posts go."""

    # Ascending. They hold the watermark back until the transaction ends.
    positions: list[int]
    # The authors and groups whose posts are pulled, and those whose pushes need several chunks.
    celebrities: set[int]
    large_fan_outs: set[int]
    taken_ids: set[str]
    # Those that a decision has come ahead of.
    moderated_ids: set[str]


class PostRow(NamedTuple):
    position: int
    author: int
    post_id: str
    text: str = ""
    payload: bytes = b""
    attachments: str | None = None
    labels: str | None = None
    mentions: str | None = None
    reply_to: int | None = None
    repost_of: int | None = None
    is_repost: bool = False
    deleted: bool = False
    restorable: bool = False
    placeholder: bool = False
    edit_microseconds: int | None = None
    arrival: int = 0
    # None for public, which spares most batches a column.
    audience: int | None = None
    feeds: str | None = None
    expire_ms: int | None = None

    @classmethod
    def of(cls, post: Post) -> "PostRow":
        return cls(
            *(post.position, post.author, post.post_id, *content_columns(post.content)),
            reply_to=post.reply_to.position if post.reply_to else None,
            repost_of=post.repost_of.position if post.repost_of else None,
            is_repost=post.is_repost,
            deleted=post.deleted,
            restorable=post.is_restorable,
            arrival=post.arrival,
            expire_ms=post.expire_ms or None,
        ).for_readers(post.readers)

    def for_readers(self, readers: Readers) -> "PostRow":
        if readers == EVERYONE:
            return self
        numbers = ",".join(str(group.number) for group in readers.groups)
        audience = None if readers.audience == Audience.PUBLIC else readers.audience
        return self._replace(audience=audience, feeds=f"{{{numbers}}}" if numbers else None)


async def places(
    connection: Connection,
    settings: Settings,
    authors: Collection[int],
    positions: int = 0,
    post_ids: Sequence[str] = (),
) -> Places:
    """One statement, since posting is the busiest write. `positions` is how many to take.

    Groups are given among the authors.
    """
    ((taken, followers, threshold, moderated, found),) = await connection.fetch(
        _SQL["places"], post_ids, list(authors), settings.celebrity_threshold, positions
    )
    counts = dict(zip(authors, followers, strict=True))
    return Places(
        found,
        celebrities={it for it in authors if counts[it] >= threshold},
        large_fan_outs={it for it in authors if settings.fanout_chunk < counts[it] < threshold},
        taken_ids=set(taken),
        moderated_ids=set(moderated),
    )


async def insert(
    connection: Connection, rows: Sequence[PostRow], celebrities: Collection[int]
) -> tuple[dict[int, tuple[int, int]], list[int]]:
    """Returns each reply's `replies_to` and `root` by position, and the posts whose counts rise."""
    if not rows:
        return {}, []
    ((replies, counted, _),) = await connection.fetch(
        _SQL["insert"], *sparse(columns(rows, len(PostRow._fields))), list(celebrities)
    )
    return {position: (answers, root) for position, answers, root in replies}, counted


async def at_positions(connection: Connection, positions: Sequence[int]) -> dict[int, Post]:
    rows = await connection.fetch(_SQL["at_positions"], positions) if positions else []
    return {row["position"]: _post(row) for row in rows}


async def at_position(connection: Connection, position: int) -> Post:
    return (await at_positions(connection, [position]))[position]


async def positions_of(connection: Connection, post_ids: Collection[str]) -> dict[str, int]:
    """Deleted posts have one too."""
    rows = await connection.fetch(_SQL["positions_of"], list(post_ids))
    return {row["post_id"]: row["position"] for row in rows}


async def lock(connection: Connection, post_ids: Sequence[str]) -> dict[str, Post]:
    """Those that are stored, by ID."""
    positions = await connection.fetchval(_SQL["lock"], post_ids) if post_ids else []
    return {post.post_id: post for post in (await at_positions(connection, positions)).values()}


async def lock_positions(connection: Connection, positions: Sequence[int]) -> None:
    await connection.execute(_SQL["lock_positions"], positions)


async def subjects(
    connection: Connection, asked: Collection[tuple[str, int]]
) -> dict[tuple[str, int], Subject]:
    """By a post's ID and a viewer. To the viewer 0, every post is visible."""
    rows = await connection.fetch(_SQL["subjects"], *columns(set(asked), 2)) if asked else []
    return {(row[0], row[1]): Subject(Link(*row[2:5]), *row[5:]) for row in rows}


async def admits(connection: Connection, position: int, user: int) -> bool:
    return bool(await connection.fetchval(_SQL["admits"], position, user))


async def set_contents(
    connection: Connection,
    contents: Mapping[int, Content],
    edit_microseconds: Mapping[int, int | None] | None = None,
) -> None:
    """Both are by position. With no times given, the posts count as edited now."""
    rows = [
        (position, *content_columns(content), (edit_microseconds or {}).get(position))
        for position, content in contents.items()
    ]
    if rows:
        await connection.execute(_SQL["set_contents"], *columns(rows, 7), edit_microseconds is None)


async def set_attachments(
    connection: Connection, position: int, attachments: Sequence[Attachment]
) -> None:
    """Unlike an edit, it leaves no `edit_time`."""
    await connection.execute(_SQL["set_attachments"], position, _attachments_column(attachments))


async def restore(connection: Connection, post: Post, content: Content) -> None:
    await connection.execute(_SQL["restore"], post.position, *content_columns(content))


async def delete(
    connection: Connection, restorable: Mapping[int, bool]
) -> tuple[set[int], list[int]]:
    """Takes each post's position, and whether a create with a higher version may bring it back.

    Returns those that were not deleted already, and the posts whose counts fall.
    """
    if not restorable:
        return set(), []
    for_now = [position for position, may_return in restorable.items() if may_return]
    ((gone, uncounted),) = await connection.fetch(_SQL["delete"], list(restorable), for_now)
    return set(gone), uncounted


async def leave_groups(connection: Connection, pairs: Collection[tuple[int, int]]) -> None:
    """Takes (group, position). The posts must be locked."""
    if pairs:
        await connection.execute(_SQL["leave_groups"], *columns(pairs, 2))


async def compact_counts(connection: Connection, positions: Sequence[int]) -> None:
    """Moves the deltas of these posts into their counts and popularity. It needs a transaction."""
    await lock_positions(connection, positions)
    await connection.execute(_SQL["compact_counts"], positions)


async def latest_counts(connection: Connection, positions: Collection[int]) -> dict[int, Counts]:
    """With the deltas that are still to be compacted. A deleted post has none."""
    rows = await connection.fetch(_SQL["latest_counts"], list(positions), _MAX_DELTAS_SUMMED)
    return {position: json.loads(counts) for position, counts in rows}


async def adopt_moderations(connection: Connection, post_ids: Sequence[str]) -> list[str]:
    """For new posts that were moderated or hidden before they came. Returns their authors.

    A post that has come as deleted for good keeps no reason.
    """
    return list(await connection.fetchval(_SQL["adopt_moderations"], post_ids))


async def is_hidden_from_author(connection: Connection, post: Post) -> bool:
    """Whether it or its author is HIDDEN by a moderator."""
    if not (post.moderation or post.author_moderation):
        return False
    query = _SQL["is_hidden_from_author"]
    return bool(await connection.fetchval(query, post.post_id, post.author_id))


async def set_expiry(connection: Connection, position: int, expire_ms: int) -> None:
    await connection.execute(_SQL["set_expiry"], position, expire_ms or None)


async def raise_revisions(connection: Connection, post_ids: Collection[str]) -> None:
    """For a change that their cached copies hold and their rows do not. They must be locked."""
    await connection.execute(_SQL["raise_revisions"], list(post_ids))


async def expired(connection: Connection, limit: int) -> list[str]:
    """The IDs of the posts that have expired, and are not erased yet."""
    return list(await connection.fetchval(_SQL["expired"], limit))


async def in_threads_of(connection: Connection, author: int, below: int, limit: int) -> list[int]:
    """Others' replies in the threads that this author began, newest first."""
    positions: list[int] = await connection.fetchval(_SQL["in_threads_of"], author, below, limit)
    return positions


async def in_group(connection: Connection, group: int, below: int, limit: int) -> list[int]:
    """Its posts, the deleted ones too, newest first."""
    positions: list[int] = await connection.fetchval(_SQL["in_group"], group, below, limit)
    return positions


async def with_posts_below(connection: Connection, positions: Sequence[int]) -> list[int]:
    """These posts, those that name them, and the replies at any depth under those."""
    return list(await connection.fetchval(_SQL["with_posts_below"], positions))


async def as_imported(connection: Connection, positions: Sequence[int]) -> PostsImported:
    """The event that makes these posts show in feeds, with no fan-out."""
    (row,) = await connection.fetch(_SQL["as_imported"], positions)
    return PostsImported(*row)


def content_columns(content: Content) -> tuple[str, bytes, str | None, str | None, str | None]:
    text, payload, attachments, labels, mentions = content
    return text, payload, _attachments_column(attachments), _to_json(labels), _to_json(mentions)


def _to_json(names: Sequence[str]) -> str | None:
    return json.dumps(names) if names else None


def _from_json(column: str | None) -> tuple[str, ...]:
    return tuple(json.loads(column)) if column else ()


def _readers(column: str) -> Readers:
    audience, rows, mentioned = json.loads(column)
    groups, deleted = [Group(*row[:-1]) for row in rows], [row[0] for row in rows if row[-1]]
    return Readers(audience, groups, tuple(filter(None, mentioned))).without(deleted)


def _attachments_column(attachments: Sequence[Attachment]) -> str | None:
    if not attachments:
        return None
    return json.dumps(
        [{name: it for name, it in one._asdict().items() if it} for one in attachments]
    )


def _post(row: asyncpg.Record) -> Post:
    attachments = json.loads(row["attachments"]) if row["attachments"] else ()
    moderation = dict(row["moderation"] or ())
    return Post(
        position=row["position"],
        post_id=row["post_id"],
        author=row["author"],
        author_id=row["user_id"],
        content=Content(
            *(row["text"], row["payload"], tuple(Attachment(**it) for it in attachments)),
            labels=_from_json(row["labels"]),
            mentioned_user_ids=_from_json(row["mentions"]),
        ),
        pulled=row["pulled"],
        deleted=row["deleted"],
        is_restorable=row["restorable"],
        author_is_private=row["private"],
        reply_to=row["reply_to"] and Link(*row["reply_to"]),
        repost_of=row["repost_of"] and Link(*row["repost_of"]),
        is_repost=row["is_repost"],
        replies_to=row["answers"],
        root_author=row["root_author"],
        root_is_private=bool(row["root_is_private"]),
        root=row["root"] or 0,
        readers=_readers(row["readers"]) if row["readers"] else EVERYONE,
        thread_readers=row["thread_readers"] and _readers(row["thread_readers"]),
        has_been_in_a_group=row["has_been_in_a_group"],
        is_author_only=row["author_only"],
        arrival=row["arrival"] or 0,
        expire_ms=row["expire_ms"] or 0,
        moderation=moderation.get("post", 0),
        author_moderation=moderation.get("user", 0),
        is_hidden_reply="reply" in moderation,
        counts=json.loads(row["counts"]) if row["counts"] else {},
        revision=row["revision"],
        edit_time=row["edit_time"],
        features=json.loads(row["features"]) if row["features"] else {},
    )
