"""A Redis Cluster of three primaries, each with or without a replica."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from redis.crc import key_slot

from fanfold_loadtest.fleet.daemon import wait_until
from fanfold_loadtest.fleet.redis_server import RedisServer, program

_SLOTS = [(0, 5_460), (5_461, 10_922), (10_923, 16_383)]
_CONFIG = (
    "cluster-enabled yes",
    "cluster-node-timeout 2000",
    "cluster-require-full-coverage no",
    "cluster-replica-validity-factor 0",
    "cluster-allow-replica-migration no",
    "repl-ping-replica-period 1",
    "maxmemory 4gb",
    "maxmemory-policy volatile-ttl",
)


@dataclass(frozen=True)
class RedisCluster:
    nodes: list[RedisServer]

    @property
    def url(self) -> str:
        return "redis+cluster://" + ",".join(node.address for node in self.nodes[:3])

    def serving(self, key: bytes) -> list[RedisServer]:
        """Returns the primary that serves the key, and then its replica."""
        by_port = {node.port: node for node in self.nodes}
        for first, last, *members in self.nodes[0].call("CLUSTER", "SLOTS"):
            if first <= key_slot(key) <= last:
                return [by_port[port] for _, port, *_ in members]
        return []

    def primaries(self) -> list[RedisServer]:
        return [node for node in self.nodes if node.replication()["role"] == "master"]

    def wait_until_whole(self) -> None:
        """Waits until the nodes agree on each other's roles, and the replicas have synced."""

        def is_whole(node: RedisServer) -> bool:
            ranges = node.call("CLUSTER", "SLOTS")
            ports = {port for _, _, *members in ranges for _, port, *_ in members}
            is_ok = b"cluster_state:ok" in node.call("CLUSTER", "INFO")
            is_linked = node.replication().get("master_link_status", "up") == "up"
            return is_ok and is_linked and len(ports) == len(self.nodes)

        wait_until(lambda: all(map(is_whole, self.nodes)), "the Redis Cluster did not form")

    def reshard(self, slots: int) -> None:
        """Moves slots from one primary to another, as an operator would."""
        giver, taker = (node.call("CLUSTER", "MYID").decode() for node in self.primaries()[:2])
        options = ["--cluster-from", giver, "--cluster-to", taker, "--cluster-slots", str(slots)]
        command = [str(program("cli")), "--cluster", "reshard", self.nodes[0].address, *options]
        subprocess.run([*command, "--cluster-yes"], check=True, capture_output=True, timeout=300)


@contextmanager
def running_cluster(folder: Path, replicas: bool, **security: Any) -> Iterator[RedisCluster]:
    with ExitStack() as stack:
        nodes = [
            stack.enter_context(RedisServer(folder, *_CONFIG, **security))
            for _ in range(6 if replicas else 3)
        ]
        for epoch, (node, slots) in enumerate(zip(nodes, _SLOTS, strict=False), 1):
            node.call("CLUSTER", "ADDSLOTSRANGE", *slots)
            node.call("CLUSTER", "SET-CONFIG-EPOCH", epoch)
        for at, node in enumerate(nodes):
            for other in nodes[:at]:
                node.call("CLUSTER", "MEET", "127.0.0.1", other.port, other.bus_port)
        for primary, replica in zip(nodes, nodes[3:], strict=False):
            _replicate(replica, primary.call("CLUSTER", "MYID"))
        (cluster := RedisCluster(nodes)).wait_until_whole()
        yield cluster


def _replicate(replica: RedisServer, primary_id: bytes) -> None:
    wait_until(lambda: primary_id in replica.call("CLUSTER", "NODES"), "the nodes did not meet")
    replica.call("CLUSTER", "REPLICATE", primary_id)
