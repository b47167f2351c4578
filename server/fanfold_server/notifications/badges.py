"""Caches each user's unread groups, which the page builder's notifications.pyx then counts."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, suppress

from fanfold_hotpath.notifications import check
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.positions import TOP
from fanfold_server.infra.postgres.concurrency_limit import ConcurrencyLimit
from fanfold_server.infra.postgres.database import PLANNED_ONCE, Connection, Database
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values
from fanfold_server.notifications import groups

_LIFETIME_SECONDS = 24 * 3600


class Badges:
    def __init__(
        self,
        database: Database,
        query_limit: ConcurrencyLimit,
        redis: Redis,
        values: Values,
        keys: Keys,
        cluster: ClusterState,
    ) -> None:
        self._database = database
        self._query_limit = query_limit
        self._redis = redis
        self._values = values
        self._keys = keys
        self._cluster = cluster

    async def peek(self, user_ids: list[str]) -> dict[str, bytes]:
        return await self._values.peek(user_ids, self._keys.badges(user_ids), self._up_to_date)

    async def fill(self, user_id: str) -> bytes:
        """It leaves out muted accounts, so it expires when a mute does."""
        keys, value, seconds = self._keys.badges([user_id]), groups.NOTHING_UNREAD, None
        async with self._values.leased(keys) as lease, self._transaction() as connection:
            if inbox := await groups.inbox(connection, user_id):
                value, seconds = await groups.unread(connection, inbox, groups.TYPES, TOP)
        with suppress(Unavailable):
            lifetime = _LIFETIME_SECONDS if seconds is None else min(seconds, _LIFETIME_SECONDS)
            await self._values.store(keys, lease, [value], lifetime)
        return value

    async def discard(self, user_ids: Sequence[str]) -> None:
        await self._values.discard(self._keys.badges(user_ids))

    def _transaction(self) -> AbstractAsyncContextManager[Connection]:
        """While no badge can be cached, every read and every watcher comes to Postgres."""
        if self._redis.takes_writes():
            return self._database.transaction(PLANNED_ONCE)
        return self._query_limit.slot(PLANNED_ONCE)

    def _up_to_date(self, _: str, value: bytes) -> bytes:
        return check(value, self._cluster.just_hidden)
