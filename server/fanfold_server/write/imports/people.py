"""Imports users, follows, blocks and mutes."""

from collections.abc import Mapping
from itertools import chain

from fanfold_server.errors import Blocked, UserDeleted
from fanfold_server.model import Account, Hide, JobKind
from fanfold_server.records import FollowRecord, HideRecord, UserRecord
from fanfold_server.store import clock, imports, versions
from fanfold_server.write.accounts import announce, require_room
from fanfold_server.write.hides import affected_by
from fanfold_server.write.imports.batch import Batch


async def store_users(batch: Batch, records: Mapping[int, UserRecord]) -> None:
    connection, first = batch.connection, dict[str, tuple[int, UserRecord]]()
    for at, record in records.items():
        first.setdefault(record.user_id, (at, record))
    # Looking first spares identity values, which a conflicting insert would burn.
    known = await imports.find_users(connection, first)
    unknown = [record for user_id, (_, record) in first.items() if user_id not in known]
    added = await imports.add_users(connection, unknown)
    differing = []
    for stored in await imports.stored_accounts(connection, list(first.keys() - added)):
        at, record = first[stored.account.user_id]
        if stored.account.deleted and not record.deleted:
            batch.tally.refuse(at, UserDeleted("user_id"))
        elif _wanted(stored, record):
            differing.append(record.user_id)
    await imports.stop_posting(connection, differing)
    quiet, announced = list[Account](), list[Account]()
    for stored in await imports.stored_accounts(connection, differing):
        if account := _wanted(stored, first[stored.account.user_id][1]):
            # Only cached posts carry an account's privacy.
            (announced if account.deleted or stored.has_posts else quiet).append(account)
    await imports.flip_privacy(connection, [account.number for account in quiet])
    if announced:
        await require_room(connection, len(announced))
    for account in announced:
        await announce(connection, account, await clock.next_position(connection))
    batch.tally.loaded = len(added) + len(quiet) + len(announced)
    # One who read a feed before they were stored is cached as a stranger to their own posts.
    private = [user_id for user_id, (_, record) in first.items() if record.private]
    batch.readers = [*private, *(account.user_id for account in announced)]
    if private and batch.tally.loaded:
        await batch.add_job(JobKind.VIEWERS, user_ids=private)


def _wanted(stored: imports.StoredAccount, record: UserRecord) -> Account | None:
    """None if the record changes nothing."""
    account = stored.account
    if account.deleted:
        return None
    if record.deleted:
        return account._replace(deleted=True)
    if stored.privacy_has_versions or record.private in (None, account.private):
        return None
    return account._replace(private=not account.private)


async def store_follows(batch: Batch, records: Mapping[int, FollowRecord]) -> None:
    connection = batch.connection
    if not (pairs := await batch.pairs(records)):
        return
    await imports.lock_users(connection, {follower for follower, _ in pairs.values()})
    indexes = list(pairs)
    for place in await imports.blocked(connection, list(pairs.values())):
        del pairs[indexes[place]]
        batch.tally.refuse(indexes[place], Blocked())
    distinct: dict[imports.Pair, FollowRecord] = {}
    for at, pair in pairs.items():
        if distinct.setdefault(pair, records[at]).requested:
            distinct[pair] = records[at]
    if distinct:
        batch.readers = list({record.user_id for record in distinct.values()})
        batch.tally.loaded = await imports.add_follows(connection, distinct)
    if batch.tally.loaded:
        await batch.add_job(JobKind.RESET, user_ids=batch.readers)


async def store_hides(kind: Hide, batch: Batch, records: Mapping[int, HideRecord]) -> None:
    connection, pairs = batch.connection, await batch.pairs(records)
    sides = 2 if kind is Hide.BLOCK else 1
    await imports.lock_users(connection, {it for pair in pairs.values() for it in pair[:sides]})
    thing = versions.Thing(kind)
    versioned = await versions.claimed(connection, [(a, thing, b) for a, b in pairs.values()])
    distinct: dict[imports.Pair, HideRecord] = {}
    for place, (at, pair) in enumerate(pairs.items()):
        if place not in versioned:
            distinct.setdefault(pair, records[at])
    if distinct:
        affected = (affected_by(kind, it.user_id, it.target_id) for it in distinct.values())
        batch.readers = list(set(chain.from_iterable(affected)))
        times = {pair: record.microseconds for pair, record in distinct.items()}
        batch.tally.loaded = await imports.add_hides(connection, kind, times)
    if batch.tally.loaded:
        await batch.add_job(JobKind.HIDES, user_ids=batch.readers)
