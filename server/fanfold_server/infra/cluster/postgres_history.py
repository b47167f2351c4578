"""Notices when Postgres has gone back in time: a restore, or a standby that took over.

Such a database gives users' numbers out again, so whatever was cached before would show one user's
posts as another's. Postgres then gives the cache a new namespace, and the process starts afresh.
"""

import asyncio

from fanfold_server.infra.cluster import heartbeats
from fanfold_server.infra.cluster.heartbeats import Heartbeat
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.postgres import migrate
from fanfold_server.infra.postgres.database import Connection
from fanfold_server.infra.postgres.gate import Gate, outage

# Each heartbeat is flushed to disk, so their rate is capped however often processes poll.
_LEAST_HEARTBEAT_SECONDS = 0.05


class StandbyOrRestoring(Exception):
    """Its name is what the log gives as the cause."""


class PostgresHistory:
    """Checks at each poll that Postgres still has every heartbeat that was seen before."""

    def __init__(self, namespace: str, gate: Gate, poll_seconds: float) -> None:
        self._namespace = namespace
        self._gate = gate
        self._version = max(migrate.migrations())
        self._seconds = max(poll_seconds / 2, _LEAST_HEARTBEAT_SECONDS)
        self._latest: Heartbeat | None = None
        # The heartbeats that processes have left in Redis, which the next check also looks for.
        self.seen_in_redis: set[Heartbeat] = set()
        self.has_gone_back = asyncio.Event()

    @property
    def heartbeat(self) -> Heartbeat:
        assert self._latest, "Postgres has not been polled"
        return self._latest

    async def check(self, connection: Connection) -> None:
        """Lets the pools use this Postgres server, or raises Unavailable if it fails the check."""
        remembered = {*self.seen_in_redis, *([self._latest] if self._latest else [])}
        checked = await heartbeats.check(
            connection, self._namespace, self._gate.incarnation, remembered, self._seconds
        )
        if checked is None:
            self._gate.incarnation, self._gate.has_met_another = None, True
            # A backup from before an upgrade may be unable to check itself.
            if await migrate.restored_version(connection) in (None, self._version):
                raise outage() from StandbyOrRestoring()
        if not checked or checked.cache_namespace != self._namespace or self.has_gone_back.is_set():
            self._gate.is_shut_for_good = True
            self.has_gone_back.set()
            raise Unavailable("POSTGRES_UNAVAILABLE", "Postgres has gone back in time")
        self.seen_in_redis -= remembered
        self._gate.incarnation, self._latest = checked.incarnation, checked.heartbeat
