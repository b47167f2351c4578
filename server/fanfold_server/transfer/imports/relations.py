"""Imports follows, blocks and mutes."""

from collections.abc import Mapping

from fanfold_server.events.types import FollowsChanged, FollowsReplaced, HidesChanged
from fanfold_server.events.versions import Thing
from fanfold_server.graph.graph import Graph
from fanfold_server.graph.hides import Period
from fanfold_server.graph.model import Follow, Hide
from fanfold_server.infra.errors import Blocked, Conflict, NewerWrite
from fanfold_server.infra.feed_ids import feed_of
from fanfold_server.transfer.imports import store
from fanfold_server.transfer.imports.batch import Batch
from fanfold_server.transfer.imports.periods import takes_effect
from fanfold_server.transfer.records import FollowRecord, HideRecord


async def store_follows(batch: Batch, records: Mapping[int, FollowRecord]) -> None:
    if not (pairs := await batch.pairs(records)):
        return
    tally, overwrite, distinct = batch.tally, batch.options.overwrite, set(pairs.values())
    follower_ids = {follower: records[at].user_id for at, (follower, _) in pairs.items()}
    followees = {followee for _, followee in distinct}
    # A late change of privacy rewrites versioned follows under the lock of the account followed.
    await store.lock_users(
        batch.connection, followees | {*follower_ids} if overwrite else follower_ids
    )
    graph = Graph(batch.transaction, follower_ids, in_bulk=True, is_import=True)
    await graph.load(distinct)
    live = await batch.live_writes(Thing.FOLLOW, distinct)
    updated = await batch.live_writes(Thing.AFFINITY, graph.follows)
    # The accounts whose removed followers are not known before some time: see migration 0007.
    unrecorded = await batch.live_writes(Thing.FOLLOW, [(followee, 0) for followee in followees])
    requests = await batch.restricted(Thing.FOLLOW, distinct)

    for at, pair in pairs.items():
        if graph.has_block(pair):
            tally.refuse(at, Blocked())
            continue
        record, old = records[at], graph.follows.get(pair)
        if record.requested:
            requests.add(pair)
        if pair in live.versioned or (new := _follow(record, old, overwrite)) == old:
            continue
        has_same_standing = old and old.requested == new.requested
        if pair in requests and not record.requested:
            tally.refuse(at, Conflict("an earlier record gives this follow as a request"))
        elif live.came_after(pair, record.microseconds):
            what = (
                "removed this author" if feed_of(record.user_id) else "ended or changed this follow"
            )
            tally.refuse(at, NewerWrite(what))
        elif (
            not old
            and record.microseconds
            and unrecorded.came_after((pair[1], 0), record.microseconds)
            and not feed_of(record.user_id)
        ):
            tally.refuse(at, NewerWrite("may have removed this follower of a private account"))
        elif has_same_standing and updated.came_after(pair, record.microseconds):
            tally.refuse(at, NewerWrite("set this follow's affinity, close_friend or hide_reposts"))
        else:
            graph.set_follow(pair, new)
            tally.loaded += 1

    await batch.restrict(Thing.FOLLOW, requests)
    await _store(batch, graph)
    if tally.loaded:
        batch.write.emit(FollowsReplaced(list(follower_ids.values())))
    else:
        batch.write.confirm(FollowsChanged(list(follower_ids.values())))


def _follow(record: FollowRecord, old: Follow | None, overwrite: bool) -> Follow:
    if old is None or old.requested != record.requested:
        old = Follow(record.requested, record.microseconds, earned=record.earned_affinity)
    elif overwrite and record.microseconds:
        old = old._replace(microseconds=record.microseconds)
    if record.requested or record.affinity is record.close_friend is record.hide_reposts is None:
        return old
    return old.updated(record.affinity, record.close_friend, record.hide_reposts)


async def store_hides(kind: Hide, batch: Batch, records: Mapping[int, HideRecord]) -> None:
    pairs = await batch.pairs(records)
    directions = {direction for pair in pairs.values() for direction in kind.directions(pair)}
    await store.lock_users(batch.connection, {reader for reader, _ in directions})
    graph, readers = Graph(batch.transaction, {}, in_bulk=True, is_import=True), set[str]()
    await graph.load(directions)
    live = await batch.live_writes(Thing(kind), set(pairs.values()))
    for at, pair in pairs.items():
        user_id, target_id, microseconds, ends = records[at]
        given = Period(microseconds, ends)
        stored = Period(end=graph.end_of(kind, pair)) if graph.hides(kind, pair) else None
        if takes_effect(batch, at, kind, given, stored, pair, live):
            batch.tally.loaded += graph.set_hidden(kind, pair, True, period=given)
            readers.update(reader for reader, _ in kind.directions((user_id, target_id)))
    await _store(batch, graph)
    (batch.write.emit if batch.tally.loaded else batch.write.confirm)(HidesChanged(list(readers)))


async def _store(batch: Batch, graph: Graph) -> None:
    """An import notifies nobody, but takes away the notifications of the follows that it ends."""
    await graph.store()
    batch.write.acts += [act for moved in graph.take_moves() for act in moved.acts_undone()]
