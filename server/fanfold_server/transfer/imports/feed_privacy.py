"""Handles the records that give a public feed as private.

The import that created a feed makes it private if nothing has used it yet. Any other such feed
stays public, and is *in doubt*: no post is imported into it until an import gives it as public.
"""

from collections.abc import Mapping

from fanfold_server.events.feeds import Feed
from fanfold_server.events.versions import Thing
from fanfold_server.transfer.imports import progress, store
from fanfold_server.transfer.imports.batch import Batch
from fanfold_server.transfer.records import FeedRecord


async def may_become_private(
    batch: Batch, records: Mapping[int, FeedRecord], stored: Mapping[str, Feed]
) -> set[int]:
    """Returns the numbers of the feeds that may, and updates which others are in doubt."""
    connection = batch.connection
    given = [(stored[it.account_id], it) for it in records.values() if it.kind]
    new = {(feed.number, 0) for feed, it in given if feed.kind is None and not it.private}
    await batch.restrict(Thing.CREATED, new)
    public = [((feed.number, 0), it) for feed, it in given if feed.kind and not feed.private]
    disputed = {key for key, it in public if it.private}
    own = await batch.restricted(Thing.CREATED, disputed)
    unused = await store.unused_feeds(connection, [number for number, _ in own])
    # A deletion's row may have lost the visibility.
    doubted = {key for key, it in public if it.private and not (it.deleted or key[0] in unused)}
    await progress.add_doubts(connection, [number for number, _ in doubted])
    await batch.restrict(Thing.PRIVACY, doubted)
    agreed = {key for key, _ in public} - disputed
    agreed -= await batch.restricted(Thing.PRIVACY, agreed)
    await progress.end_doubts(connection, [number for number, _ in agreed])
    return unused | {number for number, _ in new}
