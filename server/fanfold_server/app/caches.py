"""Makes the parts that read and write the cache, and says which refreshes each kind of key.

Only the wiring in this folder sees them all. Every other part is given the ones that it uses.
"""

import asyncio

from fanfold_hotpath.post_cache import PostCache
from fanfold_server.accounts.cache import Users
from fanfold_server.events.touches import Key, Refresher
from fanfold_server.feeds.popular import Rankings
from fanfold_server.feeds.ranking.cache import ReaderSignals
from fanfold_server.feeds.ranking.orders import Orders
from fanfold_server.graph.hidden import HiddenAuthors
from fanfold_server.graph.viewer_records import ViewerRecords
from fanfold_server.graph.viewers import Viewers
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.postgres.concurrency_limit import ConcurrencyLimit
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background
from fanfold_server.named_feeds.cache import FeedRecords
from fanfold_server.notifications.badges import Badges
from fanfold_server.posts import deferred
from fanfold_server.posts.cache import Posts
from fanfold_server.posts.threads import Threads
from fanfold_server.reactions.cache import OwnReactions
from fanfold_server.timelines.fanout import Fanout
from fanfold_server.timelines.outboxes import Outboxes
from fanfold_server.timelines.public import PublicPosts
from fanfold_server.timelines.rebuild import Rebuilds
from fanfold_server.timelines.timelines import Timelines


class CacheWiring:
    """The cache's parts, built on one Postgres pool and one set of Redis connections."""

    def __init__(
        self,
        database: Database,
        query_limit: ConcurrencyLimit,
        redis: Redis,
        post_redis: Redis,
        keys: Keys,
        cluster: ClusterState,
        lru: PostCache,
        background: Background,
        settings: Settings,
    ) -> None:
        self.database, self.redis, self.post_redis = database, redis, post_redis
        self.keys, self.cluster, self.lru = keys, cluster, lru
        self.values = values = Values(redis, settings.lease_seconds, background)
        self.post_values = Values(post_redis, settings.lease_seconds, background)
        self.timelines = Timelines(redis, keys, background, settings)
        self.posts = Posts(database, post_redis, self.post_values, keys, lru, settings)
        self.threads = Threads(database, query_limit, values, keys, background, settings)
        self.users = Users(database, values, keys, lru.users, self.posts.now)
        self.outboxes = Outboxes(database, redis, values, keys, settings)
        self.viewer_records = ViewerRecords(redis, keys)
        self.viewers = Viewers(database, self.viewer_records, values, keys, cluster, settings)
        self.hidden = HiddenAuthors(database, query_limit, redis, values, keys, background)
        self.reactions = OwnReactions(database, redis, values, keys, settings)
        self.signals = ReaderSignals(database, redis, values, keys, settings)
        self.orders = Orders(redis, keys, settings)
        self.rebuilds = Rebuilds(database, query_limit, self.timelines, background, settings)
        self.public = PublicPosts(query_limit, background, settings)
        self.feed_records = FeedRecords(database, values, keys)
        self.badges = Badges(database, query_limit, redis, values, keys, cluster)
        self.rankings = Rankings(query_limit, redis, values, keys, background, settings)
        self.fanout = Fanout(
            database, self.timelines, self.outboxes, self.public, cluster, settings
        )
        self.refresher = self._refresher()

    async def _discard_feeds(self, feed_ids: list[str]) -> None:
        discards = self.feed_records.discard, self.outboxes.discard_entries, self.rankings.discard
        await asyncio.gather(*(discard(feed_ids) for discard in discards))

    def _refresher(self) -> Refresher:
        posts, outboxes, signals = self.posts, self.outboxes, self.signals
        return Refresher(
            {
                Key.POST: posts.forget,
                Key.THREAD: posts.forget_threads,
                Key.POST_IN_REDIS: posts.evict,
                Key.TOMBSTONE: posts.tombstone,
                Key.POST_REVISION: posts.show_edits,
                Key.REPLIES: outboxes.discard_replies,
                Key.WALK_ABOVE: self.threads.discard_above,
                Key.WALK: self.threads.discard,
                Key.OWN_FEEDS: self.fanout.publish,
                Key.POST_BY_ID: posts.forget_by_id,
                Key.DEFERRED_WRITES: lambda ids: deferred.queue_releases(self.database, ids),
                Key.FEED: self._discard_feeds,
                Key.CHANGED_ACCOUNTS: lambda _: self.cluster.poll(),
                Key.OUTBOX: outboxes.discard,
                Key.PROFILE: outboxes.discard_profiles,
                Key.TIMELINE: self.timelines.discard,
                Key.HIDDEN: self.hidden.discard,
                Key.VIEWER: self.viewer_records.discard,
                Key.UNKNOWN_VIEWER: self.viewers.discard_unknown,
                Key.REACTIONS: self.reactions.discard,
                Key.SIGNALS: signals.discard,
                Key.RANKED_ORDERS: self.orders.discard,
                Key.BADGE: self.badges.discard,
                Key.USER: self.users.refresh,
                Key.FILLED_REACTIONS: self.reactions.fill,
                Key.FILLED_SIGNALS: signals.fill_all,
                Key.REFILLED_SIGNALS: signals.refill_cached,
                Key.BACKFILL: self.fanout.backfill,
                Key.OUTBOX_CHOICE: self.viewers.reorder,
                Key.COUNTS: posts.recount,
                Key.COUNTS_IN_BULK: posts.recount_in_bulk,
            },
            lambda: self.redis.takes_writes() and self.post_redis.takes_writes(),
        )
