"""A first page over HTTP, in binary and in JSON, against the same over gRPC on the same server."""

from contextlib import AsyncExitStack

from fanfold_loadtest.bench import contenders
from fanfold_loadtest.bench.drivers import Load, go_driver
from fanfold_loadtest.bench.plan import BATCH_SIZE
from fanfold_loadtest.bench.results import Results, interleave
from fanfold_loadtest.bench.stores import Stores

_ENCODINGS = {"grpc": "", "binary": "proto", "json": "json"}
_BATCH_SIZES = {"": 0, "batched_": BATCH_SIZE}


async def measure(stores: Stores, results: Results) -> None:
    async with AsyncExitStack() as stack:
        enter, readers = stack.enter_async_context, stores.network.cast.readers
        server = await enter(contenders.fanfold(stores, http_listen="127.0.0.1:0"))
        drivers = {
            name: await enter(go_driver(server, http_encoding=encoding))
            for name, encoding in _ENCODINGS.items()
        }
        loads = {
            prefix + name: Load(driver, readers, batch_size=size)
            for prefix, size in _BATCH_SIZES.items()
            for name, driver in drivers.items()
        }
        # A turn that is not counted, since the first calls fill the server's caches.
        await loads["json"].page_cost()
        turns = {name: load.page_cost for name, load in loads.items()}
        costs = await interleave(turns, stores.plan.rounds)
        for load in loads.values():
            await load.check()
    for name, rounds in costs.items():
        results.add_cost(f"http_{name}_page", rounds)
    for prefix in _BATCH_SIZES:
        for name in (f"{prefix}binary", f"{prefix}json"):
            results.add_ratio(f"{name}_over_grpc", costs[name], costs[f"{prefix}grpc"])
