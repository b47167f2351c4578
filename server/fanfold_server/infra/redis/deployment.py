"""Finds out what is behind a Redis URL, and keeps up with its primaries."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress

from redis.asyncio.connection import AbstractConnection
from redis.exceptions import ResponseError

from fanfold_server.infra.errors import SetupError, Unavailable
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.node import Node, Nodes
from fanfold_server.infra.redis.topology import OnePrimary, SentinelPrimary, SlotMap
from fanfold_server.infra.redis.transport import Cluster, Transport, Unsharded
from fanfold_server.infra.redis.trust import Trust, Use
from fanfold_server.infra.redis.url import Address, RedisUrl
from fanfold_server.infra.tasks import Background

# For scripts' flags, and for errors from scripts that say when Redis is full or read-only.
OLDEST_REDIS = 7, 0

_REFRESH_SECONDS = 0.2
_LONE_TIMEOUT_SECONDS = 1
# With the watchdog's last tick, a silent node is given up after 250 ms.
_FAILOVER_TIMEOUT_SECONDS = 0.2


class Deployment:
    """Its clients share one view of the primaries, so a process follows a failover all at once."""

    def __init__(
        self, url: RedisUrl, timeout_seconds: float | None, background: Background
    ) -> None:
        self._url = url
        self._given_timeout = timeout_seconds
        self._background = background
        self._pools: list[Nodes] = []
        self.trust = Trust(Use.PROBING)
        self._topology: OnePrimary | SlotMap = OnePrimary(url.seeds[0])

    async def discover(self) -> "Deployment":
        url = self._url
        # Discovery is never urgent, and must not time out when a busy machine is starting.
        patience = max(self._given_timeout or 0, _LONE_TIMEOUT_SECONDS)
        asked = self._nodes(url.connection, patience)
        if url.kind == "sentinel":
            sentinels = self._nodes(url.sentinel_connection, patience)
            self._topology = SentinelPrimary([sentinels[it] for it in url.seeds], url.service)
        else:
            if not url.kind and not await self._is_cluster(asked):
                asked.keep_only(())
                return self
            self._topology = SlotMap(url.seeds, asked)
            # A node takes writes for its first slot before it is listed as a primary.
            self.trust = Trust(Use.WRITING)
        try:
            await self._refresh()
        except ResponseError:
            raise SetupError("a redis+cluster URL names a server that is in no cluster") from None
        await asyncio.gather(*(_check_if_up(asked[it]) for it in self._topology.first_slots()))
        if url.kind == "sentinel":
            asked.keep_only(())
        self._background.repeat("Redis topology", _REFRESH_SECONDS, self._refresh)
        return self

    def client(self, use: Use = Use.WRITING) -> Redis:
        """With connections of its own."""
        is_lone = type(self._topology) is OnePrimary
        usual = _LONE_TIMEOUT_SECONDS if is_lone else _FAILOVER_TIMEOUT_SECONDS
        seconds = self._given_timeout or usual
        nodes = Nodes(self._url.connection, seconds, self._background, self.trust)
        self._pools.append(nodes)
        return Redis(self._transport(nodes, use), self._transport(nodes, Use.READING))

    def _transport(self, nodes: Nodes, use: Use) -> Transport:
        if isinstance(self._topology, SlotMap):
            return Cluster(self._topology, nodes, use)
        return Unsharded(self._topology, nodes, use)

    async def _is_cluster(self, nodes: Nodes) -> bool:
        server = await nodes[self._url.seeds[0]].fields("INFO")
        if "sentinel_masters" in server:
            raise SetupError("a Redis URL names a Sentinel: write it redis+sentinel://HOST/NAME")
        _refuse_an_old(server)
        return server.get("cluster_enabled") == "1"

    async def _refresh(self) -> None:
        assert isinstance(self._topology, SentinelPrimary | SlotMap)
        await self._topology.refresh()
        self.trust.keep_only(self._topology.first_slots())
        for nodes in self._pools:
            nodes.drop_dead_except(self._topology.first_slots())

    def _nodes(self, connection: Callable[[Address], AbstractConnection], seconds: float) -> Nodes:
        return Nodes(connection, seconds, self._background)


async def _check_if_up(primary: Node) -> None:
    """Checks a primary's version. One that is down does not stop the server from starting."""
    with suppress(Unavailable):
        _refuse_an_old(await primary.fields("INFO", "server"))


def _refuse_an_old(server: dict[str, str]) -> None:
    """A proxy may give no version, and is let through."""
    version = server.get("redis_version", "")
    if (found := re.match(r"(\d+)\.(\d+)", version)) and (
        (int(found[1]), int(found[2])) < OLDEST_REDIS
    ):
        oldest = ".".join(map(str, OLDEST_REDIS))
        raise SetupError(f"Fanfold needs Redis {oldest} or later, and found {version}")
