"""One transaction of the write path: it locks users, applies changes, and stores their events.

Locks are taken in one order, each kind in one sorted statement: new users by ID, users by number,
posts by position, and the pull set. A transaction of several steps can stray from that order. If
it then deadlocks, the writer makes its changes separately.
"""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from fanfold_server.events import live_writes, users
from fanfold_server.events.changes import Change, NewJob, Write
from fanfold_server.events.reports import Act, LogEvent, as_rows
from fanfold_server.events.requests import Request, fingerprint
from fanfold_server.events.steps import in_steps
from fanfold_server.events.users import Account
from fanfold_server.events.versions import Thing, Versions
from fanfold_server.infra.errors import CallError, Raced, RequestIdReused, UserDeleted
from fanfold_server.infra.postgres.database import Connection, columns, queries
from fanfold_server.infra.settings import Settings

_SQL = queries(__file__)

# A user's ID and a request ID.
_RequestKey = tuple[str, str]


class Transaction:
    def __init__(self, connection: Connection, settings: Settings) -> None:
        self.connection = connection
        self.settings = settings
        # The users that the changes name, as they stand in this transaction.
        self.accounts: dict[str, Account] = {}
        self.versions = Versions(connection)
        self._new_users: set[str] = set()
        self._requests: dict[_RequestKey, Request] = {}
        self._new_requests: list[tuple[int, str, Request]] = []
        self._live_writes: set[tuple[int, Thing, int]] = set()

    async def run(self, writes: Sequence[Write[Change]]) -> bool:
        """False if it must be rolled back, since it has stored users for refused writes alone."""
        await self._lock_users(writes)
        try:
            for step in in_steps(writes):
                await step[0].change.apply(self, self._admit(step))
                self._note_requests(step)
        except CallError:
            await self._require_no_twin(writes)
            raise
        if refused := [write for write in writes if write.error]:
            await self._require_no_twin(refused)
            if self._new_users.difference(*(it.users for it in writes if not it.error)):
                return False
        await self.versions.store()
        await live_writes.note(self.connection, self._live_writes)
        jobs = [job for write in writes for job in write.jobs]
        logged = [event for write in writes for event in write.logged]
        acts = [act for write in writes for act in write.acts]
        await record(self.connection, jobs, self._new_requests, logged, acts)
        return True

    async def admit_as(self, user_ids: dict[Write[Any], str]) -> list[Write[Any]]:
        """For writes whose user was unknown until now. Returns those that are not refused."""
        for write, user_id in user_ids.items():
            write.user_id, write.users = user_id, {user_id: True}
        await self._lock_users(list(user_ids))
        return self._admit(user_ids)

    async def read_again(self, user_ids: Collection[str]) -> None:
        """For users who are not locked, and so may have changed while this waited for others."""
        if user_ids:
            await self._open(list(user_ids), [], [])

    def keep_from_imports(self, owner: int, thing: Thing, subject: int = 0) -> None:
        """So that an older file cannot undo what a live write has done. `owner` must be locked."""
        self._live_writes.add((owner, thing, subject))

    async def _lock_users(self, writes: Sequence[Write[Change]]) -> None:
        """It also looks up the request IDs, which saves a round trip."""
        if not (named := list({user_id for write in writes for user_id in write.users})):
            return
        locked = [user_id for write in writes for user_id, locks in write.users.items() if locks]
        while not await self._open(named, locked, _request_keys(writes)):
            self._new_users.update(await users.add_and_pin(self.connection, named))

    async def _open(self, named: list[str], locked: list[str], asked: list[_RequestKey]) -> bool:
        """False, with nobody locked, if a user is not stored yet or cannot be pinned at once."""

        ((pinned, current, requests),) = await self.connection.fetch(
            _SQL["open"], named, locked, *columns(asked, 2)
        )
        if len(pinned) < len(named):
            return False
        self.accounts |= {row[1]: Account(*row) for row in (*pinned, *current)}
        self._requests |= {(user_id, name): Request(*rest) for user_id, name, *rest in requests}
        return True

    def _admit(self, writes: Iterable[Write[Change]]) -> list[Write[Change]]:
        admitted = []
        for write in writes:
            change = write.change
            write.user = self.accounts.get(write.user_id, write.user)
            with write:
                if write.user.deleted:
                    if write.version is None and not change.takes_deleted_user:
                        raise UserDeleted(change.user_field)
                elif (key := _request_key(write)) and (earlier := self._requests.get(key)):
                    if earlier.fingerprint != fingerprint(change.content()):
                        raise RequestIdReused
                    write.earlier = earlier
                admitted.append(write)
        return admitted

    def _note_requests(self, writes: Sequence[Write[Change]]) -> None:
        for write in writes:
            key = _request_key(write)
            if key and not (write.error or write.earlier or write.user.deleted):
                digest = fingerprint(write.change.content())
                self._requests[key] = request = Request(write.position, digest, write.outcome)
                self._new_requests.append((write.user.number, key[1], request))

    async def _require_no_twin(self, writes: Sequence[Write[Change]]) -> None:
        """A write may have been refused only because its own retry committed a moment ago."""
        if unknown := [key for key in _request_keys(writes) if key not in self._requests]:
            await self._open([], [], unknown)
            if not self._requests.keys().isdisjoint(unknown):
                raise Raced


async def record(
    connection: Connection,
    jobs: Sequence[NewJob],
    requests: Sequence[tuple[int, str, Request]] = (),
    logged: Sequence[LogEvent] = (),
    acts: Sequence[Act] = (),
) -> None:
    """Stores events as jobs, request IDs with their users, and what the writes report. It comes
    last in a transaction, since a job's position holds the watermark back until the commit.
    """
    if not (jobs or requests or logged or acts):
        return
    job_rows = [
        (position, queue, event.kind, json.dumps(event.subject()))
        for event, queue, position in jobs
    ]
    request_rows = sorted((user, name, *request) for user, name, request in requests)
    stored = await connection.fetchval(
        _SQL["record"],
        *(*columns(job_rows, 4), *columns(request_rows, 5), *as_rows(logged), *as_rows(acts)),
    )
    if stored < len(requests):
        # A concurrent call has used one of the request IDs. The next attempt will find it.
        raise Raced


def _request_key(write: Write[Change]) -> _RequestKey | None:
    """A write with a version needs no request ID to be repeated safely."""
    has_one = write.change.request_id and write.user_id and write.version is None
    return (write.user_id, write.change.request_id) if has_one else None


def _request_keys(writes: Iterable[Write[Change]]) -> list[_RequestKey]:
    return list(filter(None, map(_request_key, writes)))
