"""CPU per first page, for each way of calling Fanfold, beside the floor and the Go service."""

from contextlib import AsyncExitStack
from statistics import mean

from fanfold import AsyncClient
from fanfold_loadtest.bench import contenders
from fanfold_loadtest.bench.data.network import user_id
from fanfold_loadtest.bench.drivers import Load, PythonDriver, go_driver
from fanfold_loadtest.bench.plan import BATCH_SIZE, CALLERS
from fanfold_loadtest.bench.results import Results, interleave
from fanfold_loadtest.bench.stores import Stores

_SAMPLE = 200
# Each ratio's two sides.
_RATIOS = {
    "page_over_floor": ("page", "floor"),
    "page_over_tuned": ("page", "tuned_page"),
    "batched_over_tuned": ("batched_page", "tuned_page"),
    "batched_over_plain": ("batched_page", "plain_page"),
    "batched_over_tuned_batched": ("batched_page", "tuned_batched_page"),
    "go_client_over_tuned": ("go_client_page", "tuned_page"),
    "python_client_over_tuned": ("python_client_page", "tuned_page"),
}


async def measure(stores: Stores, results: Results) -> None:
    await _add_value_sizes(stores, results)
    async with AsyncExitStack() as stack:
        loads = await _start(stores, stack, results)
        turns = {name: load.page_cost for name, load in loads.items()}
        costs = await interleave(turns, stores.plan.rounds)
        for name in loads.keys() - {"floor"}:
            await loads[name].check()
    for name, rounds in costs.items():
        results.add_cost(name, rounds)
    for name, (above, below) in _RATIOS.items():
        if above in costs and below in costs:
            results.add_ratio(name, costs[above], costs[below])


async def _start(stores: Stores, stack: AsyncExitStack, results: Results) -> dict[str, Load]:
    """Starts what the wanted measures need. Returns each figure's load, in the order of turns."""
    enter, readers = stack.enter_async_context, stores.network.cast.readers
    fanfold = await enter(contenders.fanfold(stores))
    stub = await enter(go_driver(fanfold))
    tuned = await enter(go_driver(await enter(contenders.rival(stores, "tuned"))))
    sample = await fanfold.first_pages(readers[:_SAMPLE])
    items = [item for feed in sample for item in feed.items]
    results.add("repost_share", "%", 100 * mean(bool(it.reposted_by) for it in items))
    results.add("reply_share", "%", 100 * mean(bool(it.post.reply_to_post_id) for it in items))

    loads: dict[str, Load] = {}
    if "page" in stores.plan.measures:
        reply = sorted((feed.SerializeToString() for feed in sample), key=len)[len(sample) // 2]
        floor = await enter(go_driver(await enter(contenders.floor(stores, reply))))
        loads |= {"floor": Load(floor, readers), "page": Load(stub, readers)}
    if "clients" in stores.plan.measures:
        client = await enter(AsyncClient(fanfold.address, token=contenders.KEY))
        go_client = await enter(go_driver(fanfold, client=True))
        loads["python_client_page"] = Load(PythonDriver(fanfold, client), readers, CALLERS)
        loads["go_client_page"] = Load(go_client, readers, CALLERS)
    loads["tuned_page"] = Load(tuned, readers, CALLERS)
    if "batch" in stores.plan.measures:
        plain = await enter(go_driver(await enter(contenders.rival(stores, "plain"))))
        loads["batched_page"] = Load(stub, readers, batch_size=BATCH_SIZE)
        loads["tuned_batched_page"] = Load(tuned, readers, batch_size=BATCH_SIZE)
        loads["plain_page"] = Load(plain, readers, CALLERS)
    return loads


async def _add_value_sizes(stores: Stores, results: Results) -> None:
    network, readers = stores.network, stores.network.cast.readers[:_SAMPLE]
    newest = [int(network.positions[network.feed_of(reader)[0]]) for reader in readers]
    async with stores.caches() as caches:
        keys = {
            "viewer_bytes": [caches.keys.viewer(user_id(reader)) for reader in readers],
            "post_bytes": [caches.keys.post(position) for position in newest],
        }
    for name, some in keys.items():
        results.add(name, "bytes", mean([await stores.memory_usage(key) for key in some]))
