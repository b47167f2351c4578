"""Making an account private or public, and deleting it."""

from contextlib import suppress

from fanfold_server.events import users
from fanfold_server.events.transaction import Change, Writes
from fanfold_server.events.users import Account
from fanfold_server.events.versions import Thing
from fanfold_server.infra.errors import Exhausted, UserDeleted
from fanfold_server.infra.postgres.database import Connection
from fanfold_server.infra.queues import Queue
from fanfold_server.jobs import store as jobs
from fanfold_server.jobs.model import JobKind

# Every server reads all of them at every poll.
MAX_CHANGES_UNDER_WAY = 10_000


class AccountWrites(Writes):
    async def update(self, user_id: str, private: bool | None, request_id: str) -> Account:
        async with self._change(user_id, request_id, "account", private) as change:
            account = change.user
            if change.is_new and private is not None and private != account.private:
                await store_account(change, account := account._replace(private=private))
            if change.is_new and private:
                await change.keep_from_imports(account, Thing.PRIVACY)
        await self._show(self._apply(user_id))
        return account

    async def delete(self, user_id: str, request_id: str) -> None:
        with suppress(UserDeleted):
            async with self._change(user_id, request_id, "erase") as change:
                await store_account(change, change.user._replace(deleted=True))
        await self._show(self._apply(user_id))

    async def _apply(self, user_id: str) -> None:
        await self.caches.cluster.poll()
        async with self.database.connection() as connection:
            account = await users.get(connection, user_id)
        if account:
            await self.caches.forget_user(account)


async def store_account(change: Change, account: Account) -> None:
    await require_room(change.connection, changes=1)
    await announce(change.connection, account, await change.take_position())


async def require_room(connection: Connection, changes: int) -> None:
    if await users.count_changed(connection) + changes > MAX_CHANGES_UNDER_WAY:
        message = "too many accounts have just been changed"
        raise Exhausted("TOO_MANY_ACCOUNT_CHANGES", message, retry_seconds=5)


async def announce(connection: Connection, account: Account, position: int) -> None:
    await users.change(connection, account, position)
    subject = {"user_id": account.user_id, "author": account.number}
    await jobs.add(connection, position, Queue.ACCOUNT, JobKind.ACCOUNT, **subject)
