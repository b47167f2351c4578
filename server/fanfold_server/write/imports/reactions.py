"""Imports reactions. They earn no affinity: a follow brings its own."""

from collections.abc import Mapping

from fanfold_server.errors import PostNotFound, UserDeleted
from fanfold_server.model import JobKind
from fanfold_server.records import ReactionRecord
from fanfold_server.store import imports, versions
from fanfold_server.write.imports.batch import Batch


async def store_reactions(batch: Batch, records: Mapping[int, ReactionRecord]) -> None:
    connection = batch.connection
    actors = await imports.ensure_users(connection, {it.user_id for it in records.values()})
    await imports.lock_users(connection, [number for number in actors.values() if number > 0])
    known = await imports.known_posts(connection, {it.post_id for it in records.values()})
    distinct: dict[imports.Pair, ReactionRecord] = {}
    for at, record in records.items():
        if (actor := actors[record.user_id]) < 0:
            batch.tally.refuse(at, UserDeleted("user_id"))
        elif post := known.get(record.post_id):
            distinct.setdefault((actor, post.subject), record)
        else:
            batch.tally.refuse(at, PostNotFound())
    asked = [(actor, versions.Thing.REACTION, post) for actor, post in distinct]
    versioned = await versions.claimed(connection, asked)
    rows = [
        (*pair, record.kind, record.microseconds)
        for place, (pair, record) in enumerate(distinct.items())
        if place not in versioned
    ]
    if not rows:
        return
    batch.tally.loaded, positions = await imports.add_reactions(connection, rows)
    if positions:
        user_ids = list({record.user_id for record in distinct.values()})
        await batch.add_job(JobKind.IMPORTED_COUNTS, positions=positions, user_ids=user_ids)
