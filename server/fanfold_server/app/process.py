"""The parts that a server and a lone worker both need, started and stopped in order."""

from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from pydantic import SecretStr
from redis.exceptions import ResponseError

from fanfold_hotpath.post_cache import PostCache
from fanfold_hotpath.tokens import Signer
from fanfold_server.accounts import counts
from fanfold_server.app import delivery, gauges, janitor
from fanfold_server.app.caches import CacheWiring
from fanfold_server.app.failover import former_namespaces
from fanfold_server.app.failover.healing import Healing
from fanfold_server.app.failover.watch import FailoverWatch
from fanfold_server.app.jobs import job_handlers
from fanfold_server.app.notifier import new_notifier
from fanfold_server.events import log as event_log
from fanfold_server.events.writer import Writer
from fanfold_server.infra.cluster.news import News
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.errors import SetupError, Unavailable
from fanfold_server.infra.postgres.concurrency_limit import ConcurrencyLimit
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.postgres.gate import Gate
from fanfold_server.infra.postgres.migrate import migrate, migrate_restored
from fanfold_server.infra.queues import Queue
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.deployment import Deployment
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.trust import Use
from fanfold_server.infra.redis.url import RedisUrl
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background
from fanfold_server.infra.telemetry import metrics
from fanfold_server.jobs.postgres_source import PostgresJobs
from fanfold_server.jobs.source import JobSource
from fanfold_server.jobs.worker import JOBS_AT_ONCE, Worker
from fanfold_server.timelines import backpressure

if TYPE_CHECKING:
    from fanfold_server.app.media import Media
    from fanfold_server.infra.kafka.brokers import Brokers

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
        self.gate = Gate()
        self.wake: Callable[[], None]
        self.chore_seconds = _POLLS_PER_CHORE * settings.poll_seconds
        # Shared, so that what this process's worker revises shows in its reads at once.
        self._lru = PostCache(
            settings.post_lru_mb << 20, settings.post_lru_seconds, settings.hot_post_rate
        )
        stack.callback(self._lru.clear)
        # Pools close last, after the tasks that use them.
        self._pools = AsyncExitStack()
        stack.push_async_exit(self._pools)
        self.background = Background()
        stack.push_async_callback(self.background.close)

    async def start(self, is_first: bool) -> None:
        settings = self._settings
        self.media = await _open_media(settings, self._pools)
        self.brokers = _open_kafka(settings, self._pools)
        self._delivery = delivery.Delivery(settings, self.brokers, self._pools)
        # This pool bypasses the gate, since its polls are what open the gate for the others.
        polling = await self._pools.enter_async_context(Database.of(settings, _POLLING_CONNECTIONS))
        self.installation = await (migrate if is_first else migrate_restored)(polling)
        namespace = self.installation.cache_namespace
        self.signer = Signer(self.installation.token_key)
        self.query_limit = ConcurrencyLimit(
            await self.database(settings.rebuild_budget),
            settings.rebuild_budget,
            settings.rebuild_wait_seconds,
        )
        self.cluster = ClusterState(polling, self.gate, namespace, settings)
        self._keys = Keys(namespace, settings.redis_prefix)
        self._feed_redis = self._post_redis = await self._discover("redis_url", self._redis_url)
        if settings.post_redis_url:
            self._post_redis = await self._discover("post_redis_url", settings.post_redis_url)
        self._chores, self._chore_redis = await self.database(1), self._redis_clients(Use.PROBING)
        try:
            await self._start_watching()
        except Unavailable as error:
            raise SetupError(f"cannot start: {error}") from None
        adjust = partial(backpressure.adjust, self._chores, settings)
        self.background.repeat("backpressure", 2 * self.chore_seconds, adjust)
        if settings.metrics_listen:
            self._start_gauges()

    def _start_gauges(self) -> None:
        feeds, posts = self._chore_redis
        by_role = {"feeds": feeds} if posts is feeds else {"feeds": feeds, "posts": posts}
        seconds = _CHORES_PER_GAUGE * self.chore_seconds
        self.background.repeat(
            "counters",
            self.chore_seconds,
            partial(self._flush_counters, metrics.RunningTotals("post_lru")),
        )
        self.background.repeat("backlog", seconds, partial(gauges.read_backlog, self._chores))
        lags = partial(gauges.read_event_lags, self._chores, self._settings.event_retention_days)
        self.background.repeat("event lags", seconds, lags)
        self.background.repeat("Redis memory", seconds, partial(gauges.read_memory, by_role))

    async def database(self, size: int | None = None) -> Database:
        pool = Database.of(self._settings, size or self._settings.postgres_connections, self.gate)
        return await self._pools.enter_async_context(pool)

    def caches(self, database: Database) -> CacheWiring:
        """With Redis connections of their own, so that reads never queue behind a fan-out."""
        shared = self._keys, self.cluster, self._lru, self.background, self._settings
        feeds, posts = self._redis_clients()
        return CacheWiring(database, self.query_limit, feeds, posts, *shared)

    def writer(self, database: Database, caches: CacheWiring) -> Writer:
        return Writer(database, caches.refresher, self.wake, self.background, self._settings)

    async def worker(self, start: bool) -> Worker:
        """Also sets `wake`, which writers call after they commit a job."""
        if self._delivery.destinations:
            # First, so that the janitor already knows which events to keep.
            pool = await self.database(delivery.CONNECTIONS)
            await self._delivery.start(pool, self.background, start, self.chore_seconds)
        database = await self.database()
        # Its own pool, so that claims are still renewed when slow jobs hold every other connection.
        source = self._job_source(await self.database(_QUEUE_CONNECTIONS))
        self.wake = await self._start_relay(self.brokers) if self.brokers else source.news.set
        caches, settings = self.caches(database), self._settings
        media = await self.media.jobs(database, caches.posts, start) if self.media else None
        writer, run_media_job = self.writer(database, caches), media.run if media else None
        # Its own pool, since it holds a transaction open while it reads through the worker's.
        self.notifier = notifier = new_notifier(
            await self.database(1), caches, self.signer, self.background, settings
        )
        handlers = job_handlers(
            caches, writer, notifier, source.checkpoint, run_media_job, settings
        )
        jobs_at_once = JOBS_AT_ONCE | (media.jobs_at_once if media else {})
        worker = Worker(source, handlers, jobs_at_once, self.background, settings)
        if start:
            worker.start()
            self.background.repeat(
                "janitor", janitor.SWEEP_SECONDS, partial(janitor.sweep, database, self._settings)
            )
            self._stack.push_async_callback(self._drain, worker)
        if start and Queue.REACTION in (settings.worker_lanes or Queue):
            # Two polls, so that a post's job has usually cached it by then.
            self.background.repeat("notifier", 2 * settings.poll_seconds, notifier.catch_up)
            counting = partial(counts.compact, database)
            self.background.repeat("user counts", 2 * settings.poll_seconds, counting)
            ending = partial(janitor.end_timed, database, writer)
            self.background.repeat("expiry", 2 * self.chore_seconds, ending)
            numbering = partial(event_log.number_all, database)
            self.background.repeat("event log", self.chore_seconds, numbering)
        return worker

    async def _drain(self, worker: Worker) -> None:
        if not self.gate.is_shut_for_good:
            await worker.drain()

    async def _flush_counters(self, lru: metrics.RunningTotals) -> None:
        lru.note(self._lru.hits, self._lru.misses)
        await metrics.flush()

    def _job_source(self, database: Database) -> JobSource:
        if not self.brokers:
            return PostgresJobs(database, self._settings)
        from fanfold_server.jobs.kafka.source import KafkaJobs

        return KafkaJobs(database, self.brokers, self.background, self._settings)

    async def _start_relay(self, brokers: "Brokers") -> Callable[[], None]:
        from fanfold_server.jobs.kafka.relay import Relay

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

    def _redis_clients(self, use: Use = Use.WRITING) -> tuple[Redis, Redis]:
        """For feeds, and for posts."""
        feeds, is_one = self._feed_redis.client(use), self._post_redis is self._feed_redis
        return feeds, feeds if is_one else self._post_redis.client(use)

    async def _start_watching(self) -> None:
        """Starts the tasks that poll Postgres and Redis, and notice if either goes back."""
        background, cluster, keys = self.background, self.cluster, self._keys
        poll_seconds, (feeds, posts) = self._settings.poll_seconds, self._chore_redis
        trusts = [self._feed_redis.trust, self._post_redis.trust]
        self.news = News(feeds, keys, cluster, self.gate, trusts)
        await cluster.poll()
        background.repeat("watermark", poll_seconds, cluster.poll)
        healing = Healing(self._chores, keys, background)
        watch = FailoverWatch(
            self._chores, feeds, posts, keys, cluster, healing, self._lru.clear, self.chore_seconds
        )
        self._pools.push_async_callback(watch.leave)
        await watch.join()
        cluster.on_new_changes = lambda: background.spawn(self.news.exchange())
        background.repeat("news", poll_seconds, partial(self.news.keep_up, poll_seconds))
        background.repeat("Redis probe", poll_seconds, watch.probe)
        background.repeat("failover watch", poll_seconds, watch.report)
        prefix = self._settings.redis_prefix
        sweep = partial(former_namespaces.sweep, self._chores, {feeds, posts}, prefix)
        background.repeat("former namespaces", _CHORES_PER_GAUGE * self.chore_seconds, sweep)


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
        from fanfold_server.infra.kafka.brokers import Brokers
    brokers = Brokers(settings)
    stack.push_async_callback(brokers.close)
    return brokers


async def _open_media(settings: Settings, stack: AsyncExitStack) -> "Media | None":
    if not settings.s3_bucket:
        return None
    with needing_extra("media", "s3_bucket"):
        from fanfold_server.app.media import Media
    return await stack.enter_async_context(Media.open(settings))
