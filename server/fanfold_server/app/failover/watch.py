"""Decides when a Redis primary may be trusted, together with the other processes.

    a sign of going back ──▶ in doubt ──▶ all processes use it ──▶ healed
                             no use        writes only              reads too

A promoted replica, or a server that loaded a snapshot, lacks writes that were acknowledged. The
*signs* of that are a new replication ID and an older heartbeat. Such a primary is *in doubt*, and
reads go to Postgres until it has healed. A process that still uses the former primary would miss
new writes, so no write is confirmed until that process has moved over or died.
"""

import asyncio
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress

import structlog

from fanfold_server.app.failover import processes
from fanfold_server.app.failover.healing import Healing
from fanfold_server.infra.cluster import clock
from fanfold_server.infra.cluster import redis_heartbeats as heartbeats
from fanfold_server.infra.cluster.redis_heartbeats import FEEDS, POSTS, Primary, StoredHeartbeat
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.errors import SetupError, Unavailable
from fanfold_server.infra.postgres.database import Connection, Database
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.node import Node
from fanfold_server.infra.redis.scans import drop_keys
from fanfold_server.infra.redis.trust import Use

log = structlog.get_logger()

# In a cluster, a heartbeat that moved with its slot was written on another node, a little earlier
# or later. This margin covers that.
_MARGIN_MS = 1_000
_REPORTS_UNTIL_DEAD = 4
_LEAST_LIFE_SECONDS = 2
_LEAVE_SECONDS = 1
_FIRST_PROBES, _FIRST_PROBE_SECONDS = 50, 0.1


class FailoverWatch:
    def __init__(
        self,
        database: Database,
        feeds: Redis,
        posts: Redis,
        keys: Keys,
        cluster: ClusterState,
        healing: Healing,
        forget_posts: Callable[[], None],
        report_seconds: float,
    ) -> None:
        self._database = database
        self._redises = {FEEDS: feeds, POSTS: posts}
        self._keys = keys
        self._cluster = cluster
        self._healing = healing
        self._forget_posts = forget_posts
        self._report_seconds = report_seconds
        self._life_seconds = max(_REPORTS_UNTIL_DEAD * report_seconds, _LEAST_LIFE_SECONDS)
        self._process = uuid.uuid4()
        self._has_joined = False
        # By role, the primaries that answered the last probe.
        self._reached: dict[str, list[Primary]] = {FEEDS: [], POSTS: []}
        # The last replication ID that was seen on each primary, even if it is now down.
        self._known: dict[Node, str] = {}
        self._left: set[str] = set()
        self._signs = 0
        self._report_at = 0.0

    async def join(self) -> None:
        """Call it before any read, so that a Redis with an old snapshot is never trusted."""
        await self._refuse_another_redis()
        await self._cluster.poll()
        primaries = self._primaries()
        async with self._database.transaction() as connection:
            empty = [it.history for it in primaries if not it.stored]
            if await processes.join(connection, self._process, empty):
                # No process has been watching. Any former primary that comes back will be behind.
                await processes.forget_all_but(connection, [it.history for it in primaries])
                noted = await processes.noted_heartbeats(connection)
                for primary in primaries:
                    is_current = _number(primary) >= max(1, noted.get(primary.history, 0))
                    if not (is_current and primary.node.standing.replication_id):
                        await _begin_doubt(connection, primary)
        self._has_joined = True
        await self.report()
        if await self._healing.wait_briefly():
            await self.report()
        await self.probe()

    async def leave(self) -> None:
        with suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(_LEAVE_SECONDS), self._database.connection() as connection:
                await self._note_heartbeats(connection, 0)
                await processes.leave(connection, self._process)

    async def probe(self) -> None:
        """Checks each primary's heartbeat.

        It uses only Redis, so it works while Postgres is down.
        """
        heartbeat, watermark = self._cluster.history.heartbeat, self._cluster.watermark
        nodes = {role: redis.primaries() for role, redis in self._redises.items()}
        slots = nodes[FEEDS] | nodes[POSTS]

        async def ask(node: Node) -> Primary | None:
            latest = StoredHeartbeat(heartbeat, watermark, self._roles(self._known.get(node, "")))
            return await heartbeats.probe(
                node, slots[node], self._keys, latest if latest.roles else None
            )

        found = dict(zip(slots, await asyncio.gather(*map(ask, slots)), strict=True))
        for role in nodes:
            self._reached[role] = [it for node in nodes[role] if (it := found[node])]
        known = {node: name for node, name in self._known.items() if node in slots}
        known |= {it.node: it.history for it in self._primaries()}
        self._left = (self._left | set(self._known.values())) - set(known.values())
        self._known = known
        self._cluster.history.seen_in_redis = {
            it.stored.heartbeat for it in self._primaries() if it.stored
        } or self._cluster.history.seen_in_redis
        if (signs := sum(node.standing.signs for node in slots)) != self._signs:
            # Cached posts may have come from the primary after it went back, and before this probe.
            self._signs = signs
            self._forget_posts()

    async def report(self) -> None:
        """Tells Postgres which primaries this process uses, and sets what each may be used for."""
        primaries, left = self._primaries(), list(self._left)
        is_calm = all(it.node.standing.server.fit_for is Use.READING for it in primaries)
        if is_calm and not left and time.monotonic() < self._report_at:
            return
        for primary in primaries:
            if not primary.node.standing.is_reported:
                await self._meet(primary)
        async with self._database.connection() as connection:
            if left:
                await processes.forget(connection, left)
                self._left.difference_update(left)
            await self._say_alive(connection)
            await self._note_heartbeats(connection, self._report_seconds)
            contested = await processes.contested(connection, list(self._known.values()))
            doubts = await processes.doubts(connection, [it.history for it in primaries])
        for primary in primaries:
            name, doubt = primary.history, doubts.get(primary.history)
            if name in contested:
                _set_use(primary, Use.PROBING)
            elif doubt or name not in doubts:
                _set_use(primary, Use.WRITING)
            if name in contested or name not in doubts:
                async with self._database.connection() as connection:
                    await _begin_doubt(connection, primary)
            elif not doubt or await self._healing.advance(primary, doubt):
                self._healing.end(primary)
                _set_use(primary, Use.READING)
        self._report_at = time.monotonic() + self._report_seconds

    async def _meet(self, primary: Primary) -> None:
        """Records in Postgres a primary that is new to this process, or that may have gone back."""
        standing, stored = primary.node.standing, primary.stored
        # Its heartbeat may show that it is Postgres that has gone back.
        await self._cluster.poll()
        if stored and (new_roles := set(self._roles(primary.history)) - set(stored.roles)):
            # It has a new role. Any keys of that role have missed every write made to another
            # Redis.
            is_of_a_post = self._keys.is_of_a_post
            await drop_keys(
                primary.node,
                self._keys,
                lambda key: (
                    (POSTS if is_of_a_post(key) else FEEDS) in new_roles
                    and not self._keys.is_heartbeat(key)
                ),
            )
        async with self._database.transaction() as connection:
            if self._left or primary.signs > standing.reported_signs:
                log.warning("a Redis primary changed or went back: reads avoid it until it heals")
                await _begin_doubt(connection, primary)
                if stored:
                    await clock.note_failover_gap(connection, stored.watermark)
            elif not await processes.doubts(connection, [primary.history]):
                await _begin_doubt(connection, primary)
        standing.reported_signs = primary.signs
        standing.is_reported = standing.signs == primary.signs

    async def _reach_primaries(self) -> None:
        """Keeps trying for a few seconds, since Redis may be busy or in a failover."""
        for _ in range(_FIRST_PROBES):
            await self.probe()
            if all(self._reached.values()):
                return
            await asyncio.sleep(_FIRST_PROBE_SECONDS)
        raise SetupError("cannot use Redis: no primary answers; is it a replica?")

    async def _refuse_another_redis(self) -> None:
        """Fails if running processes use another Redis.

        It first waits, since such a process may have been killed, or not have seen a failover yet.
        """
        give_up_at = None
        while True:
            await self._reach_primaries()
            reach = processes.Reach(*map(_lineage, self._reached.values()))
            async with self._database.connection() as connection:
                await self._say_alive(connection)
                seconds = await processes.strangers(connection, self._process, reach)
            if seconds is None:
                return
            if give_up_at is None:
                give_up_at = time.monotonic() + seconds + self._report_seconds
            elif time.monotonic() > give_up_at:
                raise SetupError(
                    "running servers or workers share this Postgres but use another Redis. Give "
                    "all the same FANFOLD_REDIS_URL, FANFOLD_POST_REDIS_URL and "
                    "FANFOLD_REDIS_PREFIX, or stop them first."
                )
            await asyncio.sleep(min(self._report_seconds, seconds))

    async def _say_alive(self, connection: Connection) -> None:
        reach = processes.Reach(*([it.history for it in some] for some in self._reached.values()))
        await processes.report(
            connection, self._process, self._life_seconds, reach, self._has_joined
        )

    async def _note_heartbeats(self, connection: Connection, unless_within_seconds: float) -> None:
        numbers = {it.history: _number(it) for it in self._primaries()}
        await processes.note_heartbeats(connection, numbers, unless_within_seconds)

    def _primaries(self) -> list[Primary]:
        return list({it.node: it for some in self._reached.values() for it in some}.values())

    def _roles(self, history: str) -> str:
        """The primary's roles.

        It has both if the URLs for feeds and posts lead to the same Redis.
        """
        return "".join(
            role
            for role, redis in self._redises.items()
            if history and history in map(self._known.get, redis.primaries())
        )


async def _begin_doubt(connection: Connection, primary: Primary) -> None:
    since_ms = primary.stored.heartbeat.time_ms - _MARGIN_MS if primary.stored else None
    await processes.begin_doubt(connection, primary.history, since_ms)


def _number(primary: Primary) -> int:
    return primary.stored.heartbeat.number if primary.stored else 0


def _set_use(primary: Primary, use: Use) -> None:
    """Does nothing if the primary has shown another sign of going back since it was probed."""
    if (standing := primary.node.standing).is_reported and standing.signs == primary.signs:
        standing.server.fit_for = use


def _lineage(primaries: Sequence[Primary]) -> list[str]:
    return [name for it in primaries for name in (it.history, it.former_history) if name]
