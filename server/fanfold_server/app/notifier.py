"""Makes the notifier, with a read pipeline of its own that holds no post between reads."""

from collections import Counter

from fanfold_hotpath import need
from fanfold_hotpath.builder import Builder
from fanfold_hotpath.post_cache import PostCache
from fanfold_hotpath.tokens import Signer
from fanfold_server.app.caches import CacheWiring
from fanfold_server.app.lookups import viewer_lookups
from fanfold_server.feeds.pipeline import Lookup, Pipeline
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background
from fanfold_server.notifications.judge import Judge
from fanfold_server.notifications.notifier import Notifier


def new_notifier(
    database: Database,
    caches: CacheWiring,
    signer: Signer,
    background: Background,
    settings: Settings,
) -> Notifier:
    builder = Builder(PostCache(0, 0, 0), signer, caches.cluster, settings, Counter())
    lookups = {**viewer_lookups(caches), need.POST: Lookup(caches.posts.current)}
    pipeline = Pipeline(builder, lookups, caches.posts.now, background, has_backlog=lambda: False)
    return Notifier(database, Judge(pipeline, caches.posts, caches.viewers), caches.refresher)
