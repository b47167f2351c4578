"""A warm home page of a reader who uses no named feed or keyword, against another version's.

Each version makes its own tables and fills its own cache, so their schemas and keys may differ.
"""

from contextlib import AsyncExitStack

from fanfold_loadtest import launcher
from fanfold_loadtest.bench import contenders
from fanfold_loadtest.bench.data.generate import small_network
from fanfold_loadtest.bench.drivers import Load, go_driver
from fanfold_loadtest.bench.fresh_stores import fresh_stores
from fanfold_loadtest.bench.plan import BATCH_SIZE, Plan
from fanfold_loadtest.bench.results import Results, interleave
from fanfold_loadtest.bench.stores import stage

_BATCH_SIZES = {"home": 0, "batched_home": BATCH_SIZE}


async def measure(plan: Plan, results: Results) -> None:
    if plan.against is None:
        results.skipped["versions"] = "no --against was given"
        return
    async with AsyncExitStack() as stack:
        enter, versions = stack.enter_async_context, dict[str, Load]()
        for version, program in (("this", launcher.FANFOLD), ("other", plan.against)):
            stores = await enter(fresh_stores(plan, small_network(plan), program))
            stub = await enter(go_driver(await enter(contenders.fanfold(stores, program))))
            versions[version] = Load(stub, stores.network.cast.readers)
            with stage("Reading every page once"):
                await stub.each_page(versions[version])
            # Not counted, since the first posts open connections and prepare queries.
            await versions[version].page_cost()
        loads = {
            f"{version}_{name}": load._replace(batch_size=size)
            for name, size in _BATCH_SIZES.items()
            for version, load in versions.items()
        }
        costs = await interleave({name: it.page_cost for name, it in loads.items()}, plan.rounds)
        for load in loads.values():
            await load.check()
    for name, rounds in costs.items():
        results.add_cost(name, rounds)
    for name in _BATCH_SIZES:
        results.add_ratio(f"{name}_over_other", costs[f"this_{name}"], costs[f"other_{name}"])
