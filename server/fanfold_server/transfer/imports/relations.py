"""Imports follows, blocks and mutes."""

from array import array
from collections.abc import Mapping
from itertools import chain

from fanfold_server.events.live_writes import Pair
from fanfold_server.events.versions import Thing
from fanfold_server.graph.model import Hide
from fanfold_server.graph.old_hides import affected_by
from fanfold_server.infra.errors import Blocked, Conflict, NewerWrite
from fanfold_server.jobs.model import JobKind
from fanfold_server.transfer.imports import store as imports
from fanfold_server.transfer.imports.batch import Batch
from fanfold_server.transfer.imports.store import FollowRow
from fanfold_server.transfer.records import FollowRecord, HideRecord


async def store_follows(batch: Batch, records: Mapping[int, FollowRecord]) -> None:
    connection = batch.connection
    if not (pairs := await batch.pairs(records)):
        return
    # A late change of privacy rewrites versioned follows under the lock of the account followed.
    sides = 2 if batch.options.overwrite else 1
    await imports.lock_users(connection, {it for pair in pairs.values() for it in pair[:sides]})
    indexes = list(pairs)
    for place in await imports.blocked(connection, list(pairs.values())):
        del pairs[indexes[place]]
        batch.tally.refuse(indexes[place], Blocked())
    follower_ids = {follower: records[at].user_id for at, (follower, _) in pairs.items()}
    batch.readers = list(follower_ids.values())
    if changed := await _judged_follows(batch, records, pairs):
        await imports.set_follows(connection, changed, follower_ids)
        await batch.add_job(JobKind.RESET, user_ids=batch.readers)


async def _judged_follows(
    batch: Batch, records: Mapping[int, FollowRecord], pairs: Mapping[int, Pair]
) -> dict[Pair, FollowRow]:
    """The follows and requests that the records change, as they leave them."""
    distinct, tally, changed = set(pairs.values()), batch.tally, dict[Pair, FollowRow]()
    stored = await imports.stored_follows(batch.connection, distinct)
    live = await batch.live_writes(Thing.FOLLOW, distinct)
    updated = await batch.live_writes(Thing.AFFINITY, stored)
    # The accounts whose removed followers are not known before some time: see migration 0007.
    unrecorded = await batch.live_writes(Thing.FOLLOW, {(followee, 0) for _, followee in distinct})
    requests = await batch.restricted(Thing.FOLLOW, distinct)
    for at, pair in pairs.items():
        record, old = records[at], changed.get(pair) or stored.get(pair)
        if record.requested:
            requests.add(pair)
        if pair in live.versioned or (new := _follow(record, old, batch.options.overwrite)) == old:
            continue
        has_same_standing = old and old.requested == new.requested
        if pair in requests and not record.requested:
            tally.refuse(at, Conflict("an earlier record gives this follow as a request"))
        elif live.came_after(pair, record.microseconds):
            tally.refuse(at, NewerWrite("ended or changed this follow"))
        elif (
            not old
            and record.microseconds
            and unrecorded.came_after((pair[1], 0), record.microseconds)
        ):
            tally.refuse(at, NewerWrite("may have removed this follower of a private account"))
        elif has_same_standing and updated.came_after(pair, record.microseconds):
            tally.refuse(at, NewerWrite("set this follow's affinity or close_friend"))
        else:
            changed[pair] = new
            tally.loaded += 1
    await batch.restrict(Thing.FOLLOW, requests)
    return changed


def _follow(record: FollowRecord, old: FollowRow | None, overwrite: bool) -> FollowRow:
    if old is None or old.requested != record.requested:
        old = FollowRow(record.requested, record.microseconds, 0, False, record.earned_affinity)
    elif overwrite and record.microseconds:
        old = old._replace(microseconds=record.microseconds)
    if record.affinity is not None and not record.requested:
        # Rounded as Postgres stores it, so that the same record again changes nothing.
        old = old._replace(affinity=array("f", [record.affinity])[0])
    if record.close_friend is not None and not record.requested:
        old = old._replace(close_friend=record.close_friend)
    return old


async def store_hides(kind: Hide, batch: Batch, records: Mapping[int, HideRecord]) -> None:
    connection, pairs = batch.connection, await batch.pairs(records)
    sides = 2 if kind is Hide.BLOCK else 1
    await imports.lock_users(connection, {it for pair in pairs.values() for it in pair[:sides]})
    live = await batch.live_writes(Thing(kind), set(pairs.values()))
    # One that was lifted may have been made again.
    standing = await imports.stored_hides(connection, kind, live.microseconds.keys())
    distinct: dict[Pair, HideRecord] = {}
    for at, pair in pairs.items():
        if pair in live.versioned or pair in distinct:
            continue
        if pair not in standing and live.came_after(pair, records[at].microseconds):
            batch.tally.refuse(at, NewerWrite(f"lifted this {kind}"))
        else:
            distinct[pair] = records[at]
    if distinct:
        affected = (affected_by(kind, it.user_id, it.target_id) for it in distinct.values())
        batch.readers = list(set(chain.from_iterable(affected)))
        times = {pair: record.microseconds for pair, record in distinct.items()}
        batch.tally.loaded = await imports.add_hides(connection, kind, times)
    if batch.tally.loaded:
        await batch.add_job(JobKind.HIDES, user_ids=batch.readers)
