"""The first page of a reader with 5,000 follows, against the usual reader's."""

from functools import partial

from fanfold_loadtest.bench import contenders, drivers
from fanfold_loadtest.bench.drivers import Reads
from fanfold_loadtest.bench.results import Results, interleave
from fanfold_loadtest.bench.stores import Stores


async def measure(stores: Stores, results: Results) -> None:
    cast = stores.network.cast
    # As many of each, so that neither is favoured by the post LRU.
    usual, wide = Reads(cast.readers[: len(cast.wide_readers)]), Reads(cast.wide_readers)
    await contenders.warm_fanfold(stores)
    async with contenders.fanfold(stores) as server, drivers.go_driver(server) as stub:
        turns = {
            "usual": partial(drivers.page_cost, stub, usual),
            "wide": partial(drivers.page_cost, stub, wide),
        }
        costs = await interleave(turns, stores.plan.rounds)
        await drivers.check(stub, wide)
    results.add_cost("wide_page", costs["wide"])
    results.add_ratio("wide_over_usual", costs["wide"], costs["usual"])
