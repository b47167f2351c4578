"""Wires a server's flows to its RPCs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from functools import partial

from fanfold_hotpath.builder import Builder
from fanfold_hotpath.tokens import Signer
from fanfold_server import metrics, metrics_page
from fanfold_server.cache.refresh_limit import RefreshLimit
from fanfold_server.config import Settings
from fanfold_server.errors import SetupError
from fanfold_server.external.ads import AdSource
from fanfold_server.external.ranker import Ranker
from fanfold_server.feeds.ads import Ads
from fanfold_server.feeds.lookups import lookups_for
from fanfold_server.feeds.overflow import Overflows
from fanfold_server.feeds.pipeline import Pipeline
from fanfold_server.feeds.ranking import Ranking
from fanfold_server.feeds.sources import FeedSources
from fanfold_server.feeds.watch import Watchers
from fanfold_server.process import Process, needing_extra
from fanfold_server.read.exports import MAX_SNAPSHOTS, RecordExport
from fanfold_server.read.impressions import ImpressionExport
from fanfold_server.read.lookups import Lookups
from fanfold_server.read.status import Status
from fanfold_server.read.verify import Verifier
from fanfold_server.read.warming import Warming
from fanfold_server.recent_latency import RecentLatency
from fanfold_server.restarts import running
from fanfold_server.rpc.admin import AdminHandlers
from fanfold_server.rpc.admission import Admission
from fanfold_server.rpc.auth.security import load_security
from fanfold_server.rpc.batches import BatchHandlers
from fanfold_server.rpc.exports import ExportHandlers
from fanfold_server.rpc.home import HomeHandlers
from fanfold_server.rpc.moving import MovingHandlers
from fanfold_server.rpc.people import PeopleHandlers
from fanfold_server.rpc.posts import PostHandlers
from fanfold_server.rpc.relations import RelationHandlers
from fanfold_server.rpc.server import ADMIN_SERVICE, FEED_SERVICE, TESTING_SERVICE, listening
from fanfold_server.rpc.signals import SignalHandlers
from fanfold_server.rpc.switchboard import Switchboard
from fanfold_server.rpc.testing import ResetHandler
from fanfold_server.rpc.uploads import UploadHandlers
from fanfold_server.sync.caches import Caches
from fanfold_server.sync.horizon import Horizon
from fanfold_server.sync.settling import Settling
from fanfold_server.workers.worker import Worker
from fanfold_server.write.accounts import AccountWrites
from fanfold_server.write.follows import FollowWrites
from fanfold_server.write.hides import HideWrites
from fanfold_server.write.imports.importer import Importer
from fanfold_server.write.operations import Operations
from fanfold_server.write.posts import PostWrites
from fanfold_server.write.reactions import ReactionWrites
from fanfold_server.write.replayed.people import ReplayedPeople
from fanfold_server.write.replayed.posts import ReplayedPosts
from fanfold_server.write.replayed.signals import ReplayedSignals
from fanfold_server.write.signals import SignalWrites
from fanfold_server.write.uploads import UploadWrites


class Server:
    """All but the address are replaced when Postgres goes back in time."""

    address: str
    caches: Caches
    horizon: Horizon
    worker: Worker


@asynccontextmanager
async def run_worker(settings: Settings) -> AsyncIterator[None]:
    async def wire(process: Process, _: AsyncExitStack) -> None:
        await process.worker(start=True)

    async with running(settings, wire):
        with _metrics_page(settings.metrics_listen):
            yield


@asynccontextmanager
async def run_server(settings: Settings, can_reset: bool = False) -> AsyncIterator[Server]:
    security, server, admission = load_security(settings), Server(), Admission(settings)
    switchboard = Switchboard([FEED_SERVICE, ADMIN_SERVICE, *[TESTING_SERVICE] * can_reset])

    async def wire(process: Process, stack: AsyncExitStack) -> None:
        switchboard.connect(await _handlers(server, process, admission, stack, settings))

    async with AsyncExitStack() as stack:
        await stack.enter_async_context(running(settings, wire, switchboard.disconnect))
        # Of several on one port, their parent serves the page.
        if settings.processes == 1:
            stack.enter_context(_metrics_page(settings.metrics_listen))
        tracing = None
        if settings.otlp_endpoint:
            with needing_extra("tracing", "otlp_endpoint"):
                from fanfold_server.rpc.tracing import Tracing
            tracing = Tracing(settings.otlp_endpoint, settings.trace_share)
            stack.push_async_callback(asyncio.to_thread, tracing.close)
        async with listening(
            settings, security, admission, switchboard.handlers, tracing
        ) as server.address:
            yield server


def _metrics_page(listen: str | None) -> AbstractContextManager[None]:
    return metrics_page.serving(listen) if listen else nullcontext()


async def _handlers(
    server: Server,
    process: Process,
    admission: Admission,
    stack: AsyncExitStack,
    settings: Settings,
) -> list[object]:
    background, budget, horizon = process.background, process.budget, process.horizon
    worker = await process.worker(start=settings.run_workers)

    reads, writes = await process.database(), await process.database()
    caches = process.caches(reads)
    background.repeat("rebuild queue", settings.poll_seconds, caches.rebuilds.queue_turned_away)
    background.repeat("readers", process.chore_seconds, caches.rebuilds.note_readers)
    signer, read_latency = Signer(process.installation.token_key), RecentLatency()
    lookups = Lookups(reads, signer, settings)
    ranker = await stack.enter_async_context(Ranker(settings)) if settings.ranker_address else None
    ads = None
    if settings.ads_address:
        ads = Ads(await stack.enter_async_context(AdSource(settings)), settings.ad_slots)
    ranking = Ranking(ranker, settings)
    pipeline = _pipeline(process, admission, caches, signer, ranking, ads, settings)
    watchers = Watchers(pipeline, caches, reads, settings)
    background.repeat("watchers", settings.watch_seconds, watchers.look)
    writing = writes, caches, process.wake, settings
    posts, settling = PostWrites(*writing), Settling(caches, process.wake)
    media = process.media
    uploads = UploadWrites(*writing, media.bucket) if media else None
    if media and uploads:
        await stack.enter_async_context(media.taking_events(uploads))
    if topic := settings.bucket_events_topic:
        if not (uploads and process.brokers):
            raise SetupError("bucket_events_topic needs s3_bucket and kafka_servers")
        from fanfold_server.queue.kafka.events import read_events

        reading = partial(read_events, process.brokers, topic, uploads.take_notification)
        background.repeat("bucket events", process.chore_seconds, reading)
    people, signals = ReplayedPeople(*writing), ReplayedSignals(*writing)
    reactions, replayed_posts = ReactionWrites(*writing), ReplayedPosts(*writing)
    feed = [
        HomeHandlers(pipeline, ranking, watchers, read_latency, settings, ads),
        UploadHandlers(uploads, settings),
        PostHandlers(pipeline, posts, reactions, replayed_posts, signals, settings),
        SignalHandlers(SignalWrites(*writing), signals),
        PeopleHandlers(lookups, AccountWrites(*writing), people, settings),
        RelationHandlers(FollowWrites(*writing), HideWrites(*writing), people),
    ]
    ranker_latency = ranker.latency if ranker else None
    admin = AdminHandlers(
        status=Status(reads, caches, watchers, read_latency, ranker_latency),
        lookups=lookups,
        impressions=ImpressionExport(reads, signer),
        settling=settling,
        posts=posts,
        operations=Operations(writes, process.wake, settings),
        verifier=Verifier(caches, reads, budget, horizon),
        warming=Warming(caches, signer, settings),
        settings=settings,
    )
    batches = BatchHandlers(feed)
    export = RecordExport(reads, await process.database(MAX_SNAPSHOTS), signer, settings)
    server.caches, server.horizon, server.worker = caches, horizon, worker
    return [
        *feed,
        batches,
        admin,
        MovingHandlers(Importer(*writing), batches, settings),
        ExportHandlers(export, settings),
        ResetHandler(caches, settling),
    ]


def _pipeline(
    process: Process,
    admission: Admission,
    caches: Caches,
    signer: Signer,
    ranking: Ranking,
    ads: Ads | None,
    settings: Settings,
) -> Pipeline:
    background, outboxes = process.background, caches.outboxes
    sources = FeedSources(caches.timelines, caches.rebuilds, outboxes, process.budget, background)
    overflows = Overflows(outboxes, caches.values, caches.keys, background, settings)
    refresh_limit = RefreshLimit(caches.redis, caches.keys, settings)
    return Pipeline(
        Builder(caches.lru, signer, process.horizon, settings, metrics.DROPS),
        lookups_for(caches, sources, overflows, refresh_limit, ranking, ads),
        caches.posts.now,
        background,
        admission.has_backlog,
    )
