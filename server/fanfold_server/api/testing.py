"""TestingService's handler."""

from dataclasses import dataclass

from fanfold.v1 import testing_pb2 as pb
from fanfold_hotpath.post_cache import PostCache
from fanfold_server.feeds.settling import Settling
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.postgres.wipe import wipe
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.scans import drop_cached


@dataclass(frozen=True)
class ResetHandler:
    database: Database
    redis: Redis
    keys: Keys
    cluster: ClusterState
    lru: PostCache
    settling: Settling

    async def reset(self, request: pb.ResetRequest) -> pb.ResetResponse:
        await self.settling.wait()
        async with self.database.transaction() as connection:
            await wipe(connection)
        for node in self.redis.primaries():
            await drop_cached(node, self.keys)
        await self.cluster.poll()
        self.lru.clear()
        return pb.ResetResponse()
