"""Named feeds, muted keywords and a filter, each against a plain home page."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from random import Random
from statistics import mean

from fanfold.v1.feed_pb2 import GetHomeFeedResponse
from fanfold_loadtest.bench import contenders, feed_truth, truth
from fanfold_loadtest.bench.data import feed_tables
from fanfold_loadtest.bench.data.named_feeds import KINDS, LABEL, NamedFeeds
from fanfold_loadtest.bench.data.network import user_id
from fanfold_loadtest.bench.drivers import POSTGRES_CALLERS, GoDriver, Load, go_driver
from fanfold_loadtest.bench.fresh_stores import fresh_stores
from fanfold_loadtest.bench.plan import BATCH_SIZE, CHECKED_READERS, Plan
from fanfold_loadtest.bench.queries import queries_made
from fanfold_loadtest.bench.results import Results, interleave
from fanfold_loadtest.bench.stores import stage

# Each reads about 2,000 posts, so more would take long to warm.
_FILTERING_READERS = 100


async def measure(plan: Plan, results: Results) -> None:
    async with serving(plan) as (stub, loads):
        with stage("Reading every page once"):
            for name, load in loads.items():
                if not load.batch_size:
                    _add_distinct_posts(name, await stub.each_page(load), results)
        # Before the live stream, whose writes do query Postgres.
        results.add(
            "named_feed_queries", "queries", sum([await queries_made(loads[it]) for it in KINDS])
        )
        # A turn that is not counted, since the first posts open connections and prepare queries.
        await loads["home"].page_cost()
        turns = {name: load.page_cost for name, load in loads.items()}
        costs = await interleave(turns, plan.rounds)
        with stage("Checking pages"):
            await stub.server.audit(loads["muting"].readers)
            for name, load in loads.items():
                await check(stub, name, _sample(load))
            await _add_muting_shares(stub, _sample(loads["muting"]), results)
    results.add("filtered_full", "%", 100 * min(stub.full_shares))
    for name, rounds in costs.items():
        results.add_cost(f"feeds_{name}", rounds)
        if name != (home := "batched_home" if loads[name].batch_size else "home"):
            results.add_ratio(f"{name}_over_home", rounds, costs[home])


@asynccontextmanager
async def serving(plan: Plan) -> AsyncIterator[tuple[GoDriver, Mapping[str, Load]]]:
    """A server with cold caches, and the loads in the order of their turns."""
    feeds = NamedFeeds(plan)
    async with fresh_stores(plan, feeds.network) as stores:
        await feed_tables.load(stores.postgres, feeds)
        async with contenders.fanfold(stores) as server, go_driver(server) as stub:
            server.live_posts = feeds.live_posts
            named = {it: Load(stub, feeds.members, feeds=feeds.read_by_members(it)) for it in KINDS}
            everything = [""] * len(feeds.members)
            filtering = feeds.plain[: plan.scaled(_FILTERING_READERS, least=4)]
            # Those with targets are next to the home page that they are compared with.
            loads = {
                **{kind: named[kind] for kind in KINDS[:3]},
                "home": Load(stub, feeds.plain),
                "muting": Load(stub, feeds.muting),
                **{kind: named[kind] for kind in KINDS[3:]},
                "popular": Load(stub, feeds.members, feeds=everything, popular=True),
                "batched_home": Load(stub, feeds.plain, batch_size=BATCH_SIZE),
                "batched_muting": Load(stub, feeds.muting, batch_size=BATCH_SIZE),
                "filtered": Load(stub, filtering, POSTGRES_CALLERS, label=LABEL),
            }
            yield stub, loads


async def check(stub: GoDriver, name: str, load: Load) -> None:
    """Reads each reader's page as the measured ones are read, and compares it with SQL."""
    stores = stub.server.stores
    for at, page in enumerate(await stub.each_page(load)):
        got, reader = truth.items_of(page), load.readers[at]
        if load.popular:
            expected = await feed_truth.popular_page(stores)
        elif load.feeds:
            expected = await feed_truth.named_page(stores, name, load.feeds[at])
        else:
            expected = await feed_truth.home_page(stores, reader, load.label)
        if load.label and page.next_page_token:
            # A short page is counted in its own figure, and is right as far as it goes.
            expected = expected[: len(got)]
        truth.require_same(f"{user_id(reader)}'s {name} page", got, expected)


def _sample(load: Load) -> Load:
    count = load.driver.server.stores.plan.scaled(CHECKED_READERS, least=4)
    return load.only(Random().sample(range(len(load.readers)), min(count, len(load.readers))))


def _add_distinct_posts(name: str, pages: Sequence[GetHomeFeedResponse], results: Results) -> None:
    """The post cache misses each of them once in its lifetime, so this sets its hit rate."""
    posts = {post.post_id for page in pages for it in page.items for post in (it.post, it.original)}
    results.add(f"feeds_{name}_distinct", "posts", len(posts - {""}))


async def _add_muting_shares(stub: GoDriver, load: Load, results: Results) -> None:
    """Shows that the feeds and the keywords both had work to do."""
    from_feeds, muted = list[bool](), list[bool]()
    for reader, page in zip(load.readers, await stub.each_page(load), strict=True):
        from_feeds += [bool(item.feed_id) for item in page.items]
        shown = {item.post.post_id for item in page.items}
        unmuted = await feed_truth.home_page(stub.server.stores, reader, heeds_keywords=False)
        muted += [item.post_id not in shown for item in unmuted]
    results.add("muting_from_feeds", "%", 100 * mean(from_feeds))
    results.add("muting_hidden", "%", 100 * mean(muted))
