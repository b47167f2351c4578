"""TestingService's handler."""

from dataclasses import dataclass

from fanfold.v1 import testing_pb2 as pb
from fanfold_server.app.caches import Caches
from fanfold_server.feeds.settling import Settling
from fanfold_server.infra.postgres.wipe import wipe
from fanfold_server.infra.redis.scans import drop_cached


@dataclass(frozen=True)
class ResetHandler:
    caches: Caches
    settling: Settling

    async def reset(self, request: pb.ResetRequest) -> pb.ResetResponse:
        await self.settling.wait()
        async with self.caches.database.transaction() as connection:
            await wipe(connection)
        for node in self.caches.redis.primaries():
            await drop_cached(node, self.caches.keys)
        await self.caches.cluster.poll()
        self.caches.lru.clear()
        return pb.ResetResponse()
