"""Makes the handlers of a server's RPCs, and gives each the parts that it uses."""

from contextlib import AsyncExitStack
from functools import partial

from fanfold_hotpath.builder import Builder
from fanfold_hotpath.tokens import Signer
from fanfold_server.api.admin import AdminHandlers
from fanfold_server.api.admission import Admission
from fanfold_server.api.events import EventHandlers
from fanfold_server.api.exports import ExportHandlers
from fanfold_server.api.home import HomeHandlers
from fanfold_server.api.imports import ImportHandlers
from fanfold_server.api.impressions import ImpressionHandlers
from fanfold_server.api.lookups import Lookups
from fanfold_server.api.named_feeds import FeedHandlers
from fanfold_server.api.notifications import NotificationHandlers
from fanfold_server.api.operations import Operations
from fanfold_server.api.people import PeopleHandlers
from fanfold_server.api.posts import PostHandlers
from fanfold_server.api.reactions import ReactionHandlers
from fanfold_server.api.review import ReviewHandlers
from fanfold_server.api.status import Status
from fanfold_server.api.testing import ResetHandler
from fanfold_server.api.uploads import UploadHandlers
from fanfold_server.api.users import UserHandlers
from fanfold_server.api.writes import WriteHandlers
from fanfold_server.app.caches import CacheWiring
from fanfold_server.app.lookups import lookups_for
from fanfold_server.app.process import Process
from fanfold_server.events.writer import Writer
from fanfold_server.feeds.ad_client import AdSource
from fanfold_server.feeds.ads import Ads
from fanfold_server.feeds.audit import Audit
from fanfold_server.feeds.overflow import Overflows
from fanfold_server.feeds.pipeline import Pipeline
from fanfold_server.feeds.ranking.impression_export import ImpressionExport
from fanfold_server.feeds.ranking.ranker_client import Ranker
from fanfold_server.feeds.ranking.ranking import Ranking
from fanfold_server.feeds.ranking.sights import Sights
from fanfold_server.feeds.refresh_limit import RefreshLimit
from fanfold_server.feeds.settling import Settling
from fanfold_server.feeds.sources import FeedSources
from fanfold_server.feeds.verify import Verifier
from fanfold_server.feeds.warming import Warming
from fanfold_server.feeds.watch import Watchers
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.limits import MAX_REPLY_BYTES
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.telemetry import metrics
from fanfold_server.infra.telemetry.recent_latency import RecentLatency
from fanfold_server.media.writes import UploadWrites
from fanfold_server.notifications.judge import Judge
from fanfold_server.notifications.listing import Listing
from fanfold_server.transfer.exports.exporter import MAX_SNAPSHOTS, RecordExport
from fanfold_server.transfer.imports.importer import Importer


async def rpc_handlers(
    process: Process,
    caches: CacheWiring,
    admission: Admission,
    stack: AsyncExitStack,
    settings: Settings,
) -> list[object]:
    background, cluster, reads = process.background, process.cluster, caches.database
    writes = await process.database()
    writer, signer = process.writer(writes, caches), process.signer
    background.repeat("rebuild queue", settings.poll_seconds, caches.rebuilds.queue_turned_away)
    background.repeat("readers", process.chore_seconds, caches.rebuilds.note_readers)

    ranker = await stack.enter_async_context(Ranker(settings)) if settings.ranker_address else None
    ads = None
    if settings.ads_address:
        ads = Ads(await stack.enter_async_context(AdSource(settings)), settings.ad_slots)
    ranking, read_latency = Ranking(ranker, settings), RecentLatency()
    pipeline = _pipeline(process, admission, caches, signer, ranking, ads, settings)
    watchers = Watchers(cluster, caches.lru, caches.viewers, reads, settings)
    background.repeat("watchers", settings.watch_seconds, watchers.look)

    lookups = Lookups(reads, signer, settings)
    write_handlers = WriteHandlers(writer, signer, settings)
    settling = Settling(reads, cluster, caches.lru, process.wake)
    status = Status(
        *(reads, cluster, caches.lru, caches.redis, caches.post_redis),
        *(watchers, read_latency, ranker.latency if ranker else None),
    )
    admin = AdminHandlers(
        status=status,
        lookups=lookups,
        impressions=ImpressionExport(reads, signer),
        settling=settling,
        writer=writer,
        operations=Operations(writes, process.wake, settings),
        verifier=_verifier(process, caches),
        warming=Warming(reads, caches.viewers, caches.timelines, caches.rebuilds, signer, settings),
        settings=settings,
    )
    listing = Listing(reads, pipeline, Judge(pipeline, caches.posts, caches.viewers), signer)
    export = RecordExport(reads, await process.database(MAX_SNAPSHOTS), signer, settings)
    return [
        HomeHandlers(pipeline, ranking, watchers, read_latency, settings, ads),
        PostHandlers(pipeline, settings),
        UserHandlers(reads, pipeline),
        PeopleHandlers(lookups, settings),
        FeedHandlers(lookups, settings),
        ReactionHandlers(reads, pipeline, signer, settings),
        ReviewHandlers(reads, signer, settings),
        NotificationHandlers(listing, pipeline, watchers, settings),
        write_handlers,
        ImpressionHandlers(Sights(reads, caches.posts, caches.signals), writer),
        UploadHandlers(await _uploads(process, writes, writer, stack, settings), settings),
        admin,
        EventHandlers(reads, signer, settings),
        ImportHandlers(Importer(writes, writer), write_handlers, settings),
        ExportHandlers(export, settings),
        ResetHandler(reads, caches.redis, caches.keys, cluster, caches.lru, settling),
    ]


async def _uploads(
    process: Process, database: Database, writer: Writer, stack: AsyncExitStack, settings: Settings
) -> UploadWrites | None:
    """Also starts to receive the bucket's events, by HTTP or from Kafka."""
    uploads = None
    if media := process.media:
        uploads = UploadWrites(database, writer, process.wake, media.bucket)
        await stack.enter_async_context(media.taking_events(uploads))
    if topic := settings.bucket_events_topic:
        if not (uploads and process.brokers):
            raise SetupError("bucket_events_topic needs s3_bucket and kafka_servers")
        from fanfold_server.infra.kafka.topic_reader import read_events

        reading = partial(read_events, process.brokers, topic, uploads.take_notification)
        process.background.repeat("bucket events", process.chore_seconds, reading)
    return uploads


def _verifier(process: Process, caches: CacheWiring) -> Verifier:
    new_audit = partial(
        Audit,
        *(caches.database, caches.redis, caches.keys, caches.viewers, caches.viewer_records),
        *(caches.hidden, caches.reactions, caches.timelines, caches.feed_records),
        *(caches.post_values, process.query_limit),
    )
    redises = caches.redis, caches.post_redis
    return Verifier(new_audit, caches.database, *redises, caches.keys, caches.cluster)


def _pipeline(
    process: Process,
    admission: Admission,
    caches: CacheWiring,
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
        Builder(caches.lru, signer, process.cluster, settings, metrics.DROPS, MAX_REPLY_BYTES),
        lookups_for(caches, sources, overflows, refresh_limit, ranking, ads),
        caches.posts.now,
        background,
        admission.has_backlog,
    )
