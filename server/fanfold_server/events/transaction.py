"""What the writes share: a transaction with its request ID and jobs, and the step before OK."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from fanfold_server.app.caches import Caches
from fanfold_server.events import live_writes, requests, users
from fanfold_server.events.users import Account
from fanfold_server.events.versions import Thing
from fanfold_server.infra.cluster import clock
from fanfold_server.infra.errors import Unavailable, UserDeleted
from fanfold_server.infra.postgres.database import Connection, Database
from fanfold_server.infra.queues import Queue
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs import store as jobs
from fanfold_server.jobs.model import JobKind


@dataclass
class Change:
    connection: Connection
    user: Account
    # The user, where the write names no other.
    target: Account
    write: requests.Write
    # The posts that it has deleted or moved, by position, where the caller cannot know them.
    removed: list[int] = field(default_factory=list)
    _position_is_used: bool = False

    @property
    def is_new(self) -> bool:
        return not self.write.is_retry

    def require_live_target(self) -> None:
        if self.target.deleted:
            raise UserDeleted("target_id")

    async def take_position(self) -> int:
        """One that no other job has."""
        if self._position_is_used:
            return await clock.next_position(self.connection)
        self._position_is_used = True
        return self.write.position

    async def keep_from_imports(self, owner: Account, thing: Thing, subject: int = 0) -> None:
        """So that an older file cannot undo what this write has done. `owner` must be locked."""
        await live_writes.note(self.connection, owner.number, thing, subject)

    async def add_job(self, queue: Queue, kind: JobKind, /, **subject: Any) -> None:
        await jobs.add(self.connection, await self.take_position(), queue, kind, **subject)


@dataclass(frozen=True)
class Writes:
    database: Database
    caches: Caches
    wake_worker: Callable[[], None]
    settings: Settings

    @asynccontextmanager
    async def _change(
        self,
        user_id: str,
        request_id: str,
        *content: object,
        target_id: str = "",
        locks_target: bool = False,
        takes_deleted: bool = False,
        actor_field: str = "user_id",
    ) -> AsyncIterator[Change]:
        """`content` is what a retry must repeat.

        A user's follows and hides change only under their lock. A target is locked only if theirs
        change too, or everyone who follows a celebrity would wait for one row.
        """
        async with self.database.transaction() as connection:
            named = {user_id, target_id or user_id}
            # A user who acts alone has usually been seen before, which saves a statement.
            accounts = await users.lock(connection, named) if len(named) == 1 else {}
            if not accounts:
                await users.ensure(connection, named)
                accounts = await users.lock(connection, named if locks_target else [user_id])
            if (user := accounts[user_id]).deleted and not takes_deleted:
                raise UserDeleted(actor_field)
            target = accounts.get(target_id or user_id) or await users.pin(connection, target_id)
            write = await requests.begin(connection, user.number, request_id, *content, target_id)
            yield Change(connection, user, target, write)

    async def _show(self, change: Awaitable[object], wakes_worker: bool = True) -> None:
        """OK promises that the change holds, so it cannot be given while the cache may disagree.

        The write's job repeats this step, which covers a crash or a deadline here.
        """
        if wakes_worker:
            self.wake_worker()
        try:
            await change
        except Unavailable as error:
            message = (
                "the write is stored and will show after the outage; a retry needs its request_id"
            )
            raise Unavailable("STORED_BUT_NOT_SHOWN", message) from error
