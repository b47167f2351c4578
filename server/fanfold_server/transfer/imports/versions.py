"""Imports source versions and live write times, so that replayed writes are judged as before."""

from collections.abc import Mapping

from fanfold_server.events import live_writes, users, versions
from fanfold_server.events.types import FollowsReplaced
from fanfold_server.events.versions import ABOUT_A_POST_ID, Key, Thing
from fanfold_server.graph.graph import Graph
from fanfold_server.graph.history import Step
from fanfold_server.infra.errors import Conflict, PostNotFound, UserDeleted
from fanfold_server.transfer.imports import imported_posts, store
from fanfold_server.transfer.imports.batch import Batch
from fanfold_server.transfer.records import VersionRecord


async def store_versions(batch: Batch, records: Mapping[int, VersionRecord]) -> None:
    connection, tally, keys = batch.connection, batch.tally, await _locked(batch, records)
    times = [
        (owner, thing, int(subject), microseconds)
        for at, (owner, thing, subject) in keys.items()
        if (microseconds := records[at].write_microseconds)
    ]
    tally.loaded = await live_writes.add(connection, times)
    keys = {at: key for at, key in keys.items() if records[at].steps}
    stored, newer = await versions.states(connection, set(keys.values())), {}
    # An expired post was exported without its content, and no write can bring it back.
    expired = await imported_posts.expired(connection, {records[at].post_id for at in keys})
    lacking: dict[int, Key] = {}
    for at, key in keys.items():
        record, (state, highest) = records[at], stored[key]
        if (given := max(version for version, _, _ in record.steps)) <= highest:
            continue
        if record.state != state and record.post_id not in expired:
            lacking[at] = key
        else:
            newer[key], stored[key] = record.steps, (state, given)
            tally.loaded += 1
    await versions.replace(connection, newer)
    replayed = await _replay_across_blocks(batch, records, lacking)
    tally.loaded += len(replayed)
    for at in lacking.keys() - replayed:
        # Storing this version would make the missing write look stale when it is replayed.
        given = max(version for version, _, _ in records[at].steps)
        tally.refuse(at, Conflict(f"this server lacks the write of version {given}: replay it"))


async def _replay_across_blocks(
    batch: Batch, records: Mapping[int, VersionRecord], lacking: Mapping[int, Key]
) -> set[int]:
    """Brings back the follows that imported blocks ended, and returns their indexes.

    A follow can have a higher version than a block whose unblock has not arrived yet.
    """
    pairs = {
        at: (owner, int(subject))
        for at, (owner, thing, subject) in lacking.items()
        if thing is Thing.FOLLOW
    }
    # A live block ends a follow for good, even in an import that overwrites.
    ended = await live_writes.times(batch.connection, Thing.FOLLOW, set(pairs.values()))
    if not (pairs := {at: pair for at, pair in pairs.items() if pair not in ended}):
        return set()
    follower_ids = {follower: records[at].user_id for at, (follower, _) in pairs.items()}
    graph = Graph(batch.transaction, follower_ids, in_bulk=True, is_import=True)
    await graph.load(set(pairs.values()))
    if pairs := {at: pair for at, pair in pairs.items() if graph.has_block(pair)}:
        followees = await users.lock(batch.connection, {records[at].target_id for at in pairs})
        await graph.load_histories(set(pairs.values()), followees.values())
        for at, pair in pairs.items():
            graph.move(pair, [Step(*step) for step in records[at].steps])
        await graph.store()
        batch.write.emit(FollowsReplaced([records[at].user_id for at in pairs]))
    return set(pairs)


async def _locked(batch: Batch, records: Mapping[int, VersionRecord]) -> dict[int, Key]:
    """Finds the key of what each record is about, and locks the users that a write to it would."""
    connection, keys = batch.connection, {}
    for side in ("user_id", "target_id"):
        await batch.feeds_among({at: getattr(record, side) for at, record in records.items()})
    records = batch.not_refused(records)
    named = {user_id for it in records.values() for user_id in (it.user_id, it.target_id)}
    users = await store.ensure_users(connection, named - {""})
    await store.lock_users(connection, [number for number in users.values() if number > 0])
    known = await imported_posts.known(connection, {it.post_id for it in records.values()})
    for at, (user_id, kind, target_id, post_id, *_) in records.items():
        owner, target, thing = users[user_id], users.get(target_id, 0), Thing(kind)
        if min(owner, target) < 0:
            batch.tally.refuse(at, UserDeleted("user_id" if owner < 0 else "target_id"))
        elif thing in ABOUT_A_POST_ID:
            keys[at] = owner, thing, post_id
        elif thing is Thing.KEYWORD:
            keys[at] = owner, thing, str(records[at].keyword_digest)
        elif not post_id:
            keys[at] = owner, thing, str(target)
        elif post := known.get(post_id):
            keys[at] = owner, thing, str(post.subject)
        else:
            batch.tally.refuse(at, PostNotFound())
    return keys
