"""Wires a server's flows to its RPCs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from functools import partial

from fanfold_hotpath.builder import Builder
from fanfold_hotpath.tokens import Signer
from fanfold_server.accounts.writes import AccountWrites
from fanfold_server.api.admin import AdminHandlers
from fanfold_server.api.admission import Admission
from fanfold_server.api.auth.security import load_security
from fanfold_server.api.batches import BatchHandlers
from fanfold_server.api.exports import ExportHandlers
from fanfold_server.api.home import HomeHandlers
from fanfold_server.api.imports import MovingHandlers
from fanfold_server.api.lookups import Lookups
from fanfold_server.api.operations import Operations
from fanfold_server.api.people import PeopleHandlers
from fanfold_server.api.posts import PostHandlers
from fanfold_server.api.relations import RelationHandlers
from fanfold_server.api.server import ADMIN_SERVICE, FEED_SERVICE, TESTING_SERVICE, listening
from fanfold_server.api.signals import SignalHandlers
from fanfold_server.api.status import Status
from fanfold_server.api.switchboard import Switchboard
from fanfold_server.api.testing import ResetHandler
from fanfold_server.api.uploads import UploadHandlers
from fanfold_server.app.caches import Caches
from fanfold_server.app.process import Process, needing_extra
from fanfold_server.app.restarts import running
from fanfold_server.feeds.ad_client import AdSource
from fanfold_server.feeds.ads import Ads
from fanfold_server.feeds.lookups import lookups_for
from fanfold_server.feeds.overflow import Overflows
from fanfold_server.feeds.pipeline import Pipeline
from fanfold_server.feeds.ranking.impression_export import ImpressionExport
from fanfold_server.feeds.ranking.ranker_client import Ranker
from fanfold_server.feeds.ranking.ranking import Ranking
from fanfold_server.feeds.ranking.writes import SignalWrites
from fanfold_server.feeds.refresh_limit import RefreshLimit
from fanfold_server.feeds.settling import Settling
from fanfold_server.feeds.sources import FeedSources
from fanfold_server.feeds.verify import Verifier
from fanfold_server.feeds.warming import Warming
from fanfold_server.feeds.watch import Watchers
from fanfold_server.graph.old_hides import HideWrites
from fanfold_server.graph.old_people import ReplayedPeople
from fanfold_server.graph.writes import FollowWrites
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.telemetry import metrics, metrics_page
from fanfold_server.infra.telemetry.recent_latency import RecentLatency
from fanfold_server.jobs.worker import Worker
from fanfold_server.media.writes import UploadWrites
from fanfold_server.posts.create import PostWrites
from fanfold_server.posts.delete import ReplayedPosts
from fanfold_server.reactions.old_signals import ReplayedSignals
from fanfold_server.reactions.writes import ReactionWrites
from fanfold_server.transfer.exports.exporter import MAX_SNAPSHOTS, RecordExport
from fanfold_server.transfer.imports.importer import Importer


class Server:
    """All but the address are replaced when Postgres goes back in time."""

    address: str
    caches: Caches
    cluster: ClusterState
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
                from fanfold_server.api.tracing import Tracing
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
    background, query_limit, cluster = process.background, process.query_limit, process.cluster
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
        from fanfold_server.infra.kafka.topic_reader import read_events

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
        verifier=Verifier(caches, reads, query_limit, cluster),
        warming=Warming(caches, signer, settings),
        settings=settings,
    )
    batches = BatchHandlers(feed)
    export = RecordExport(reads, await process.database(MAX_SNAPSHOTS), signer, settings)
    server.caches, server.cluster, server.worker = caches, cluster, worker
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
    sources = FeedSources(
        caches.timelines, caches.rebuilds, outboxes, process.query_limit, background
    )
    overflows = Overflows(outboxes, caches.values, caches.keys, background, settings)
    refresh_limit = RefreshLimit(caches.redis, caches.keys, settings)
    return Pipeline(
        Builder(caches.lru, signer, process.cluster, settings, metrics.DROPS),
        lookups_for(caches, sources, overflows, refresh_limit, ranking, ads),
        caches.posts.now,
        background,
        admission.has_backlog,
    )
