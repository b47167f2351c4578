"""Setting accounts' payloads, making them private or public, and deleting them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from fanfold.v1.admin_pb2 import EVENT_TYPE_USER_DELETED, EVENT_TYPE_USER_UPDATED
from fanfold_server.accounts import profiles, store
from fanfold_server.events.changes import Change, Write
from fanfold_server.events.reports import LogEvent
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.types import (
    AccountChanged,
    AccountDeleted,
    FollowsReplaced,
    UsersChanged,
)
from fanfold_server.events.users import Account
from fanfold_server.events.versions import HIGHEST, NONE, Thing
from fanfold_server.graph import histories
from fanfold_server.graph.graph import Graph
from fanfold_server.graph.history import Privacy
from fanfold_server.infra.cluster import clock
from fanfold_server.infra.errors import Exhausted

# Every server reads all of them at every poll.
MAX_CHANGES_UNDER_WAY = 10_000


class _AccountChange(Change):
    is_slow = True

    def owned(self) -> Sequence[Hashable]:
        return [self.user_id]

    def reaches_far(self) -> bool:
        return True


@dataclass
class UpdateAccount(_AccountChange):
    """Its result is the Profile."""

    # None leaves either as it is.
    private: bool | None
    payload: bytes | None = None

    @staticmethod
    async def apply(transaction: Transaction, writes: "Sequence[Write[UpdateAccount]]") -> None:
        connection, changed, late = transaction.connection, [], []
        updated = await _set_payloads(transaction, writes)
        versioned = [write.user for write in writes if write.version is not None]
        privacy = await histories.of_privacy(connection, versioned) if versioned else {}
        for write in writes:
            account, private, version = write.user, write.change.private, write.version
            write.confirm(event_of(account))
            if private is None or write.earlier or account.deleted:
                continue
            if version is None:
                if private:
                    transaction.keep_from_imports(account.number, Thing.PRIVACY)
            elif version in dict((old := privacy[account.number]).changes):
                continue
            else:
                first = [] if old.changes else [(account.number, NONE, account.private)]
                await histories.add_privacy(
                    connection, [*first, (account.number, version, private)]
                )
                if private != old.at(version):
                    late.append((write, old, version))
                if any(other > version for other, _ in old.changes):
                    continue
            if private != account.private:
                changed.append((write, account._replace(private=private)))
                updated.add(write)
        await change_accounts(transaction, changed)
        stored = await profiles.stored(connection, [write.user_id for write in writes])
        for write in writes:
            write.result = stored[write.user_id]
            if write in updated:
                write.log(LogEvent(EVENT_TYPE_USER_UPDATED, write.user_id))
        for write, old, version in late:
            await judge_requests_again(transaction, write, write.user_id, old, version)

    def content(self) -> tuple[object, ...]:
        return "account", self.private, "" if self.payload is None else self.payload


async def _set_payloads(
    transaction: Transaction, writes: Sequence[Write[UpdateAccount]]
) -> set[Write[UpdateAccount]]:
    """Returns the writes that have changed one."""
    connection, versions, changed = transaction.connection, transaction.versions, {}
    given = {
        write: payload
        for write in writes
        if (payload := write.change.payload) is not None
        and not (write.earlier or write.user.deleted)
    }
    stored = await store.payloads(connection, [write.user.number for write in given])
    await versions.load((it.user.number, Thing.USER_PAYLOAD, 0) for it in given)
    for write, payload in given.items():
        if write.version is None:
            transaction.keep_from_imports(write.user.number, Thing.USER_PAYLOAD)
        elif not versions.claim(write.user.number, Thing.USER_PAYLOAD, 0, write.version):
            continue
        if payload != stored[write.user.number]:
            changed[write] = payload
            write.emit(UsersChanged([write.user_id]))
    await store.set_payloads(connection, {it.user.number: new for it, new in changed.items()})
    return set(changed)


class DeleteAccount(_AccountChange):
    takes_deleted_user = True

    @staticmethod
    async def apply(transaction: Transaction, writes: Sequence[Write[Change]]) -> None:
        deleted = [(it, it.user._replace(deleted=True)) for it in writes if not it.user.deleted]
        await change_accounts(transaction, deleted)
        for write, _ in deleted:
            write.log(LogEvent(EVENT_TYPE_USER_DELETED, write.user_id))
        for write in writes:
            write.confirm(AccountDeleted(write.user_id, write.user.number))

    def content(self) -> tuple[object, ...]:
        return "erase", ""


async def change_accounts(
    transaction: Transaction, changed: Sequence[tuple[Write[Any], Account]]
) -> None:
    """Stores each account as its write leaves it, and tells every server."""
    if not changed:
        return
    connection, accounts = transaction.connection, [account for _, account in changed]
    if await store.count_changed(connection) + len(changed) > MAX_CHANGES_UNDER_WAY:
        message = "too many accounts have just been changed"
        raise Exhausted("TOO_MANY_ACCOUNT_CHANGES", message, retry_seconds=5)
    positions = await clock.next_positions(connection, len(changed))
    await store.change(connection, accounts, positions)
    for (write, account), position in zip(changed, positions, strict=True):
        transaction.accounts[account.user_id] = account
        write.emit(event_of(account), position=position)


def event_of(account: Account) -> AccountChanged:
    return (AccountDeleted if account.deleted else AccountChanged)(account.user_id, account.number)


async def judge_requests_again(
    transaction: Transaction,
    write: Write[Any],
    account_id: str,
    old: Privacy,
    version: int,
    owner: int = 0,
) -> None:
    """Whether asking led to a follow depends on the account's privacy at that version.

    So this looks again at those who asked from this version up to the account's next change.
    A feed's `owner` need not ask.
    """
    account = transaction.accounts[account_id]
    last = next((later - 1 for later, _ in old.changes if later > version), HIGHEST)
    if not (
        askers := await histories.askers(transaction.connection, account.number, version, last)
    ):
        return
    graph = Graph(transaction, askers, in_bulk=True)
    graph.owners = {account.number: owner}
    pairs = [(asker, account.number) for asker in askers]
    await graph.load(pairs)
    await graph.load_histories(pairs, [account])
    if moved := [askers[pair[0]] for pair in pairs if graph.judge_again(pair, old)]:
        await graph.store()
        write.emit(FollowsReplaced(moved))
    for it in graph.take_moves():
        if write.change.is_import:
            write.acts += it.acts_undone()
        else:
            write.log(it.event(askers[it.pair[0]], account_id))
            write.acts += it.acts(account_id)
