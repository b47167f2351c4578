"""CPU per first page, for each way of calling Fanfold, beside the floor and the Go service."""

from contextlib import AsyncExitStack
from functools import partial
from statistics import mean

from fanfold.v1.feed_pb2 import GetHomeFeedResponse
from fanfold_loadtest.bench import contenders, drivers
from fanfold_loadtest.bench.cpu import Cost
from fanfold_loadtest.bench.data.network import user_id
from fanfold_loadtest.bench.drivers import Driver, Reads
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
    await contenders.warm_fanfold(stores)
    await _add_value_sizes(stores, results)
    hit_rates: dict[str, list[float]] = {}
    async with AsyncExitStack() as stack:
        loads = await _start(stores, stack, results)

        async def turn(name: str) -> Cost:
            driver, reads = loads[name]
            if driver.server.name != "fanfold":
                return await drivers.page_cost(driver, reads)
            before = await driver.server.status()
            cost = await drivers.page_cost(driver, reads)
            after = await driver.server.status()
            hits = after.post_lru_hits - before.post_lru_hits
            misses = after.post_lru_misses - before.post_lru_misses
            hit_rates.setdefault(name, []).append(100 * hits / max(1, hits + misses))
            return cost

        costs = await interleave({name: partial(turn, name) for name in loads}, stores.plan.rounds)
        for name in loads.keys() - {"floor"}:
            await drivers.check(*loads[name])

    for name, rounds in costs.items():
        results.add_cost(name, rounds)
    for name, percentages in hit_rates.items():
        results.add(f"{name}_lru_hit_rate", "%", *percentages)
    for name, (above, below) in _RATIOS.items():
        if above in costs and below in costs:
            results.add_ratio(name, costs[above], costs[below])


async def _start(
    stores: Stores, stack: AsyncExitStack, results: Results
) -> dict[str, tuple[Driver, Reads]]:
    """Starts what the wanted measures need. Returns each figure's load, in the order of turns."""
    enter, readers = stack.enter_async_context, stores.network.cast.readers
    single, many = Reads(readers), Reads(readers, CALLERS)
    batched = Reads(readers, batch_size=BATCH_SIZE)
    fanfold = await enter(contenders.fanfold(stores))
    stub = await enter(drivers.go_driver(fanfold))
    tuned = await enter(drivers.go_driver(await enter(contenders.rival(stores, "tuned"))))
    results.add("pulled_share", "%", 100 * await fanfold.check(readers))
    sample = await fanfold.first_pages(readers[:_SAMPLE])
    _add_makeup(sample, results)

    loads: dict[str, tuple[Driver, Reads]] = {}
    if "page" in stores.plan.measures:
        reply = sorted((feed.SerializeToString() for feed in sample), key=len)[len(sample) // 2]
        floor = await enter(drivers.go_driver(await enter(contenders.floor(stores, reply))))
        loads |= {"floor": (floor, single), "page": (stub, single)}
    if "clients" in stores.plan.measures:
        loads["python_client_page"] = await enter(drivers.python_driver(fanfold)), many
        loads["go_client_page"] = await enter(drivers.go_driver(fanfold, client=True)), many
    loads["tuned_page"] = tuned, many
    if "batch" in stores.plan.measures:
        plain = await enter(drivers.go_driver(await enter(contenders.rival(stores, "plain"))))
        loads["batched_page"] = stub, batched
        loads |= {"tuned_batched_page": (tuned, batched), "plain_page": (plain, many)}
    return loads


def _add_makeup(feeds: list[GetHomeFeedResponse], results: Results) -> None:
    items = [item for feed in feeds for item in feed.items]
    results.add("repost_share", "%", 100 * mean(bool(it.reposted_by) for it in items))
    results.add("reply_share", "%", 100 * mean(bool(it.post.reply_to_post_id) for it in items))
    results.add("reply_bytes", "bytes", mean(feed.ByteSize() for feed in feeds))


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
