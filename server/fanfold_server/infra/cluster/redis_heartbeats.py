"""A key on each primary that holds Postgres's latest heartbeat.

Replication keeps the order of writes, so a promoted replica has every write from before its
heartbeat. And if Postgres lacks that heartbeat, then Postgres is older than this cache.
"""

import itertools
from functools import lru_cache
from typing import NamedTuple

from redis.crc import key_slot

from fanfold_server.infra.cluster.heartbeats import Heartbeat
from fanfold_server.infra.redis.client import Script
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.node import (
    Argument,
    Node,
    ReadOnlyRedis,
    fields_of,
    replication_id_of,
)
from fanfold_server.infra.redis.trust import SeenHeartbeat
from fanfold_server.infra.settings import DEFAULT_REDIS_PREFIX

_HEARTBEAT = Script(__file__, "heartbeat")
# A primary's roles are a string of these.
FEEDS, POSTS = "f", "p"


class StoredHeartbeat(NamedTuple):
    heartbeat: Heartbeat
    watermark: int
    roles: str


class Primary(NamedTuple):
    node: Node
    # Names the data that it holds: its replication ID, which changes whenever the data may have
    # gone back, and then its database number and key prefix, since each of those makes a separate
    # cache.
    history: str
    # That name from before it was promoted, or "".
    former_history: str
    # The heartbeat that the probe found there, before writing its own.
    stored: StoredHeartbeat | None
    # How many signs of going back in time its address had shown at the probe: see Standing.
    signs: int


async def probe(
    node: Node, slot: int, keys: Keys, latest: StoredHeartbeat | None
) -> Primary | None:
    """Checks whether the primary has gone back in time and, if not, writes the new heartbeat.

    Returns None if it is down, or is a replica.
    """
    standing, key = node.standing, keys.heartbeat(_tag_in(slot))
    # After a resharding the node's first slot changes, and so does its heartbeat's key.
    seen = standing.heartbeat if standing.heartbeat and standing.heartbeat.key == key else None
    written: list[Argument] = []
    if latest and standing.is_reported:
        (_, time_ms), watermark, roles = latest
        rest = f"{time_ms} {watermark} {roles}"
        written = [*(seen[1:] if seen else (0, 0)), latest.heartbeat.number, rest]
    script = "EVAL", _HEARTBEAT.source, 1, key, *written
    info, stored = await node.send_all([("INFO", "replication"), script])
    if isinstance(info, Exception):
        return None
    replication = fields_of(info)
    try:
        standing.identify(replication_id_of(replication))
    except ReadOnlyRedis:
        standing.note_replica()
        return None
    if isinstance(stored, Exception):
        return None
    if seen:
        standing.compare_heartbeat(seen, stored)
    found, birth = _parse(stored)
    if latest and written and standing.is_reported:
        standing.heartbeat = SeenHeartbeat(key, latest.heartbeat.number, int(birth))

    place = f"/{node.database}" if node.database else ""
    place += f" {keys.prefix}" if keys.prefix != DEFAULT_REDIS_PREFIX else ""
    former = replication.get("master_replid2", "")
    history = (standing.replication_id or birth) + place
    return Primary(node, history, former.strip("0") and former + place, found, standing.signs)


async def last_heartbeat(node: Node, slot: int, keys: Keys) -> StoredHeartbeat | None:
    stored = await node.send("GET", keys.heartbeat(_tag_in(slot)))
    return _parse(stored)[0] if stored else None


def _parse(stored: bytes) -> tuple[StoredHeartbeat | None, str]:
    """Also returns the key's birth time, which stands in for a replication ID if there is none."""
    number, time_ms, watermark, roles, birth = stored.decode().split()
    parsed = StoredHeartbeat(Heartbeat(int(number), int(time_ms)), int(watermark), roles)
    return parsed if parsed.heartbeat.number else None, birth


@lru_cache(maxsize=1_024)
def _tag_in(slot: int) -> int:
    return next(tag for tag in itertools.count() if key_slot(b"%d" % tag) == slot)
