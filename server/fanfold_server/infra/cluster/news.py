"""Shares through Redis the news that a server which is cut off from Postgres must not miss.

The *news* is each change of an account's privacy or moderation, each deleted user, and the end of
the cache's namespace.
"""

import asyncio
from collections.abc import Collection
from contextlib import suppress

from fanfold_server.infra.cluster import changed_accounts
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.postgres.gate import Gate
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.trust import Trust

_LATE_POLLS = 1.5
_POLLS_PER_EXCHANGE = 5


class News:
    def __init__(
        self, redis: Redis, keys: Keys, cluster: ClusterState, gate: Gate, trusts: Collection[Trust]
    ) -> None:
        self._redis = redis
        self._keys = keys
        self._cluster = cluster
        self._gate = gate
        self._trusts = trusts
        self._is_retired = False
        self._due_at = 0.0

    async def keep_up(self, poll_seconds: float) -> None:
        """Exchanges news at every poll while Postgres is slow, and otherwise now and then."""
        now = asyncio.get_running_loop().time()
        if now > min(self._due_at, self._cluster.polled_at + _LATE_POLLS * poll_seconds):
            self._due_at = now + _POLLS_PER_EXCHANGE * poll_seconds
            await self.exchange()

    async def exchange(self) -> None:
        try:
            changes, is_retired = await changed_accounts.exchange(
                self._redis, self._keys, self._cluster.changes
            )
        except Unavailable:
            # If Postgres is down too, any cached post may have become private, so show none.
            self._suspend(not self._cluster.postgres_answers)
            return
        self._cluster.learn_changes(changes)
        self._is_retired |= is_retired
        self._suspend(False)
        if self._is_retired:
            # A copy of the database that shares this Redis may have retired it, so ask Postgres.
            self._gate.has_met_another = True
            await self._cluster.poll()
            await changed_accounts.reinstate(self._redis, self._keys)
            self._is_retired = False
            self._suspend(False)

    async def retire(self) -> None:
        self._is_retired = True
        self._suspend(True)
        with suppress(Unavailable):
            await changed_accounts.retire(self._redis, self._keys)

    def _suspend(self, lacks_news: bool) -> None:
        for trust in self._trusts:
            trust.suspend(lacks_news or self._is_retired)
