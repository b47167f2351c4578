"""The one write path.

    RPC, BatchWrite, import ──▶ changes ──▶ one transaction: rows + events ──▶ caches ──▶ reply
                                                                   └──▶ jobs: fan-out, counts

Changes share a transaction, and each keeps its own result. If the transaction fails for any reason
but an outage, they are made separately, so that one change cannot fail another.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

import asyncpg

from fanfold_server.events.changes import Change, Write
from fanfold_server.events.group_commit import GroupCommit
from fanfold_server.events.touches import Refresher
from fanfold_server.events.transaction import Transaction
from fanfold_server.infra.errors import Raced, Unavailable, must_be_sent_again
from fanfold_server.infra.postgres.database import BY_INDEX, PLANNED_ONCE, Database
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background

_ATTEMPTS = 3
# Changes stop sharing a transaction if one has to wait, so that it holds no locks for the others.
_SHARED = f"{PLANNED_ONCE}; SET LOCAL lock_timeout = '100ms'"
_RACES = (
    Raced,
    asyncpg.UniqueViolationError,
    asyncpg.DeadlockDetectedError,
    asyncpg.LockNotAvailableError,
)


class _RollBack(Exception):
    pass


class Writer:
    def __init__(
        self,
        database: Database,
        refresher: Refresher,
        wake_worker: Callable[[], None],
        background: Background,
        settings: Settings,
    ) -> None:
        self._database = database
        self._refresher = refresher
        self._wake_worker = wake_worker
        self._settings = settings
        self._group_commit = GroupCommit(self._write_for_callers, background)

    async def write(self, change: Change) -> Any:
        """Returns its result, or raises its error. Concurrent calls share a transaction."""
        if change.is_slow:
            (write,) = await self.write_all([change])
        else:
            write = await self._group_commit.join(change)
        if write.error:
            raise write.error
        return write.result

    async def write_all(self, changes: Sequence[Change]) -> list[Write[Change]]:
        """In order. It leaves out those that it did not try, after one that must be sent again."""
        if len(changes) <= 1:
            return [await self._write_alone(change) for change in changes]
        # Without Redis the first write cannot be OK, and then the others must not be stored.
        if self._refresher.is_available() and (writes := await self._try(changes)):
            return writes
        writes = await self.write_all(changes[: (half := len(changes) // 2)])
        if any(must_be_sent_again(write.error) for write in writes):
            return writes
        return writes + await self.write_all(changes[half:])

    async def _write_for_callers(
        self, changes: list[Change], are_wanted: Callable[[], bool]
    ) -> list[Write[Change]] | None:
        if len(changes) == 1:
            return await self.write_all(changes)
        return await self._try(changes, are_wanted)

    async def _write_alone(self, change: Change) -> Write[Change]:
        for _ in range(_ATTEMPTS):
            try:
                (write,) = await self._write(
                    [change], BY_INDEX if change.is_import else PLANNED_ONCE
                )
                return write
            except Exception as error:
                if not _is_race(error):
                    return _failed(change, error)
        return _failed(change, Raced())

    async def _try(
        self, changes: Sequence[Change], are_wanted: Callable[[], bool] = lambda: True
    ) -> list[Write[Change]] | None:
        """None if nothing was stored, and the changes should be made separately."""
        try:
            return await self._write(changes, _SHARED, are_wanted)
        except Exception as error:
            if _is_race(error) or not isinstance(error, Unavailable):
                return None
            # The commit may have gone through, so they cannot be made again.
            return [_failed(change, error) for change in changes]

    async def _write(
        self, changes: Sequence[Change], options: str, are_wanted: Callable[[], bool] = lambda: True
    ) -> list[Write[Change]]:
        """If it raises anything but an outage, nothing was stored."""
        writes = list(map(Write, changes))
        while accepted := [write for write in writes if not write.error]:
            try:
                async with self._database.transaction(options) as connection:
                    if not await Transaction(connection, self._settings).run(accepted):
                        raise _RollBack
                    if not are_wanted():
                        # A caller who has given up may since have made a write that this undoes.
                        raise Raced
                await self._show([write for write in accepted if not write.error])
                break
            except _RollBack:
                writes = [write if write.error else Write(write.change) for write in writes]
        return writes

    async def _show(self, writes: Sequence[Write[Change]]) -> None:
        """OK promises that a change shows, so it cannot be given while the cache may disagree."""
        if any(job.event.wakes_worker for write in writes for job in write.jobs):
            self._wake_worker()
        try:
            await self._refresher.before_reply([it for write in writes for it in write.events])
        except Exception as error:
            if len(writes) > 1:
                # Only one node of a cluster may be down.
                await asyncio.gather(*(self._show([write]) for write in writes))
            else:
                writes[0].error = _not_shown(error) if isinstance(error, Unavailable) else error


def _is_race(error: Exception) -> bool:
    return isinstance(error, _RACES) or isinstance(error.__cause__, _RACES)


def _failed(change: Change, error: Exception) -> Write[Change]:
    write = Write(change)
    write.error = error
    return write


def _not_shown(cause: Unavailable) -> Unavailable:
    message = "the write is stored and will show after the outage; a retry needs its request_id"
    error = Unavailable("STORED_BUT_NOT_SHOWN", message)
    error.__cause__ = cause
    return error
