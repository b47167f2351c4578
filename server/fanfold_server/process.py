"""What a server and a lone worker both stand on, started and stopped in order."""

from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from pydantic import SecretStr
from redis.exceptions import ResponseError

from fanfold_hotpath.post_cache import PostCache
from fanfold_server import metrics, metrics_page
from fanfold_server.cache.commands import Redis
from fanfold_server.cache.deployment import Deployment
from fanfold_server.cache.keys import Keys
from fanfold_server.cache.redis_url import RedisUrl
from fanfold_server.config import Settings
from fanfold_server.errors import SetupError, Unavailable
from fanfold_server.queue.postgres import PostgresQueue
from fanfold_server.queue.source import JobSource
from fanfold_server.store.budget import Budget
from fanfold_server.store.database import Database, Pulse
from fanfold_server.store.migrate import migrate
from fanfold_server.sync.caches import Caches
from fanfold_server.sync.failover import FailoverWatch
from fanfold_server.sync.horizon import Horizon
from fanfold_server.tasks import Background
from fanfold_server.workers import gauges, janitor, relief
from fanfold_server.workers.worker import Worker
from fanfold_server.write.replayed.held import HeldWrites

if TYPE_CHECKING:
    from fanfold_server.media import Media
    from fanfold_server.queue.kafka.brokers import Brokers

_POLLING_CONNECTIONS = 1
_QUEUE_CONNECTIONS = 2
_POLLS_PER_CHORE = 5
_CHORES_PER_GAUGE = 4


class Process:
    def __init__(self, settings: Settings, stack: AsyncExitStack) -> None:
        if settings.postgres_url is None or settings.redis_url is None:
            raise SetupError("set both FANFOLD_POSTGRES_URL and FANFOLD_REDIS_URL")
        self._redis_url = settings.redis_url
        self._settings = settings
        self._stack = stack
        self._pulse = Pulse()
        self.wake: Callable[[], None]
        self.chore_seconds = _POLLS_PER_CHORE * settings.poll_seconds
        # Shared, so that what this process's worker revises shows in its reads at once.
        self._lru = PostCache(
            settings.post_lru_mb << 20, settings.post_lru_seconds, settings.hot_post_rate
        )
        # Pools close last, after the tasks that use them.
        self._pools = AsyncExitStack()
        stack.push_async_exit(self._pools)
        self.background = Background()
        stack.push_async_callback(self.background.close)

    async def start(self) -> None:
        settings = self._settings
        self.media = await _open_media(settings, self._pools)
        self.brokers = _open_kafka(settings, self._pools)
        # No pulse stops this pool: its polls are what finds that Postgres is back.
        polling = await self._pools.enter_async_context(Database.of(settings, _POLLING_CONNECTIONS))
        self.installation = await migrate(polling)
        self.budget = Budget(
            await self.database(settings.rebuild_budget),
            settings.rebuild_budget,
            settings.rebuild_wait_seconds,
        )
        self.horizon = Horizon(polling, self._pulse, settings)
        await self.horizon.poll()
        self.background.repeat("watermark", settings.poll_seconds, self.horizon.poll)

        self._keys = Keys(self.installation.cache_namespace, settings.redis_prefix)
        self._feed_redis = self._post_redis = await self._discover("redis_url", self._redis_url)
        if settings.post_redis_url:
            self._post_redis = await self._discover("post_redis_url", settings.post_redis_url)
        await self._start_chores()

    def show_metrics(self, serves_the_page: bool) -> None:
        if not (listen := self._settings.metrics_listen):
            return
        if serves_the_page:
            self._pools.enter_context(metrics_page.serving(listen))
        feeds, posts = self._chore_redis
        by_role = {"feeds": feeds} if posts is feeds else {"feeds": feeds, "posts": posts}
        seconds = _CHORES_PER_GAUGE * self.chore_seconds
        self.background.repeat(
            "counters",
            self.chore_seconds,
            partial(self._flush_counters, metrics.RunningTotals("post_lru")),
        )
        self.background.repeat("backlog", seconds, partial(gauges.read_backlog, self._chores))
        self.background.repeat("Redis memory", seconds, partial(gauges.read_memory, by_role))

    async def database(self, size: int | None = None) -> Database:
        pool = Database.of(self._settings, size or self._settings.postgres_connections, self._pulse)
        return await self._pools.enter_async_context(pool)

    def caches(self, database: Database) -> Caches:
        """With Redis connections of their own, so that reads never queue behind a fan-out."""
        shared = self._keys, self.horizon, self._lru, self.background, self._settings
        feeds, posts = self._redis_clients()
        return Caches(database, self.budget, feeds, posts, *shared)

    async def worker(self, start: bool) -> Worker:
        """Also sets `wake`, which writers call after they commit a job."""
        database = await self.database()
        # Apart, so that claims are still renewed when slow jobs hold every other connection.
        queue = self._job_source(await self.database(_QUEUE_CONNECTIONS))
        caches = self.caches(database)
        media_jobs = await self.media.jobs(caches, will_run=start) if self.media else None
        held = HeldWrites(database, caches, lambda: self.wake(), self._settings)
        worker = Worker(queue, caches, media_jobs, held.release, self.background, self._settings)
        self.wake = await self._start_relay(self.brokers) if self.brokers else worker.wake
        if start:
            worker.start()
            self.background.repeat(
                "janitor", janitor.SWEEP_SECONDS, partial(janitor.sweep, database)
            )
            self._stack.push_async_callback(worker.drain)
        return worker

    async def _flush_counters(self, lru: metrics.RunningTotals) -> None:
        lru.note(self._lru.hits, self._lru.misses)
        await metrics.flush()

    def _job_source(self, database: Database) -> JobSource:
        if not self.brokers:
            return PostgresQueue(database, self._settings)
        from fanfold_server.queue.kafka.jobs import KafkaQueue

        return KafkaQueue(database, self.brokers, self.background, self._settings)

    async def _start_relay(self, brokers: "Brokers") -> Callable[[], None]:
        from fanfold_server.queue.kafka.relay import Relay

        relay = Relay(await self.database(1), brokers, self._settings)
        self.background.repeat("relay", self.chore_seconds, relay.run)
        return relay.wake

    async def _discover(self, setting: str, url: SecretStr) -> Deployment:
        parsed = RedisUrl.parse(setting, url.get_secret_value())
        deployment = Deployment(parsed, self._settings.redis_timeout_seconds, self.background)
        try:
            return await deployment.discover()
        except Unavailable as error:
            raise SetupError(f"cannot use {setting}: {error.cause}") from None
        except ResponseError as error:
            raise SetupError(f"cannot use {setting}: {error}") from None

    def _redis_clients(self) -> tuple[Redis, Redis]:
        """For feeds, and for posts."""
        feeds = self._feed_redis.client()
        return feeds, feeds if self._post_redis is self._feed_redis else self._post_redis.client()

    async def _start_chores(self) -> None:
        self._chores, self._chore_redis = await self.database(1), self._redis_clients()
        watch = FailoverWatch(
            self._chores, *self._chore_redis, self._keys, self.horizon, self.chore_seconds
        )
        self._pools.push_async_callback(watch.leave)
        try:
            await watch.join()
        except Unavailable as error:
            raise SetupError(f"cannot start: {error}") from None
        self.background.repeat("failover watch", self.chore_seconds, watch.look)
        adjust = partial(relief.adjust, self._chores, self._settings)
        self.background.repeat("relief", 2 * self.chore_seconds, adjust)


@contextmanager
def needing_extra(extra: str, setting: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"install Fanfold with its `{extra}` extra"
        raise SetupError(f"{setting} is set, and {error.name} is missing: {advice}") from None


def _open_kafka(settings: Settings, stack: AsyncExitStack) -> "Brokers | None":
    if not settings.kafka_servers:
        return None
    with needing_extra("kafka", "kafka_servers"):
        from fanfold_server.queue.kafka.brokers import Brokers
    brokers = Brokers(settings)
    stack.push_async_callback(brokers.close)
    return brokers


async def _open_media(settings: Settings, stack: AsyncExitStack) -> "Media | None":
    if not settings.s3_bucket:
        return None
    with needing_extra("media", "s3_bucket"):
        from fanfold_server.media import Media
    return await stack.enter_async_context(Media.open(settings))
