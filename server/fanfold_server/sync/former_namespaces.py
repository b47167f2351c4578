"""Frees the memory of a cache namespace that is out of use."""

from collections.abc import Collection

from fanfold_server.cache.commands import Redis
from fanfold_server.cache.heartbeats import last_beat
from fanfold_server.cache.keys import Keys
from fanfold_server.cache.scans import drop_keys
from fanfold_server.store import heartbeats
from fanfold_server.store.database import Database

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
            beat = await last_beat(node, slot, keys)
            if not beat or now_ms - beat.heartbeat.time_ms > _IN_USE_MS:
                await drop_keys(node, keys, lambda _: True)
    async with database.connection() as connection:
        await heartbeats.forget_former_namespace(connection, namespace)
