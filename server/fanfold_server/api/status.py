"""The backlog and the service levels."""

from collections.abc import Sized

from fanfold.v1.admin_pb2 import GetStatusResponse, ServiceLevel
from fanfold_hotpath.post_cache import PostCache
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.telemetry.recent_latency import RecentLatency
from fanfold_server.jobs import store as jobs
from fanfold_server.posts import deferred
from fanfold_server.timelines import flags


class Status:
    def __init__(
        self,
        database: Database,
        cluster: ClusterState,
        lru: PostCache,
        redis: Redis,
        post_redis: Redis,
        watchers: Sized,
        read_latency: RecentLatency,
        ranker_latency: RecentLatency | None,
    ) -> None:
        self._database = database
        self._cluster = cluster
        self._lru = lru
        self._redis = redis
        self._post_redis = post_redis
        self._watchers = watchers
        self._read_latency = read_latency
        self._ranker_latency = ranker_latency

    async def read(self) -> GetStatusResponse:
        async with self._database.connection() as connection:
            backlog = await jobs.backlog(connection, self._cluster.watermark)
            threshold = await flags.backpressure_threshold(connection)
            deferred_writes = await deferred.count(connection, up_to=100_000)
        shares = [await it.memory_share() for it in {self._redis, self._post_redis}]
        memory = max((share for share in shares if share is not None), default=None)
        status = GetStatusResponse(
            pending_jobs=backlog.pending,
            set_aside_jobs=backlog.dead_letters,
            post_lru_hits=self._lru.hits,
            post_lru_misses=self._lru.misses,
            relief_threshold=threshold or 0,
            watchers=len(self._watchers),
            held_writes=deferred_writes,
            service_levels=[
                _latency("read_p99", self._read_latency, objective_ms=120),
                ServiceLevel(name="fanout_lag", unit="s", value=backlog.lag_seconds, objective=5),
                ServiceLevel(
                    name="redis_memory", unit="%", value=memory and memory * 100, objective=75
                ),
            ],
        )
        if self._ranker_latency:
            status.service_levels.append(_latency("ranker_p99", self._ranker_latency, 40))
        return status


def _latency(name: str, latency: RecentLatency, objective_ms: float) -> ServiceLevel:
    p99 = latency.p99_seconds()
    return ServiceLevel(name=name, unit="ms", value=p99 and p99 * 1000, objective=objective_ms)
