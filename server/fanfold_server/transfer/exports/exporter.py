"""Reads what is stored as the records that an import takes: a page of them, or one snapshot."""

import json
from collections.abc import AsyncGenerator, Callable, Collection, Sequence
from typing import Any, NamedTuple

from fanfold.v1.admin_pb2 import Records
from fanfold_hotpath.tokens import Signer
from fanfold_server.events import users
from fanfold_server.infra.errors import Exhausted, NotFound
from fanfold_server.infra.feed_ids import account_of
from fanfold_server.infra.postgres.database import Connection, Database
from fanfold_server.infra.settings import Settings
from fanfold_server.posts.placeholders import CLOSED_USER_ID
from fanfold_server.transfer.exports import messages as make
from fanfold_server.transfer.exports import store

# Each holds a connection, and keeps Postgres from clearing out dead rows.
MAX_SNAPSHOTS = 2
MAX_ROWS = 5_000
# With one more record, still well under gRPC's default limit of 4 MiB.
_MAX_PAGE_BYTES = 2 << 20
# These reveal what others did, such as moderating the user or removing them as a follower.
_NOT_FOR_ONE_USER = "moderations", "reply_hides", "versions", "deferred_writes"
# In a page token, a feed's account is named by a NUL, which no ID has, and the feed's own ID.
_FEED_MARK = "\0"


class _Table(NamedTuple):
    name: str
    # Adds a row to the kind's field of `Records`, and returns the new message.
    add: Callable[..., Any]
    max_rows: int = MAX_ROWS
    arguments: Sequence[object] = ()


# Which of a kind's tables, and the cursor in it. None for its start.
_Place = tuple[int, store.Cursor | None]


class RecordExport:
    def __init__(
        self, database: Database, snapshots: Database, signer: Signer, settings: Settings
    ) -> None:
        self._database = database
        self._snapshots = snapshots
        self._signer = signer
        self._open_snapshots = 0
        # How long Postgres lets a snapshot idle. The stream's own limit comes first, so this
        # matters only if the process freezes.
        self._pause_seconds = settings.slow_watcher_seconds + settings.postgres_timeout_seconds
        self._tables = _tables_by_kind(settings.affinity_half_life_days)

    async def page(self, kind: str, user_id: str, size: int, token: str) -> tuple[Records, str]:
        """Also returns the next page's token."""
        context = "export", kind, user_id
        place: _Place = (0, None)
        if token:
            at, after = json.loads(self._signer.verify("page_token", token, *context))
            place = at, _respelt(after, _FEED_MARK, account_of(""))
        async with self._database.connection() as connection:
            user = await _number_of(connection, user_id)
            records, end = await self._read(connection, kind, user, size, place)
        if end is None:
            return records, ""
        end = end[0], _respelt(end[1], account_of(""), _FEED_MARK)
        return records, self._signer.sign(json.dumps(end, ensure_ascii=False).encode(), *context)

    async def snapshot(self, kinds: Collection[str], user_id: str) -> AsyncGenerator[Records, None]:
        """One transaction, which a pooler keeps on one connection, read a page at a time."""
        if self._open_snapshots >= MAX_SNAPSHOTS:
            message = f"this server is running {MAX_SNAPSHOTS} exports already"
            raise Exhausted("TOO_MANY_EXPORTS", message, retry_seconds=5)
        self._open_snapshots += 1
        try:
            async with self._snapshots.snapshot() as connection:
                await store.allow_pauses(connection, self._pause_seconds)
                user = await _number_of(connection, user_id)
                for kind in self._tables:
                    place: _Place | None = (0, None) if not kinds or kind in kinds else None
                    while place:
                        records, place = await self._read(connection, kind, user, MAX_ROWS, place)
                        if getattr(records, kind):
                            yield records
        finally:
            self._open_snapshots -= 1

    async def _read(
        self, connection: Connection, kind: str, user: int | None, size: int, place: _Place
    ) -> tuple[Records, _Place | None]:
        records, (at, after), tables = Records(), place, self._tables[kind]
        if user and kind in _NOT_FOR_ONE_USER:
            return records, None
        name, add, max_rows, arguments = tables[at]
        after, size = after or store.start(name, user), min(size, max_rows)
        field, width, page_bytes = getattr(records, kind), len(after), 0
        rows = await store.rows(connection, name, after, user, size, *arguments)
        for count, row in enumerate(rows, 1):
            if row[width] is not None and row[width + 1] is not None:
                page_bytes += add(field, *row[width:]).ByteSize()
            if count == size or page_bytes > _MAX_PAGE_BYTES:
                return records, (at, row[:width])
        return records, (at + 1, None) if at + 1 < len(tables) else None


def _tables_by_kind(half_life_days: float) -> dict[str, list[_Table]]:
    """In the order in which to import them."""
    return {
        "users": [_Table("users", make.user, 1_000, [CLOSED_USER_ID])],
        "feeds": [_Table("feeds", make.feed, 1_000)],
        "follows": [
            _Table("follows", make.follow, arguments=[half_life_days]),
            _Table("requests", make.request),
        ],
        "blocks": [_Table("hides", make.hide, arguments=["block"])],
        "mutes": [_Table("hides", make.hide, arguments=["mute"])],
        "muted_keywords": [_Table("muted_keywords", make.keyword)],
        "moderations": [_Table("moderations", make.moderation, arguments=[["user", "post"]])],
        "reply_hides": [_Table("moderations", make.reply_hide, arguments=[["reply"]])],
        "posts": [_Table("posts", make.post, 1_000), _Table("posts_in_doubt", make.post_in_doubt)],
        "feed_items": [
            _Table("list_authors", make.list_author),
            _Table("collected_posts", make.collected_post),
        ],
        "reactions": [_Table("reactions", make.reaction)],
        "features": [_Table(name, make.features) for name in ("user_features", "post_features")],
        "seen_posts": [_Table("seen_posts", make.seen_post)],
        "versions": [
            _Table("source_versions", make.version),
            # First, since a follow's steps are judged by them.
            _Table("privacy_changes", make.version),
            _Table("follow_changes", make.version),
            _Table("live_writes", make.live_write),
        ],
        "deferred_writes": [_Table("deferred_writes", make.deferred_write, 500)],
    }


def _respelt(cursor: store.Cursor | None, old: str, new: str) -> store.Cursor | None:
    """Replaces the start of each ID that begins with `old` and goes on."""
    return cursor and [
        new + it[len(old) :] if isinstance(it, str) and it != old and it.startswith(old) else it
        for it in cursor
    ]


async def _number_of(connection: Connection, user_id: str) -> int | None:
    if not user_id:
        return None
    if (account := await users.get(connection, user_id)) is None:
        raise NotFound("USER_NOT_FOUND", "user_id names no user")
    return account.number
