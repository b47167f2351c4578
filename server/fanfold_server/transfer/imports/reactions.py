"""Imports reactions. They earn no affinity: a follow brings its own."""

from collections.abc import Mapping

from fanfold_server.events.live_writes import Pair
from fanfold_server.events.types import CountsImported
from fanfold_server.events.versions import Thing
from fanfold_server.infra.errors import Conflict, NewerWrite, PostNotFound
from fanfold_server.reactions.store import Reactions
from fanfold_server.transfer.imports import imported_posts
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
    reactions = await Reactions.load(connection, distinct := set(pairs.values()))
    live, posts, user_ids = await batch.live_writes(Thing.REACTION, distinct), set(), set()
    for at, pair in pairs.items():
        (user_id, _, kind, microseconds), old = records[at], reactions.get(pair)
        if (old and old.kind == kind) or pair in live.versioned:
            continue
        if live.came_after(pair, microseconds):
            tally.refuse(at, NewerWrite("changed this reaction or took it back"))
        elif old and not batch.options.overwrite:
            tally.refuse(at, Conflict("the user has another kind of reaction to this post"))
        else:
            tally.loaded += reactions.set(pair, kind, microseconds)
            posts.add(pair[1])
            user_ids.add(user_id)
    await reactions.store()
    if posts:
        batch.write.emit(CountsImported(list(posts), list(user_ids)))
