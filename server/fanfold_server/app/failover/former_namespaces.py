"""Frees the memory of a cache namespace that is out of use."""

from collections.abc import Collection

from fanfold_server.infra.cluster import heartbeats
from fanfold_server.infra.cluster.redis_heartbeats import last_heartbeat
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.scans import drop_keys

_IN_USE_MS = 3_000


async def sweep(database: Database, redises: Collection[Redis], prefix: str) -> None:
    async with database.connection() as connection:
        claimed = await heartbeats.claim_former_namespace(connection)
    if not claimed:
        return
    namespace, now_ms = claimed
    keys = Keys(namespace, prefix)
    for redis in redises:
        for node, slot in redis.primaries().items():
            # This database may be a copy, whose original still runs on the same Redis.
            stored = await last_heartbeat(node, slot, keys)
            if not stored or now_ms - stored.heartbeat.time_ms > _IN_USE_MS:
                await drop_keys(node, keys, lambda _: True)
    async with database.connection() as connection:
        await heartbeats.forget_former_namespace(connection, namespace)
