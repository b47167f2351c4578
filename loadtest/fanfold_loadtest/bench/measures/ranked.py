"""A ranked first page of 500 candidates, against a chronological one."""

from functools import partial
from random import Random
from statistics import mean

from fanfold.v1.feed_pb2 import FeedItem
from fanfold_loadtest.bench import calls, contenders, drivers, truth
from fanfold_loadtest.bench.contenders import Contender
from fanfold_loadtest.bench.data.network import user_id
from fanfold_loadtest.bench.data.warming import Warmer
from fanfold_loadtest.bench.drivers import Reads
from fanfold_loadtest.bench.results import Results, interleave
from fanfold_loadtest.bench.stores import Stores, stage

_CHECKED_READERS = 48


async def measure(stores: Stores, results: Results) -> None:
    readers = stores.network.cast.readers
    await contenders.warm_fanfold(stores)
    async with stores.caches() as caches:
        with stage(f"Giving {len(readers):,} readers affinities and impressions"):
            await Warmer(stores.network, caches, stores.settings).tastes(readers)
        try:
            async with contenders.fanfold(stores) as server, drivers.go_driver(server) as stub:
                turns = {
                    "chronological": partial(drivers.page_cost, stub, Reads(readers)),
                    "ranked": partial(drivers.page_cost, stub, Reads(readers, ranked=True)),
                }
                costs = await interleave(turns, stores.plan.rounds)
                await server.settle()
                sample = Random().sample(readers, min(len(readers), _CHECKED_READERS))
                moved = [await _check(server, reader) for reader in sample]
            keys = [caches.keys.orders(user_id(reader)) for reader in sample]
            sizes = [await stores.memory_usage(key) / await stores.redis.llen(key) for key in keys]
        finally:
            await caches.redis.unlink([caches.keys.orders(user_id(it)) for it in readers])
    results.add("ranked_from_later_pages", "%", 100 * mean(moved))
    results.add("ranked_scroll_bytes", "bytes", mean(sizes))
    results.add_cost("ranked_page", costs["ranked"])
    results.add_ratio("ranked_over_usual", costs["ranked"], costs["chronological"])


async def _check(server: Contender, reader: int) -> float:
    """Returns the share of the page that a chronological first page does not have."""
    size = server.stores.settings.rank_candidates
    candidates, _ = await truth.true_page(server.stores, reader, size=size)
    newest = [(item.original or item.post).post_id for item in candidates]
    shown = list(map(_subject, (await server.feed(calls.page(reader, ranked=True))).items))
    if len(set(shown).intersection(newest)) < len(shown):
        raise truth.WrongPage(f"{user_id(reader)}'s ranked page repeats a post, or has a stray")
    return len(set(shown) - set(newest[: len(shown)])) / len(shown)


def _subject(item: FeedItem) -> str:
    return (item.original if item.reposted_by else item.post).post_id
