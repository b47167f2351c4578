"""Imports muted keywords."""

from collections.abc import Mapping

from fanfold_server.events.types import FollowsChanged
from fanfold_server.events.versions import Thing
from fanfold_server.graph import keywords
from fanfold_server.graph.hides import Period
from fanfold_server.graph.keywords import KeywordKey, Muted
from fanfold_server.transfer.imports.batch import Batch
from fanfold_server.transfer.imports.periods import takes_effect
from fanfold_server.transfer.records import KeywordRecord


async def store_keywords(batch: Batch, records: Mapping[int, KeywordRecord]) -> None:
    users = await batch.actors({at: record.user_id for at, record in records.items()})
    keys = {at: (user, keywords.digest_of(records[at].keyword)) for at, user in users.items()}
    if not keys:
        return
    muted, _ = await keywords.load(batch.connection, distinct := set(keys.values()))
    live, changed = await batch.live_writes(Thing.KEYWORD, distinct), dict[KeywordKey, Muted]()
    for at, key in keys.items():
        record, old = records[at], muted.get(key)
        given = Period(record.microseconds, record.ends)
        if not takes_effect(batch, at, "mute", given, old.period if old else None, key, live):
            continue
        is_respelt = batch.options.overwrite and old and old.keyword != record.keyword
        if not old or old.period.end != given.end or is_respelt:
            muted[key] = changed[key] = Muted(record.keyword, given)
            batch.tally.loaded += 1
    await keywords.store(batch.connection, changed)
    event = FollowsChanged(list({records[at].user_id for at in keys}))
    (batch.write.emit if changed else batch.write.confirm)(event)
