"""A page with ten times the readers, accounts, celebrities and posts, against the usual page."""

from functools import partial

from fanfold_loadtest.bench import contenders, drivers
from fanfold_loadtest.bench.data import generate
from fanfold_loadtest.bench.drivers import Reads
from fanfold_loadtest.bench.plan import SHORT_TIMELINE
from fanfold_loadtest.bench.results import Results, interleave
from fanfold_loadtest.bench.stores import Stores, open_stores, stage


async def measure(stores: Stores, results: Results) -> None:
    await contenders.warm_fanfold(stores)
    with stage("Generating ten times the data"):
        network = generate.network_for(stores.workload, stores.plan, growth=10)
    async with open_stores(stores.plan, stores.workload, network) as larger:
        await contenders.warm_fanfold(larger, SHORT_TIMELINE)
        async with (
            contenders.fanfold(stores) as usual_server,
            contenders.fanfold(larger) as tenfold_server,
            drivers.go_driver(usual_server) as usual,
            drivers.go_driver(tenfold_server) as tenfold,
        ):
            reads = Reads(network.cast.readers)
            turns = {
                "usual": partial(drivers.page_cost, usual, Reads(stores.network.cast.readers)),
                "tenfold": partial(drivers.page_cost, tenfold, reads),
            }
            costs = await interleave(turns, stores.plan.rounds)
            await drivers.check(tenfold, reads)
    results.add_cost("tenfold_page", costs["tenfold"])
    results.add_ratio("tenfold_over_usual", costs["tenfold"], costs["usual"])
