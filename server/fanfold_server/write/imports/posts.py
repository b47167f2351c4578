"""Imports posts."""

from collections import defaultdict, deque
from collections.abc import Mapping

from fanfold_server.errors import (
    AlreadyReposted,
    PostIdTaken,
    PostNotFound,
    TimeIsFull,
)
from fanfold_server.model import Content, JobKind
from fanfold_server.records import PostRecord
from fanfold_server.store import backdating, held, imports, versions
from fanfold_server.store.imports import KnownPost, PostRow
from fanfold_server.store.posts import attachments_column
from fanfold_server.store.versions import Thing
from fanfold_server.write.imports.batch import Batch

_LINKS = "reply_to_post_id", "repost_of_post_id"


async def store_posts(batch: Batch, records: Mapping[int, PostRecord]) -> None:
    connection, drafts = batch.connection, [record.draft for record in records.values()]
    authors = await imports.ensure_users(connection, {draft.author_id for draft in drafts})
    await imports.lock_users(connection, [abs(number) for number in authors.values()])
    named = {getattr(draft, field) for draft in drafts for field in ("post_id", *_LINKS)} - {""}
    known = await imports.known_posts(connection, named)
    rows = await _placed(batch, _new(batch, records, authors, known), authors, known)
    rows = await _without_second_reposts(batch, await _as_later_writes_left_them(batch, rows))
    if not rows:
        return
    threshold = batch.settings.celebrity_threshold
    pulled = await imports.celebrities(connection, {it.author for it in rows.values()}, threshold)
    routed = [it._replace(pulled=True) if it.author in pulled else it for it in rows.values()]
    counted = await imports.add_posts(connection, routed)
    batch.tally.loaded = len(rows)
    await held.queue_releases_among(connection, [row.post_id for row in routed])
    live = {at: row for at, row in rows.items() if not row.deleted}
    await batch.add_job(
        JobKind.IMPORTED_POSTS,
        pushed_by=sorted({row.author for row in live.values()} - pulled),
        pulled_from=list(pulled),
        user_ids=list({records[at].draft.author_id for at in live}),
        parents=list({row.reply_to for row in live.values() if row.reply_to}),
    )
    if counted:
        await batch.add_job(JobKind.IMPORTED_COUNTS, positions=counted, user_ids=[])


def _new(
    batch: Batch,
    records: Mapping[int, PostRecord],
    authors: Mapping[str, int],
    known: Mapping[str, KnownPost],
) -> dict[int, PostRecord]:
    owners = {post_id: post.author for post_id, post in known.items()}
    new = {}
    for at, record in records.items():
        author, post_id = authors[record.draft.author_id], record.draft.post_id
        if post_id in owners:
            if owners[post_id] != abs(author):
                batch.tally.refuse(at, PostIdTaken())
        else:
            owners[post_id], new[at] = abs(author), record
    return new


async def _placed(
    batch: Batch,
    records: Mapping[int, PostRecord],
    authors: Mapping[str, int],
    known: dict[str, KnownPost],
) -> dict[int, PostRow]:
    """Gives each a position and its links. A post waits for those that it names."""
    wishes = [
        backdating.Wish(it.draft.post_id, it.draft.microseconds or 0, it.sequence)
        for it in records.values()
    ]
    found = await backdating.free_positions(batch.connection, wishes)
    positions = dict(zip(records, found, strict=True))
    rows, ready = {}, deque(records)
    waiting: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    while ready:
        draft = records[at := ready.popleft()].draft
        absent = [it for it in _LINKS if (name := getattr(draft, it)) and name not in known]
        if absent:
            waiting[getattr(draft, absent[0])].append((at, absent[0]))
        elif (position := positions[at]) is None:
            batch.tally.refuse(at, TimeIsFull())
        else:
            rows[at] = row = _row(records[at], position, authors[draft.author_id], known)
            itself = KnownPost(row.author, position, row.author)
            known[draft.post_id] = known[draft.repost_of_post_id] if row.is_repost else itself
            ready.extend(child for child, _ in waiting.pop(draft.post_id, ()))
    for orphans in waiting.values():
        for at, field in orphans:
            batch.tally.refuse(at, PostNotFound(field))
    return dict(sorted(rows.items()))


def _row(record: PostRecord, position: int, author: int, known: Mapping[str, KnownPost]) -> PostRow:
    # A deleted user's post is stored as deleted, so that others' replies to it stand.
    draft, deleted, author = record.draft, record.deleted or author < 0, abs(author)
    parent, original = known.get(draft.reply_to_post_id), known.get(draft.repost_of_post_id)
    text, payload, attachments = Content() if deleted else draft.content
    return PostRow(
        position=position,
        author=author,
        pulled=False,
        post_id=draft.post_id,
        text=text,
        payload=payload,
        attachments=attachments_column(attachments),
        reply_to=parent.subject if parent else None,
        answers=parent.subject_author if parent and parent.subject_author != author else 0,
        repost_of=original.subject if original else None,
        # A deleted quote has no content either, and its replies must stay its own.
        is_repost=draft.content.is_blank and not record.deleted,
        deleted=deleted,
        restorable=False,
        edit_microseconds=record.edit_microseconds,
    )


async def _as_later_writes_left_them(batch: Batch, rows: dict[int, PostRow]) -> dict[int, PostRow]:
    """A delete with a `source_version` may have come first."""
    asked: list[tuple[int, tuple[int, Thing, str | int]]] = []
    for at, row in rows.items():
        asked.append((at, (row.author, Thing.DELETED, row.post_id)))
        if row.is_repost and row.repost_of:
            asked.append((at, (row.author, Thing.UNREPOSTED, row.repost_of)))
    for place in await versions.claimed(batch.connection, [question for _, question in asked]):
        at, _ = asked[place]
        if not rows[at].deleted:
            rows[at] = rows[at]._replace(
                deleted=True, restorable=True, text="", payload=b"", attachments=None
            )
    return rows


async def _without_second_reposts(batch: Batch, rows: dict[int, PostRow]) -> dict[int, PostRow]:
    reposts = {
        at: (row.author, row.repost_of)
        for at, row in rows.items()
        if row.is_repost and row.repost_of and not row.deleted
    }
    taken = await imports.reposted(batch.connection, list(reposts.values()))
    for at, pair in reposts.items():
        if pair in taken:
            del rows[at]
            batch.tally.refuse(at, AlreadyReposted())
        taken.add(pair)
    return rows
