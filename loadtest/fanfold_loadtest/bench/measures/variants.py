"""Pages that take more work, each against the usual page: ranked, wide, and with more data.

- Ranked readers have up to 50 affinities, 5 close friends and 200 seen posts. There is no ranker.
- 100 wide readers, who each follow 5,000 accounts including all the celebrities, are compared with
  100 usual ones.
- Ten times the data is ten separate copies of the graph, or ten times the generated data, on a
  second Postgres and Redis. To save loading time, its timelines hold at most 160 entries.
"""

from random import Random
from statistics import mean

from fanfold.v1.feed_pb2 import FEED_ORDER_RANKED
from fanfold_loadtest.bench import contenders, drivers, truth
from fanfold_loadtest.bench.contenders import Contender
from fanfold_loadtest.bench.data.generate import network_for
from fanfold_loadtest.bench.data.network import user_id
from fanfold_loadtest.bench.data.warming import Warmer
from fanfold_loadtest.bench.drivers import Load
from fanfold_loadtest.bench.plan import CHECKED_READERS, SHORT_TIMELINE
from fanfold_loadtest.bench.results import Results, interleave
from fanfold_loadtest.bench.stores import Stores, open_stores


async def ranked(stores: Stores, results: Results) -> None:
    readers = stores.network.cast.readers
    async with stores.caches() as caches:
        await Warmer(stores.network, caches, stores.settings).tastes(readers)
    async with contenders.fanfold(stores) as server, drivers.go_driver(server) as stub:
        await _compare("ranked", Load(stub, readers, ranked=True), Load(stub, readers), results)
        sample = Random().sample(readers, min(len(readers), CHECKED_READERS))
        moved = [await _check_ranked(server, reader) for reader in sample]
    keys = [caches.keys.orders(user_id(reader)) for reader in sample]
    sizes = [await stores.memory_usage(key) / max(1, await stores.redis.llen(key)) for key in keys]
    results.add("ranked_scroll_bytes", "bytes", mean(sizes))
    results.add("ranked_from_later_pages", "%", 100 * mean(moved))


async def wide(stores: Stores, results: Results) -> None:
    cast = stores.network.cast
    async with contenders.fanfold(stores) as server, drivers.go_driver(server) as stub:
        # As many of each, so that neither is favoured by the post LRU.
        usual = Load(stub, cast.readers[: len(cast.wide_readers)])
        await _compare("wide", Load(stub, cast.wide_readers), usual, results)


async def tenfold(stores: Stores, results: Results) -> None:
    network = network_for(stores.workload, stores.plan, growth=10)
    async with open_stores(stores.plan, stores.workload, network) as larger:
        await contenders.warm_fanfold(larger, SHORT_TIMELINE)
        async with (
            contenders.fanfold(stores) as server,
            contenders.fanfold(larger) as large_server,
            drivers.go_driver(server) as stub,
            drivers.go_driver(large_server) as large_stub,
        ):
            usual = Load(stub, stores.network.cast.readers)
            await _compare("tenfold", Load(large_stub, network.cast.readers), usual, results)


async def _compare(name: str, variant: Load, usual: Load, results: Results) -> None:
    turns = {"usual": usual.page_cost, name: variant.page_cost}
    costs = await interleave(turns, usual.driver.server.stores.plan.rounds)
    await (usual if variant.ranked else variant).check()
    results.add_cost(f"{name}_page", costs[name])
    results.add_ratio(f"{name}_over_usual", costs[name], costs["usual"])


async def _check_ranked(server: Contender, reader: int) -> float:
    """Returns the share of the page that a chronological first page does not have."""
    size = server.stores.settings.rank_candidates
    candidates = await truth.true_page(server.stores, reader, size=size)
    newest = [item.original_id or item.post_id for item in candidates]
    page = truth.items_of(await server.feed(reader, order=FEED_ORDER_RANKED))
    shown = [item.original_id or item.post_id for item in page]
    if len(set(shown).intersection(newest)) < len(shown):
        raise truth.WrongPage(f"{user_id(reader)}'s ranked page repeats a post, or has a stray")
    return len(set(shown) - set(newest[: len(shown)])) / len(shown)
