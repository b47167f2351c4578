"""Imports source versions and live write times, so that replayed writes are judged as before."""

from collections.abc import Mapping

from fanfold_server.events import live_writes, versions
from fanfold_server.events.versions import ABOUT_A_POST_ID, Key, Thing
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
    for at, key in keys.items():
        record, (state, highest) = records[at], stored[key]
        if (given := max(version for version, _, _ in record.steps)) <= highest:
            continue
        if record.state != state and record.post_id not in expired:
            # Storing this version would make the missing write look stale when it is replayed.
            tally.refuse(at, Conflict(f"this server lacks the write of version {given}: replay it"))
        else:
            newer[key], stored[key] = record.steps, (state, given)
            tally.loaded += 1
    await versions.replace(connection, newer)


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
