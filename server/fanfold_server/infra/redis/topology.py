"""Which Redis servers are the primaries now: one that is fixed, a Sentinel's, or a cluster's."""

import asyncio
import time
from collections.abc import Collection

from redis.crc import REDIS_CLUSTER_HASH_SLOTS
from redis.exceptions import ResponseError

from fanfold_server.infra.errors import SetupError, Unavailable
from fanfold_server.infra.redis.node import Node, Nodes
from fanfold_server.infra.redis.url import Address

_SLOT_MAP_SECONDS = 1


class OnePrimary:
    def __init__(self, address: Address) -> None:
        self.address = address

    def first_slots(self) -> dict[Address, int]:
        return {self.address: 0}


class SentinelPrimary(OnePrimary):
    def __init__(self, sentinels: list[Node], service: str) -> None:
        self._sentinels = sentinels
        self._service = service

    async def refresh(self) -> None:
        """Believes the newest configuration: a Sentinel that was cut off still names the old."""
        asked = await asyncio.gather(*map(self._ask, self._sentinels), return_exceptions=True)
        if answers := [answer for answer in asked if isinstance(answer, tuple)]:
            _, self.address = max(answers)
        elif any(isinstance(answer, ResponseError) for answer in asked):
            raise SetupError(f"no Sentinel knows a primary named {self._service!r}")
        else:
            raise next(error for error in asked if isinstance(error, BaseException))

    async def _ask(self, sentinel: Node) -> tuple[int, Address]:
        state = await sentinel.send("SENTINEL", "MASTER", self._service)
        # Only this command names a promoted replica before its failover has ended.
        host, port = await sentinel.send("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self._service)
        return int(state[state.index(b"config-epoch") + 1]), (host.decode(), int(port))


class SlotMap:
    def __init__(self, seeds: list[Address], nodes: Nodes) -> None:
        self._seeds = seeds
        self._nodes = nodes
        self._members: Collection[Address] = ()
        self._first_slots: dict[Address, int] = {}
        self._due_at = 0.0
        self.owners = [seeds[0]] * REDIS_CLUSTER_HASH_SLOTS

    def first_slots(self) -> dict[Address, int]:
        return self._first_slots

    def doubt(self) -> None:
        """Has the map read again soon, because a node failed or redirected a command."""
        self._due_at = 0

    async def refresh(self) -> None:
        if time.monotonic() < self._due_at:
            return
        known, failure = dict.fromkeys([*self._members, *self._seeds]), None
        self._nodes.keep_only(known)
        for address in known:
            node = self._nodes[address]
            try:
                # A node that is cut off from the rest says so, and its map may be out of date.
                if (await node.fields("CLUSTER", "INFO"))["cluster_state"] == "ok":
                    self._take(await node.send("CLUSTER", "SLOTS"), asked_host=address[0])
                    return
            except Unavailable as error:
                failure = error
        raise failure or SetupError("the Redis Cluster is down: its slots are not all served")

    def _take(self, ranges: list[list], asked_host: str) -> None:  # type: ignore[type-arg]
        members: list[Address] = []
        self._first_slots = {}
        for first, last, *nodes in sorted(ranges, key=lambda served: served[0]):
            addresses = [(host.decode() if host else asked_host, port) for host, port, *_ in nodes]
            self.owners[first : last + 1] = addresses[:1] * (last + 1 - first)
            self._first_slots.setdefault(addresses[0], first)
            members += addresses
        self._members = sorted(set(members))
        self._due_at = time.monotonic() + _SLOT_MAP_SECONDS
