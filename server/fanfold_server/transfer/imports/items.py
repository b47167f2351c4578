"""Imports the authors of lists, and the posts of collections."""

from collections.abc import Mapping

from fanfold_server.events import feeds
from fanfold_server.events.feeds import Kind
from fanfold_server.events.types import FeedsChanged
from fanfold_server.events.versions import Thing
from fanfold_server.infra.cluster import clock
from fanfold_server.infra.errors import NewerWrite, PostNotFound, UserDeleted, WrongKindOfFeed
from fanfold_server.infra.positions import SEQUENCE_BITS
from fanfold_server.named_feeds.collections import Collections, ItemKey, position_at
from fanfold_server.transfer.imports import imported_posts, store
from fanfold_server.transfer.imports.batch import Batch
from fanfold_server.transfer.imports.relations import store_follows
from fanfold_server.transfer.records import FollowRecord, ItemRecord


async def store_items(batch: Batch, records: Mapping[int, ItemRecord]) -> None:
    connection = batch.connection
    named = await batch.feeds_among({at: record.account_id for at, record in records.items()})
    authors = await store.ensure_users(connection, {it.author_id for it in records.values()} - {""})
    await store.lock_users(connection, [feed.number for feed in named.values()])
    for at, record in batch.not_refused(records).items():
        kind, field = (
            (Kind.LIST, "an author_id") if record.author_id else (Kind.COLLECTION, "a post_id")
        )
        if named[record.account_id].kind not in (kind, None):
            batch.tally.refuse(at, WrongKindOfFeed("feed_id", f"{kind}, to take {field}"))
        elif authors.get(record.author_id, 0) < 0:
            batch.tally.refuse(at, UserDeleted("author_id"))
    records = batch.not_refused(records)
    # A list follows its authors.
    follows = {
        at: FollowRecord(record.account_id, record.author_id, record.microseconds)
        for at, record in records.items()
        if record.author_id
    }
    await store_follows(batch, follows)
    if collected := {at: record for at, record in records.items() if record.post_id}:
        await _collect(batch, collected)


async def _collect(batch: Batch, records: Mapping[int, ItemRecord]) -> None:
    connection, tally, keys = batch.connection, batch.tally, dict[int, ItemKey]()
    # Read under the lock, for their sizes.
    named = await feeds.of(connection, {record.account_id for record in records.values()})
    known = await imported_posts.known(connection, {it.post_id for it in records.values()})
    for at, record in records.items():
        if post := known.get(record.post_id):
            keys[at] = named[record.account_id].number, post.subject
        else:
            tally.refuse(at, PostNotFound())
    if not keys:
        return
    collections = Collections(connection, named.values())
    await collections.load(distinct := set(keys.values()))
    live, changed = await batch.live_writes(Thing.ITEM, distinct), False
    now = await clock.next_positions(connection, len(keys))
    wishes = {at: min(_wish(records[at]) or it, it) for at, it in zip(keys, now, strict=True)}
    await collections.look_up({(feed, wishes[at]) for at, (feed, _) in keys.items()})
    for at, key in keys.items():
        microseconds, old = records[at].microseconds, collections.positions.get(key)
        is_moved = batch.options.overwrite and microseconds and old != wishes[at]
        if key in live.versioned or (old and not is_moved):
            continue
        if live.came_after(key, microseconds):
            tally.refuse(at, NewerWrite("removed this post from the collection"))
        elif collections.set(key, await collections.free_from(key[0], wishes[at])):
            tally.loaded, changed = tally.loaded + 1, True
    await collections.store()
    event = FeedsChanged([feed.feed_id for feed in named.values()])
    if changed:
        # The job has the first item's position, which holds the watermark below them all.
        batch.write.emit(event, position=now[0])
    else:
        batch.write.confirm(event)


def _wish(record: ItemRecord) -> int | None:
    if record.microseconds is None:
        return None
    if record.sequence is None:
        return position_at(record.post_id, record.microseconds)
    return record.microseconds // 1000 << SEQUENCE_BITS | record.sequence
