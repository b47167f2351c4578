"""Where each kind of value that the page builder asks for comes from."""

from collections.abc import Awaitable, Callable
from typing import Any

from fanfold_hotpath import need
from fanfold_server.app.caches import CacheWiring
from fanfold_server.feeds.ads import Ads
from fanfold_server.feeds.overflow import Overflows
from fanfold_server.feeds.pipeline import Find, Lookup
from fanfold_server.feeds.ranking.ranking import Ranking
from fanfold_server.feeds.refresh_limit import RefreshLimit
from fanfold_server.feeds.sources import FeedSources


def lookups_for(
    caches: CacheWiring,
    sources: FeedSources,
    overflows: Overflows,
    refresh_limit: RefreshLimit,
    ranking: Ranking,
    ads: Ads | None,
) -> dict[str, Lookup]:
    outboxes, posts, threads = caches.outboxes, caches.posts, caches.threads
    return {
        **viewer_lookups(caches),
        need.TIMELINE: Lookup(sources.timelines),
        need.REBUILT_TIMELINE: Lookup(load=_each(sources.rebuilt_timeline)),
        need.OUTBOX: Lookup(outboxes.peek, outboxes.fill),
        need.OVERFLOW: Lookup(overflows.peek, _each(overflows.fill)),
        need.PROFILE: Lookup(outboxes.peek_profiles, _each(outboxes.fill_profile)),
        need.REPLIES: Lookup(outboxes.peek_replies, outboxes.fill_replies),
        need.THREAD: Lookup(threads.peek, _each(threads.fill)),
        need.WALK: Lookup(load=_each_tuple(threads.walk)),
        need.ANCESTORS: Lookup(load=_each_tuple(threads.ancestors)),
        need.FEED: Lookup(caches.feed_records.peek, _each(caches.feed_records.fill)),
        need.ENTRIES: Lookup(outboxes.peek_entries, _each(outboxes.fill_entries)),
        need.COLLECTED: Lookup(load=_each_tuple(sources.collected)),
        need.PUBLIC: Lookup(caches.public.peek, _each(caches.public.fill)),
        need.ARCHIVE: Lookup(load=_each_tuple(sources.archive)),
        need.RENEWAL: Lookup(sources.renew),
        need.POST: Lookup(posts.peek, posts.fill),
        need.POSITION: Lookup(posts.peek_positions, posts.fill_positions),
        need.USER: Lookup(caches.users.peek, caches.users.fill),
        need.NEWEST_REACTIONS: Lookup(caches.reactions.heads),
        need.REACTIONS: Lookup(load=_each_tuple(caches.reactions.to)),
        need.UNREAD: Lookup(caches.badges.peek, _each(caches.badges.fill)),
        need.PULL_SET: Lookup(load=_each(caches.cluster.learn_pull_set)),
        need.REFRESH_LIMIT: Lookup(refresh_limit.take),
        need.ADS: Lookup(load=_each_tuple(ads.add_to) if ads else None),
        need.SIGNALS: Lookup(caches.signals.peek, _each(caches.signals.fill)),
        need.PREDICTIONS: Lookup(load=_each_tuple(ranking.predict)),
        need.POPULAR: Lookup(caches.rankings.peek, _each(caches.rankings.fill)),
        need.RANKING: Lookup(caches.rankings.find),
        need.ORDER: Lookup(caches.orders.find),
        need.KEPT_ORDER: Lookup(caches.orders.keep),
    }


def viewer_lookups(caches: CacheWiring) -> dict[str, Lookup]:
    """What the rules need to know of a reader."""
    viewers, hidden = caches.viewers, caches.hidden
    return {
        need.VIEWER: Lookup(viewers.peek, _each(viewers.fill)),
        need.FOLLOWS: Lookup(caches.viewer_records.confirm, _each_tuple(viewers.confirm_anew)),
        need.HIDDEN: Lookup(hidden.peek, _each_tuple(hidden.stored_among)),
    }


def _each(load: Callable[[Any], Awaitable[Any]]) -> Find:
    async def find(keys: list[Any]) -> dict[Any, Any]:
        return {key: await load(key) for key in keys}

    return find


def _each_tuple(load: Callable[..., Awaitable[Any]]) -> Find:
    return _each(lambda key: load(*key))
