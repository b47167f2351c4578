"""Pages through what is stored, as the records that an import takes."""

import struct

from asyncpg import Record

from fanfold.v1.admin_pb2 import ExportRecordsResponse, ImportedPost, Records
from fanfold_hotpath.tokens import Signer
from fanfold_server.cache.wire import attachment_message
from fanfold_server.config import Settings
from fanfold_server.errors import NotFound
from fanfold_server.model import SEQUENCE_BITS, Post, milliseconds_of
from fanfold_server.store import exports, users
from fanfold_server.store.database import Connection, Database

# Whether the follows are done and the requests begun, and then the store's cursor.
_TOKEN = struct.Struct(">?qq")
_MAX_POSTS = 1_000
# Under gRPC's default limit of 4 MiB.
_MAX_PAGE_BYTES = 3 << 20


class RecordExport:
    def __init__(self, database: Database, signer: Signer, settings: Settings) -> None:
        self._database = database
        self._signer = signer
        self._half_life_days = settings.affinity_half_life_days

    async def page(self, kind: str, user_id: str, size: int, token: str) -> ExportRecordsResponse:
        context, reply = ("records", kind, user_id), ExportRecordsResponse()
        async with self._database.connection() as connection:
            user = await _number_of(connection, user_id)
            at_requests, after = False, exports.start(user)
            if token:
                at_requests, first, second = _TOKEN.unpack(
                    self._signer.verify("page_token", token, *context)
                )
                after = first, second
            if kind == "posts":
                end = await _add_posts(connection, reply.records, after, user, size)
            else:
                table = "requests" if at_requests else kind
                end = await self._add_rows(connection, reply.records, table, after, user, size)
        if end is None and kind == "follows" and not at_requests:
            at_requests, end = True, exports.start(user)
        if end:
            reply.next_page_token = self._signer.sign(_TOKEN.pack(at_requests, *end), *context)
        return reply

    async def _add_rows(
        self,
        connection: Connection,
        records: Records,
        kind: str,
        after: exports.Cursor,
        user: int | None,
        size: int,
    ) -> exports.Cursor | None:
        table, *more = {
            "follows": ("follows", self._half_life_days),
            "blocks": ("hides", "block"),
            "mutes": ("hides", "mute"),
        }.get(kind, (kind,))
        rows = await exports.rows(connection, str(table), after, user, size, *more)
        for row in rows:
            _add_row(records, kind, row)
        return (rows[-1][0], rows[-1][1]) if len(rows) == size else None


async def _number_of(connection: Connection, user_id: str) -> int | None:
    if not user_id:
        return None
    if (account := await users.get(connection, user_id)) is None:
        raise NotFound("USER_NOT_FOUND", "user_id names no user")
    return account.number


def _add_row(records: Records, kind: str, row: Record) -> None:
    if kind == "users":
        records.users.add(user_id=row[2], private=row[3], deleted=row[4])
        return
    _, _, user_id, other_id, create_time, *rest = row
    if user_id is None or other_id is None:
        return
    common = {"user_id": user_id, "create_time": create_time}
    match kind, rest:
        case "follows", [affinity, close_friend, earned]:
            records.follows.add(
                **common,
                target_id=other_id,
                affinity=affinity or None,
                close_friend=close_friend or None,
                earned_affinity=earned,
            )
        case "requests", _:
            records.follows.add(**common, target_id=other_id, requested=True)
        case "reactions", [reaction]:
            records.reactions.add(**common, post_id=other_id, kind=reaction)
        case _:
            getattr(records, kind).add(**common, target_id=other_id)


async def _add_posts(
    connection: Connection, records: Records, after: exports.Cursor, user: int | None, size: int
) -> exports.Cursor | None:
    size, page_bytes = min(size, _MAX_POSTS), 0
    found = await exports.oldest_posts(connection, after[1], user, size)
    for count, post in enumerate(found, 1):
        records.posts.append(message := _post(post))
        page_bytes += message.ByteSize()
        if count == size or page_bytes > _MAX_PAGE_BYTES:
            return 0, post.position
    return None


def _post(post: Post) -> ImportedPost:
    text, payload, attachments = post.content
    has_failed = attachments and all(it.failure for it in attachments) and not (text or payload)
    message = ImportedPost(
        post_id=post.post_id,
        author_id=post.author_id,
        reply_to_post_id=post.reply_to.post_id if post.reply_to else "",
        repost_of_post_id=post.repost_of.post_id if post.repost_of else "",
        deleted=post.deleted or bool(has_failed),
        sequence=post.position % (1 << SEQUENCE_BITS),
    )
    message.create_time.FromMilliseconds(milliseconds_of(post.position))
    if message.deleted:
        return message
    if post.edit_time:
        message.edit_time.FromDatetime(post.edit_time)
    message.text, message.payload = text, payload
    served = [it for it in attachments if it.url]
    # Left blank it could pass for a repost. With its unready uploads, an import refuses it by name.
    kept = served if served or text or payload else attachments
    message.attachments.extend(attachment_message(it._replace(upload_id="")) for it in kept)
    return message
