"""The parts that keep the cache true, over one Postgres pool and one set of Redis connections."""

from collections.abc import Collection

from fanfold_hotpath.post_cache import PostCache
from fanfold_server.events.users import Account
from fanfold_server.feeds.ranking.cache import ReaderSignals
from fanfold_server.feeds.ranking.orders import Orders
from fanfold_server.graph.hidden import HiddenAuthors
from fanfold_server.graph.viewer_records import ViewerRecords
from fanfold_server.graph.viewers import Viewers
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.postgres.concurrency_limit import ConcurrencyLimit
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.redis.client import Redis
from fanfold_server.infra.redis.fill import Filler
from fanfold_server.infra.redis.keys import Keys
from fanfold_server.infra.redis.values import Values
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background
from fanfold_server.posts.cache import Posts
from fanfold_server.reactions.cache import OwnReactions
from fanfold_server.timelines.fanout import Fanout
from fanfold_server.timelines.outboxes import Outboxes
from fanfold_server.timelines.rebuild import Rebuilds
from fanfold_server.timelines.timelines import Timelines


class Caches:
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
        self.database = database
        self.redis = redis
        self.post_redis = post_redis
        self.keys = keys
        self.cluster = cluster
        self.lru = lru
        self.values = Values(redis, settings.lease_seconds)
        self.filler = Filler(self.values, background)
        self.timelines = Timelines(redis, keys, background, settings)
        self.post_values = Values(post_redis, settings.lease_seconds)
        self.posts = Posts(database, post_redis, self.post_values, keys, lru, background, settings)
        self.outboxes = Outboxes(database, redis, self.values, self.filler, keys, settings)
        self.viewer_records = ViewerRecords(redis, keys)
        self.viewers = Viewers(
            database, self.viewer_records, self.values, self.filler, keys, cluster, settings
        )
        self.hidden = HiddenAuthors(
            database, query_limit, redis, self.filler, keys, self.viewers, background
        )
        self.reactions = OwnReactions(database, redis, self.values, self.filler, keys, settings)
        self.signals = ReaderSignals(database, redis, self.values, self.filler, keys, settings)
        self.orders = Orders(redis, keys, settings)
        self.rebuilds = Rebuilds(database, query_limit, self.timelines, background, settings)
        self.fanout = Fanout(
            database, self.timelines, self.outboxes, self.viewers, cluster, background, settings
        )

    async def follow_affinity(self, user_id: str, authors: Collection[int]) -> None:
        """After the user has earned some for these authors, or lost it."""
        await self.viewers.reorder(user_id, authors)
        await self.signals.renew(user_id, only_if_cached=True)

    async def forget_user(self, account: Account) -> None:
        """Drops the viewer record and, for a deleted user, every other key that is theirs."""
        user_id = account.user_id
        await self.viewers.forget([user_id])
        if account.deleted:
            await self.hidden.forget([user_id])
            await self.reactions.forget(user_id)
            await self.orders.discard(user_id)
            await self.timelines.discard([user_id])
            await self.outboxes.discard_profiles([user_id])
            await self.outboxes.discard([account.number])
