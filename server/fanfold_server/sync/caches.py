"""The parts that keep the cache true, over one Postgres pool and one set of Redis connections."""

from collections.abc import Collection

from fanfold_hotpath.post_cache import PostCache
from fanfold_server.cache.commands import Redis
from fanfold_server.cache.keys import Keys
from fanfold_server.cache.orders import Orders
from fanfold_server.cache.timelines import Timelines
from fanfold_server.cache.values import Values
from fanfold_server.cache.viewers import ViewerRecords
from fanfold_server.config import Settings
from fanfold_server.model import Account
from fanfold_server.store.budget import Budget
from fanfold_server.store.database import Database
from fanfold_server.sync.fanout import Fanout
from fanfold_server.sync.fill import Filler
from fanfold_server.sync.hidden import HiddenAuthors
from fanfold_server.sync.horizon import Horizon
from fanfold_server.sync.outboxes import Outboxes
from fanfold_server.sync.posts import Posts
from fanfold_server.sync.reactions import OwnReactions
from fanfold_server.sync.rebuild import Rebuilds
from fanfold_server.sync.signals import ReaderSignals
from fanfold_server.sync.viewers import Viewers
from fanfold_server.tasks import Background


class Caches:
    def __init__(
        self,
        database: Database,
        budget: Budget,
        redis: Redis,
        post_redis: Redis,
        keys: Keys,
        horizon: Horizon,
        lru: PostCache,
        background: Background,
        settings: Settings,
    ) -> None:
        self.database = database
        self.redis = redis
        self.post_redis = post_redis
        self.keys = keys
        self.horizon = horizon
        self.lru = lru
        self.values = Values(redis, settings.lease_seconds)
        self.filler = Filler(self.values, background)
        self.timelines = Timelines(redis, keys, background, settings)
        self.post_values = Values(post_redis, settings.lease_seconds)
        self.posts = Posts(database, post_redis, self.post_values, keys, lru, background, settings)
        self.outboxes = Outboxes(database, redis, self.values, self.filler, keys, settings)
        self.viewer_records = ViewerRecords(redis, keys)
        self.viewers = Viewers(
            database, self.viewer_records, self.values, self.filler, keys, horizon, settings
        )
        self.hidden = HiddenAuthors(
            database, budget, redis, self.filler, keys, self.viewers, background
        )
        self.reactions = OwnReactions(database, redis, self.values, self.filler, keys, settings)
        self.signals = ReaderSignals(database, redis, self.values, self.filler, keys, settings)
        self.orders = Orders(redis, keys, settings)
        self.rebuilds = Rebuilds(database, budget, self.timelines, background, settings)
        self.fanout = Fanout(
            database, self.timelines, self.outboxes, self.viewers, horizon, background, settings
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
