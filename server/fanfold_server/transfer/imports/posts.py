"""Imports posts."""

from collections.abc import Collection, Mapping

from fanfold_server.events import versions
from fanfold_server.events.types import (
    CountsImported,
    FollowsChanged,
    PostArrived,
    PostsRewritten,
    ThreadsChanged,
)
from fanfold_server.events.versions import Thing
from fanfold_server.infra.errors import AlreadyReposted
from fanfold_server.infra.feed_ids import is_topic
from fanfold_server.moderation import store as moderations
from fanfold_server.posts import deferred, placeholders
from fanfold_server.posts import store as posts
from fanfold_server.posts.arriving import join
from fanfold_server.posts.model import Content
from fanfold_server.posts.reposts import Reposts
from fanfold_server.posts.store import PostRow
from fanfold_server.transfer.imports import audiences, imported_posts
from fanfold_server.transfer.imports import store as imports
from fanfold_server.transfer.imports.author_only import least_visible, set_author_only
from fanfold_server.transfer.imports.batch import Batch
from fanfold_server.transfer.imports.existing_posts import ExistingPosts
from fanfold_server.transfer.imports.placing import LINKS, Placing
from fanfold_server.transfer.records import PostRecord


async def store_posts(batch: Batch, records: Mapping[int, PostRecord]) -> None:
    records = await least_visible(batch, await _expired_as_deleted(batch, records))
    connection, drafts = batch.connection, [record.draft for record in records.values()]
    is_lenient, nobody = batch.options.allow_missing_parents, 0
    if is_lenient or any(map(_may_be_hidden, records.values())):
        # First, since the empty ID sorts before every other.
        nobody = await placeholders.author(connection)
    author_ids = {it.draft.author_id for it in records.values() if not it.in_doubt}
    numbers = await imports.ensure_users(connection, author_ids | audiences.accounts_named(records))
    authors = {author_id: numbers[author_id] for author_id in author_ids}
    records, refused = await audiences.with_readers(connection, records)
    sound = {at: record for at, record in records.items() if not record.in_doubt}
    if others := {draft.author_id for draft in drafts} - {"", *authors}:
        authors |= await imports.find_users(connection, others)
    # Locking `nobody` keeps a doubt and its placeholder from missing each other.
    await imports.lock_users(connection, [nobody, *map(abs, authors.values())])
    own = {draft.post_id for draft in drafts}
    named = own | {getattr(draft, field) for draft in drafts for field in LINKS} - {""}
    sources = {group.number for record in sound.values() for group in record.readers.groups}
    sources.update(map(abs, authors.values()))
    places = await posts.places(connection, batch.settings, sources, post_ids=list(named))
    stored = places.taken_ids
    stand_ins = await placeholders.lock(connection, stored, own & stored)

    placing = Placing(batch, sound, authors, await imported_posts.known(connection, stored))
    await placing.run(stand_ins, nobody if is_lenient else 0)
    rows, in_use = placing.rows, await batch.in_use()
    if in_use.versions:
        rows = await _as_later_writes_left_them(batch, rows)
    rows = await _without_second_reposts(batch, rows)
    batch.tally.loaded = len(rows)
    batch.tally.missing_parents = len(placing.orphans & rows.keys())
    arrived = {it.post_id for it in rows.values()} & stand_ins.keys()
    await placeholders.remove(connection, [stand_ins[it].position for it in arrived])
    doubts = {at: record.draft.post_id for at, record in records.items() if record.in_doubt}
    unknown = await _add_doubts(batch, records, placing.known.keys())
    # Ahead of the pull set's lock, since it waits for live replies.
    closed = await placeholders.close_threads(connection, unknown, ())
    new_rows = [*placing.new_placeholders, *rows.values()]
    _, counted = await posts.insert(connection, new_rows, places.celebrities)
    moderated = await posts.adopt_moderations(connection, [it.post_id for it in rows.values()])
    moves = {stand_ins[it].position: placing.known[it].subject for it in arrived}
    await join(connection, batch.write, moves)
    closed += await placeholders.close_threads(
        connection,
        [it.post_id for it in placing.new_placeholders],
        [rows[at].position for at in placing.orphans & rows.keys() if rows[at].repost_of],
    )

    hidden = {row.position: True for at, row in rows.items() if records[at].author_only}
    existing = ExistingPosts(batch, placing.known, hidden)
    # A doubt has an author only if it deletes or hides its post.
    effects = [at for at, it in doubts.items() if records[at].draft.author_id and it not in unknown]
    await existing.revise(records, placing.repeats + effects)
    for at, error in refused.items():
        batch.tally.refuse(at, error)
    # A user who read a feed before being stored is cached as unknown, and would be a stranger.
    readers = {it for record in sound.values() for it in audiences.named_readers(record)}
    if readers := readers.union(moderated):
        (batch.write.emit if batch.tally.loaded else batch.write.confirm)(
            FollowsChanged([*readers])
        )
    new_ids = [row.post_id for row in rows.values()] if in_use.deferred_writes else []
    for post_id in await deferred.awaited_among(connection, new_ids):
        batch.write.emit(PostArrived(post_id))
    if rewritten := closed + existing.rewritten:
        batch.write.emit(PostsRewritten(rewritten))
    if existing.threads:
        batch.write.emit(ThreadsChanged(existing.threads))
    await set_author_only(batch, existing.author_only)
    if shown := [row.position for row in rows.values() if not row.deleted] + existing.restored:
        batch.write.emit(await posts.as_imported(connection, shown))
    if recounted := existing.recounted.union(counted):
        batch.write.emit(CountsImported(list(recounted)))


async def _expired_as_deleted(
    batch: Batch, records: Mapping[int, PostRecord]
) -> Mapping[int, PostRecord]:
    if not any(record.draft.expire_ms for record in records.values()):
        return records
    now_ms = await moderations.now_ms(batch.connection)
    return {
        at: it._replace(draft=it.draft._replace(content=Content()), deleted=True, restorable=False)
        if 0 < it.draft.expire_ms <= now_ms
        else it
        for at, it in records.items()
    }


def _may_be_hidden(record: PostRecord) -> bool:
    """Before its groups have been looked up."""
    return (
        record.in_doubt
        or record.author_only
        or not record.is_public
        or any(not is_topic(feed_id) for feed_id in record.draft.feed_ids)
    )


async def _add_doubts(
    batch: Batch, records: Mapping[int, PostRecord], stored: Collection[str]
) -> set[str]:
    """Marks the missing posts that may not be public as in doubt, and returns their IDs."""
    given, refused = set[str](), set[str]()
    for at, record in records.items():
        if record.draft.post_id in stored:
            continue
        if record.is_refused or (at in batch.tally.refused and not record.is_public):
            refused.add(record.draft.post_id)
        elif record.in_doubt:
            given.add(record.draft.post_id)
    batch.tally.loaded += await placeholders.add_doubts(batch.connection, given)
    await placeholders.add_doubts(batch.connection, refused)
    return given | refused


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
                deleted=True,
                restorable=True,
                text="",
                payload=b"",
                attachments=None,
                labels=None,
                mentions=None,
            )
    return rows


async def _without_second_reposts(batch: Batch, rows: dict[int, PostRow]) -> dict[int, PostRow]:
    pairs = {
        at: (row.author, row.repost_of)
        for at, row in rows.items()
        if row.is_repost and row.repost_of and not row.deleted
    }
    reposts = await Reposts.load(batch.connection, set(pairs.values()))
    for at, pair in pairs.items():
        try:
            reposts.add(*pair)
        except AlreadyReposted as error:
            del rows[at]
            batch.tally.refuse(at, error)
    return rows
