"""Imports reactions. They earn no affinity: a follow brings its own."""

from collections.abc import Mapping

from fanfold_server.events.live_writes import Pair
from fanfold_server.events.versions import Thing
from fanfold_server.infra.errors import Conflict, NewerWrite, PostNotFound
from fanfold_server.jobs.model import JobKind
from fanfold_server.reactions import store as reactions
from fanfold_server.transfer.imports import imported_posts
from fanfold_server.transfer.imports import store as imports
from fanfold_server.transfer.imports.batch import Batch
from fanfold_server.transfer.records import ReactionRecord


async def store_reactions(batch: Batch, records: Mapping[int, ReactionRecord]) -> None:
    connection, tally, pairs = batch.connection, batch.tally, dict[int, Pair]()
    actors = await batch.actors({at: record.user_id for at, record in records.items()})
    known = await imported_posts.known(connection, {it.post_id for it in records.values()})
    for at, actor in actors.items():
        if post := known.get(records[at].post_id):
            pairs[at] = actor, post.subject
        else:
            tally.refuse(at, PostNotFound())
    stored = await imports.stored_reactions(connection, distinct := set(pairs.values()))
    live = await batch.live_writes(Thing.REACTION, distinct)
    changed: dict[Pair, ReactionRecord] = {}
    for at, pair in pairs.items():
        record, old_kind = records[at], changed[pair].kind if pair in changed else stored.get(pair)
        if record.kind == old_kind or pair in live.versioned:
            continue
        if live.came_after(pair, record.microseconds):
            tally.refuse(at, NewerWrite("changed this reaction or took it back"))
        elif old_kind and not batch.options.overwrite:
            tally.refuse(at, Conflict("the user has another kind of reaction to this post"))
        else:
            changed[pair] = changed.get(pair, record)._replace(kind=record.kind)
            tally.loaded += 1
    if not changed:
        return
    new = [(*pair, it.kind, it.microseconds) for pair, it in changed.items() if pair not in stored]
    await imports.add_reactions(connection, new)
    for pair in changed.keys() & stored.keys():
        await reactions.replace(connection, *pair, stored[pair], changed[pair].kind)
    await batch.add_job(
        JobKind.IMPORTED_COUNTS,
        positions=list({post for _, post in changed}),
        user_ids=list({record.user_id for record in changed.values()}),
    )
