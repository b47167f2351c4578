"""Imports what only ranking reads: the app's features, and impressions."""

from collections.abc import Mapping

from fanfold_server.events.live_writes import Pair
from fanfold_server.events.types import SignalsImported
from fanfold_server.events.versions import Thing
from fanfold_server.feeds.ranking import features, impressions
from fanfold_server.infra.errors import Conflict, PostNotFound, UserDeleted
from fanfold_server.posts import store as posts
from fanfold_server.transfer.imports import imported_posts
from fanfold_server.transfer.imports import store as imports
from fanfold_server.transfer.imports.batch import Batch
from fanfold_server.transfer.records import FeaturesRecord, SeenPostRecord


async def store_features(batch: Batch, records: Mapping[int, FeaturesRecord]) -> None:
    connection, tally, owners = batch.connection, batch.tally, await _owners(batch, records)
    await imports.lock_users(connection, {user for user, _ in owners.values()})
    await posts.lock_positions(connection, [post for _, post in owners.values() if post])
    stored = await features.of_owners(connection, distinct := set(owners.values()))
    live, changed = await batch.live_writes(Thing.FEATURES, distinct), {}
    for at, owner in owners.items():
        # A deleted post has no features, and takes none.
        if stored.get(owner) in (None, records[at].features) or owner in live.versioned:
            continue
        if stored[owner] and not batch.options.overwrite:
            tally.refuse(at, Conflict("it has other features already"))
        else:
            stored[owner] = changed[owner] = records[at].features
            tally.loaded += 1
    if changed:
        await features.store(connection, changed)
        user_ids = list({it.user_id for it in records.values() if it.user_id})
        batch.write.emit(SignalsImported([post for _, post in changed if post], user_ids))


async def _owners(batch: Batch, records: Mapping[int, FeaturesRecord]) -> dict[int, Pair]:
    """For each record, a user and 0, or an author and their post."""
    connection, owners = batch.connection, {}
    users = await imports.ensure_users(connection, {it.user_id for it in records.values()} - {""})
    known = await imported_posts.known(connection, {it.post_id for it in records.values()})
    for at, (user_id, post_id, _) in records.items():
        if post := known.get(post_id):
            owners[at] = post.subject_author, post.subject
        elif post_id:
            batch.tally.refuse(at, PostNotFound())
        elif users[user_id] < 0:
            batch.tally.refuse(at, UserDeleted("user_id"))
        else:
            owners[at] = users[user_id], 0
    return owners


async def store_seen_posts(batch: Batch, records: Mapping[int, SeenPostRecord]) -> None:
    readers = await batch.actors({at: record.user_id for at, record in records.items()})
    named = {post_id for it in records.values() for post_id in (it.post_id, it.repost_post_id)}
    known = await imported_posts.known(batch.connection, named)
    seen: dict[Pair, impressions.Impression] = {}
    for at, reader in readers.items():
        _, post_id, repost_id, microseconds, dwell_ms, encoded = records[at]
        if post := known.get(post_id):
            repost = known[repost_id].position if repost_id in known else None
            impression = impressions.Impression(dwell_ms, encoded, repost, microseconds)
            seen.setdefault((reader, post.subject), impression)
        else:
            batch.tally.refuse(at, PostNotFound())
    cap = batch.settings.impression_cap
    batch.tally.loaded, _ = await impressions.record(batch.connection, seen, cap)
    if batch.tally.loaded:
        batch.write.emit(SignalsImported([], list({records[at].user_id for at in readers})))
