"""CPU per delivery and per CreatePost, and the memory of timelines that take pushes.

`fanfold capacity` needs these. Only the generated workload has accounts for them.
"""

from dataclasses import replace
from functools import partial
from statistics import mean

import numpy as np

from fanfold_loadtest.bench import contenders
from fanfold_loadtest.bench.contenders import Contender
from fanfold_loadtest.bench.cpu import Cost
from fanfold_loadtest.bench.data import new_posts
from fanfold_loadtest.bench.data.network import user_id
from fanfold_loadtest.bench.data.warming import Warmer
from fanfold_loadtest.bench.plan import CALLS_IN_FLIGHT, FOLLOWERS_PER_POST, LAYOUTS
from fanfold_loadtest.bench.results import Results
from fanfold_loadtest.bench.stores import Stores
from fanfold_loadtest.errors import CannotRun
from fanfold_server.timelines.segments import ENTRY, FLOOR

_BACKLOG_POSTS = 2_000
# The drain is measured between these shares of the backlog, clear of the worker's start and end.
_FROM_PENDING, _TO_PENDING = 0.85, 0.1
_SAMPLED_TIMELINES = 300


async def measure(stores: Stores, results: Results) -> None:
    cast, post_costs = stores.network.cast, list[Cost]()
    if not cast.subscribers:
        return
    for layout in LAYOUTS:
        async with stores.caches(timeline_layout=layout) as caches:
            warmer = Warmer(stores.network, caches, stores.settings)
            await warmer.timelines(cast.subscribers[layout], stores.settings.timeline_cap)
        async with contenders.fanfold(stores, run_workers=False, timeline_layout=layout) as writer:
            rounds = range(stores.plan.rounds)
            costs = [await _post_then_drain(writer, layout, post_costs) for _ in rounds]
            sizes = await _bytes_per_entry(stores, layout)
            await writer.check(cast.subscribers[layout])
        results.add_cost(f"delivery_{layout}", costs, "worker")
        results.add(f"entry_bytes_{layout}", "bytes", mean(sizes))
    results.add_cost("post", post_costs)


async def _post_then_drain(writer: Contender, layout: str, post_costs: list[Cost]) -> Cost:
    stores = writer.stores
    backlog = stores.plan.scaled(_BACKLOG_POSTS, least=400)
    authors = np.random.default_rng().choice(stores.network.cast.broadcasters[layout], backlog)
    posts = [partial(writer.create_post, it) for it in new_posts.posts_by(stores.network, authors)]
    post_costs.append(await writer.cost(posts, CALLS_IN_FLIGHT))
    # Taken before the worker connects, so that every other backend is left out.
    others = await stores.meter(writer.pid, application="a worker")
    async with contenders.fanfold_worker(stores, timeline_layout=layout) as worker:
        meter = replace(others, server_pid=None, worker_pid=worker.pid)
        await worker.read_line()
        first, before = await stores.pending_falls_to(backlog * _FROM_PENDING), meter.read()
        last, after = await stores.pending_falls_to(backlog * _TO_PENDING), meter.read()
        await stores.pending_falls_to(0)
    if first == last:
        raise CannotRun("the backlog was drained too quickly to be measured")
    return after.each(before, (first - last) * FOLLOWERS_PER_POST)


async def _bytes_per_entry(stores: Stores, layout: str) -> list[float]:
    """Entries above the cap count as overhead."""
    sizes = []
    async with stores.caches(timeline_layout=layout) as caches:
        for name in map(user_id, stores.network.cast.subscribers[layout][:_SAMPLED_TIMELINES]):
            if not (run := await caches.timelines.peek(name)):
                raise CannotRun(f"the {layout} timeline of {name} is not live")
            entries = min((len(run) - FLOOR.size) // ENTRY.size, stores.settings.timeline_cap)
            sizes.append(await stores.memory_usage(caches.keys.timeline(name)) / entries)
    return sizes
