"""Imports groups, lists and collections, and the times at which topics were first used."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from fanfold_server.accounts.writes import change_accounts
from fanfold_server.events import feeds, users
from fanfold_server.events.feeds import Feed
from fanfold_server.events.types import FeedsChanged
from fanfold_server.infra.errors import CallError, Conflict, FeedDeleted, NewerWrite
from fanfold_server.infra.feed_ids import is_topic
from fanfold_server.named_feeds import store as named_feeds
from fanfold_server.named_feeds.writes import FIELD_THINGS, announce
from fanfold_server.transfer.imports import store
from fanfold_server.transfer.imports.batch import Batch, LiveWrites
from fanfold_server.transfer.imports.feed_privacy import may_become_private
from fanfold_server.transfer.records import FeedRecord, UserRecord

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


async def store_feeds(batch: Batch, records: Mapping[int, FeedRecord]) -> None:
    connection, transaction = batch.connection, batch.transaction
    named = {record.account_id for record in records.values()}
    owners = await store.ensure_users(connection, {it.owner_id for it in records.values()} - {""})
    new = named - (await store.find_users(connection, named)).keys()
    # A new feed that is deleted has nothing to erase, and no server need be told of it.
    gone = {record.account_id for record in records.values() if record.deleted} & new
    await store.add_users(connection, [UserRecord(it, None, it in gone) for it in new])
    # An owner's lock keeps their deletion from missing a new list.
    transaction.accounts |= await users.lock(connection, [*named, *owners])
    stored = await feeds.of(connection, named)
    keys = [(feed.number, 0) for feed in stored.values()]
    live = {name: await batch.live_writes(thing, keys) for name, thing in FIELD_THINGS.items()}

    wanted, unsettled = dict(stored), await may_become_private(batch, records, stored)
    for at, record in records.items():
        old, is_new = wanted[record.account_id], record.account_id in new
        feed = old
        # First, so that it is private even if the rest of the record is refused.
        if record.kind and record.private and old.kind and old.number in unsettled:
            feed = wanted[record.account_id] = old._replace(private=True)
        try:
            feed = _fixed_fields(batch, record, feed, abs(owners.get(record.owner_id, 0)), is_new)
            feed = _other_fields(batch, record, feed, live, may_differ=old.kind is None)
        except CallError as error:
            batch.tally.refuse(at, error)
            continue
        wanted[record.account_id] = feed
        batch.tally.loaded += is_new or feed != old
        new.discard(record.account_id)

    changed = [feed for feed in wanted.values() if feed != stored[feed.account_id]]
    await named_feeds.save(connection, changed)
    deleted = [it for it in changed if it.deleted and not stored[it.account_id].deleted]
    accounts = [transaction.accounts[it.account_id]._replace(deleted=True) for it in deleted]
    await change_accounts(transaction, [(batch.write, account) for account in accounts])
    made = [
        it.account_id
        for it in changed
        if (it.kind, it.private) != (stored[it.account_id].kind, stored[it.account_id].private)
    ]
    saved = await feeds.of(connection, made)
    await announce(transaction, [(batch.write, feed) for feed in saved.values()])
    batch.write.confirm(FeedsChanged([feed.feed_id for feed in stored.values()]))


def _fixed_fields(batch: Batch, record: FeedRecord, feed: Feed, owner: int, is_new: bool) -> Feed:
    """The feed with what only its creation can set."""
    created = _EPOCH + timedelta(microseconds=record.microseconds) if record.microseconds else None
    if is_topic(feed.feed_id):
        takes_time = created and (is_new or batch.options.overwrite)
        return feed._replace(create_time=created) if takes_time else feed
    if record.kind is None:
        return feed
    if feed.kind is None:
        return feed._replace(
            owner=owner, kind=record.kind, private=record.private, create_time=created
        )
    differences = {
        "owner_id": owner != feed.owner,
        "kind": record.kind != feed.kind,
        # A deletion stands even if its row has lost the visibility.
        "visibility": record.private != feed.private and not record.deleted,
    }
    for field, differs in differences.items():
        if differs:
            raise Conflict(f"this feed is stored with another {field}, which cannot change")
    return feed


def _other_fields(
    batch: Batch, record: FeedRecord, feed: Feed, live: Mapping[str, LiveWrites], may_differ: bool
) -> Feed:
    if record.deleted:
        return feed._replace(deleted=True)
    if feed.deleted:
        # A delete with a version may have come first. The feed's posts still need its kind.
        if may_differ:
            return feed
        raise FeedDeleted
    if record.kind is None and feed.kind:
        return feed
    key = feed.number, 0
    given = {
        name: value
        for name in FIELD_THINGS
        if (value := getattr(record, name)) not in (None, getattr(feed, name))
        and key not in live[name].versioned
    }
    if given and not (may_differ or batch.options.overwrite):
        # Any UpdateFeed is noted under the payload.
        if live["payload"].came_after(key, None):
            raise NewerWrite("updated this feed")
        raise Conflict(f"this feed is stored with another {min(given)}")
    return feed._replace(**given)
