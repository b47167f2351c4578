"""Imports users."""

from collections.abc import Mapping, Sequence, Set

from fanfold_server.accounts.store import payloads, set_payloads
from fanfold_server.accounts.writes import change_accounts, event_of
from fanfold_server.events import users
from fanfold_server.events.types import FollowsChanged, UsersChanged
from fanfold_server.events.users import Account
from fanfold_server.events.versions import Thing
from fanfold_server.infra.errors import Conflict, NewerWrite, UserDeleted
from fanfold_server.transfer.imports import store
from fanfold_server.transfer.imports.batch import Batch
from fanfold_server.transfer.imports.doubts import settle_doubts
from fanfold_server.transfer.records import UserRecord


async def store_users(batch: Batch, records: Mapping[int, UserRecord]) -> None:
    connection = batch.connection
    first = {record.user_id: at for at, record in reversed(list(records.items()))}
    # Look first, since an insert that conflicts would still use up a user number.
    known = await store.find_users(connection, first)
    unknown = [records[at] for user_id, at in first.items() if user_id not in known]
    added = await store.add_users(connection, unknown)
    stored = await users.lock(connection, first)
    records = await settle_doubts(batch, records, stored, known)
    wanted, loaded = await _judged(batch, records, stored)
    loaded.update(first[user_id] for user_id in added)
    standing = {it.user_id: it.number for it in wanted if not it.deleted}
    loaded |= await _store_payloads(batch, records, standing, loaded)
    batch.tally.loaded = sum(not records[at].is_refused for at in loaded)
    await _change(batch, [it for it in wanted if it != stored[it.user_id]])
    for account in wanted:
        if account.private or account.deleted:
            batch.write.confirm(event_of(account))
    # A user who read a feed before being stored is cached as unknown, and could not see their own
    # private posts.
    if (private := [it.user_id for it in wanted if it.private]) and loaded:
        batch.write.emit(FollowsChanged(private))


async def _judged(
    batch: Batch, records: Mapping[int, UserRecord], stored: Mapping[str, Account]
) -> tuple[list[Account], set[int]]:
    """The accounts as the records leave them, and the indexes of the records that changed one."""
    changed = set[int]()
    accounts, keys = dict(stored), [(account.number, 0) for account in stored.values()]
    live = await batch.live_writes(Thing.PRIVACY, keys)
    private = await batch.restricted(Thing.PRIVACY, keys)
    for at, (user_id, is_private, is_deleted, *_) in records.items():
        account = accounts[user_id]
        key = account.number, 0
        if is_private:
            private.add(key)
        if account.deleted:
            if not is_deleted:
                batch.tally.refuse(at, UserDeleted("user_id"))
            elif is_private:
                # It still hides the replies in their threads.
                accounts[user_id] = account._replace(private=True)
        elif is_deleted:
            accounts[user_id] = account._replace(
                private=account.private or key in private, deleted=True
            )
        elif is_private is None or is_private == account.private or key in live.versioned:
            continue
        elif not is_private and key in private:
            batch.tally.refuse(at, Conflict("an earlier record makes this account private"))
        elif not is_private and live.came_after(key, None):
            batch.tally.refuse(at, NewerWrite("made this account private"))
        else:
            accounts[user_id] = account._replace(private=is_private)
        if accounts[user_id] != account:
            changed.add(at)
    await batch.restrict(Thing.PRIVACY, private)
    return list(accounts.values()), changed


async def _store_payloads(
    batch: Batch, records: Mapping[int, UserRecord], numbers: Mapping[str, int], loaded: Set[int]
) -> set[int]:
    """Returns the indexes of the records that changed one. `numbers` has no deleted user."""
    given = {
        at: (numbers[it.user_id], it.payload)
        for at, it in batch.not_refused(records).items()
        if it.payload is not None and it.user_id in numbers
    }
    if not given:
        return set()
    owners, changed = {number for number, _ in given.values()}, set[int]()
    stored, wanted = await payloads(batch.connection, list(owners)), dict[int, bytes]()
    live = await batch.live_writes(Thing.USER_PAYLOAD, [(number, 0) for number in owners])
    for at, (number, payload) in given.items():
        if payload == wanted.get(number, stored.get(number, b"")) or (number, 0) in live.versioned:
            continue
        if not live.came_after((number, 0), None):
            wanted[number] = payload
            changed.add(at)
        # A record that has changed its account's privacy counts as loaded.
        elif at not in loaded:
            batch.tally.refuse(at, NewerWrite("set this account's payload"))
    await set_payloads(batch.connection, wanted)
    event = UsersChanged(list({records[at].user_id for at in given}))
    (batch.write.emit if wanted else batch.write.confirm)(event)
    return changed


async def _change(batch: Batch, accounts: Sequence[Account]) -> None:
    connection = batch.connection
    # Only cached posts carry an account's privacy, so servers need not be told of one with no
    # posts.
    quiet = await store.without_posts(connection, [it.number for it in accounts if not it.deleted])
    await store.flip_privacy(connection, list(quiet))
    announced = [(batch.write, account) for account in accounts if account.number not in quiet]
    await change_accounts(batch.transaction, announced)
