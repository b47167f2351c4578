"""Imports moderations and hidden replies."""

import math
from collections.abc import Mapping

from fanfold_server.accounts.writes import event_of
from fanfold_server.events import users
from fanfold_server.events.types import PostsModerated
from fanfold_server.events.versions import NONE, Thing
from fanfold_server.infra.errors import Conflict, NewerWrite
from fanfold_server.moderation import store, writes
from fanfold_server.moderation.model import Decision, Key, Kind, State
from fanfold_server.posts import store as posts
from fanfold_server.transfer.imports import progress
from fanfold_server.transfer.imports.batch import Batch


async def store_moderations(batch: Batch, records: Mapping[int, Decision]) -> None:
    connection, transaction = batch.connection, batch.transaction
    named = {at: it.subject for at, it in records.items() if it.kind is Kind.USER}
    user_ids = {named[at] for at in await batch.actors(named)}
    transaction.accounts |= await users.lock(connection, user_ids)
    records = batch.not_refused(records)
    marks = {it.key: progress.key_of("moderation", *it.key) for it in records.values()}
    stored = await writes.lock(transaction, marks.keys())
    post_ids = [name for kind, name in marks if kind is not Kind.USER]
    found = await posts.lock(connection, post_ids)
    erased = {
        (Kind.POST, it.post_id) for it in found.values() if it.deleted and not it.is_restorable
    }
    now_ms = await store.now_ms(connection)
    hidden = await batch.restricted(Thing.PRIVACY, marks.values())

    changed: dict[Key, Decision] = {}
    for at, record in records.items():
        key, given = record.key, record.at(now_ms)
        # An erased post keeps no reason. It keeps its state, since `overwrite` can bring it back.
        given = given._replace(reason="") if key in erased else given
        old = changed.get(key) or stored.get(key)
        try:
            new = _judged(batch, given, old and old.at(now_ms), marks[key] in hidden)
        except (Conflict, NewerWrite) as error:
            batch.tally.refuse(at, error)
            continue
        if given.state is not State.VISIBLE:
            hidden.add(marks[key])
        if new:
            changed[key] = new
            batch.tally.loaded += 1
    await batch.restrict(Thing.PRIVACY, hidden)
    await writes.decide(transaction, [(batch.write, it) for it in changed.values()])
    # A user who read a feed before being stored is cached as unknown, and would be a stranger.
    readers = user_ids.union(post.author_id for post in found.values())
    event = PostsModerated(post_ids, list(readers))
    (batch.write.emit if changed else batch.write.confirm)(event)
    for user_id in user_ids:
        batch.write.confirm(event_of(transaction.accounts[user_id]))


def _judged(
    batch: Batch, given: Decision, old: Decision | None, was_given_as_hidden: bool
) -> Decision | None:
    """What to store, or None for a duplicate."""
    if old is None:
        says_nothing = given.state is State.VISIBLE and given.is_imported and given.version is None
        return None if says_nothing else given
    is_same = given.ruling == old.ruling
    is_newer_version = _version(given) > _version(old)
    if old.version is not None and is_newer_version:
        return given
    if is_same and not (is_newer_version or _was_made_again(given, old)):
        return None
    if old.version is not None and not batch.options.overwrite:
        return None
    if was_given_as_hidden and _strictness(given) <= _strictness(old):
        if _strictness(given) == _strictness(old):
            return None
        raise Conflict("an earlier record hides more")
    if old.is_imported or batch.options.overwrite:
        return given if is_newer_version else given._replace(version=old.version)
    if given.microseconds is None:
        may_replace = _strictness(given) > _strictness(old)
    else:
        may_replace = given.microseconds > (old.microseconds or 0)
    if not (may_replace or is_same):
        what = "hid or showed this reply" if old.kind is Kind.REPLY else "moderated it"
        raise NewerWrite(what)
    # The live write is still protected from older files.
    return given._replace(is_imported=False)


def _was_made_again(given: Decision, old: Decision) -> bool:
    """Whether the record tells of a live write that the stored row does not know of."""
    is_later = (given.microseconds or 0) > (old.microseconds or math.inf)
    return not given.is_imported and (old.is_imported or is_later)


def _strictness(decision: Decision) -> tuple[int, float]:
    return decision.state, decision.expire_ms or math.inf


def _version(decision: Decision) -> int:
    return NONE if decision.version is None else decision.version
