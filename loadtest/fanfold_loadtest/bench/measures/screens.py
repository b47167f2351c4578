"""A home page with its users and parents against a plain one, and large threads against small."""

from collections.abc import Sequence
from functools import partial
from statistics import mean

from fanfold.v1 import feed_pb2 as pb
from fanfold_loadtest.bench import contenders
from fanfold_loadtest.bench.contenders import Contender
from fanfold_loadtest.bench.data import tables
from fanfold_loadtest.bench.data.generate import small_network
from fanfold_loadtest.bench.drivers import POSTGRES_CALLERS, GoDriver, Load, go_driver
from fanfold_loadtest.bench.fresh_stores import fresh_stores
from fanfold_loadtest.bench.notifications import sending
from fanfold_loadtest.bench.plan import BATCH_SIZE, CHECKED_READERS, PAGE_SIZE, Plan
from fanfold_loadtest.bench.queries import queries_made
from fanfold_loadtest.bench.results import Results, interleave
from fanfold_loadtest.bench.stores import stage
from fanfold_loadtest.bench.threads import PLACES, SHAPES, Thread
from fanfold_loadtest.bench.truth import WrongPage

_INCLUDE = pb.INCLUDE_USERS, pb.INCLUDE_PARENT
_BATCH_SIZES = {"": 0, "batched_": BATCH_SIZE}
_PAYLOAD_BYTES = 200
_SET_PAYLOADS = "UPDATE fanfold.users SET payload = convert_to(rpad(user_id, $1, '.'), 'UTF8')"
_SMALL_THREAD, _GROWTH = 2_000, 10
_THREAD_PAGES_PER_TURN = 1_000


async def measure(plan: Plan, results: Results) -> None:
    async with fresh_stores(plan, small_network(plan)) as stores:
        await stores.postgres.execute(_SET_PAYLOADS, _PAYLOAD_BYTES)
        await tables.finish_loading(stores.postgres)
        async with contenders.fanfold(stores) as server, go_driver(server) as stub:
            await _measure_includes(stub, results)
            for shape in SHAPES:
                await _measure_threads(server, shape, results)


def require_includes(page: pb.GetHomeFeedResponse) -> None:
    """Nothing is hidden in this data, so every parent and every user must be there."""
    named = set[str]()
    for item in page.items:
        shown = item.original if item.reposted_by else item.post
        if item.parent.post_id != shown.reply_to_post_id:
            raise WrongPage(f"{item.post.post_id} has the parent {item.parent.post_id!r}")
        named |= {it.author_id for it in (item.post, item.original, item.parent)}
        named.update(item.reposted_by[:10])
    expected = {it: it.ljust(_PAYLOAD_BYTES, ".").encode() for it in named - {""}}
    if {user_id: user.payload for user_id, user in page.users.items()} != expected:
        raise WrongPage(f"a page lacks the payloads of exactly these users: {sorted(expected)}")


async def _measure_includes(stub: GoDriver, results: Results) -> None:
    stores = stub.server.stores
    loads = {
        f"{prefix}{name}": Load(stub, stores.network.cast.readers, batch_size=size, include=include)
        for prefix, size in _BATCH_SIZES.items()
        for name, include in (("home", ()), ("screen", _INCLUDE))
    }
    with stage("Reading every page once"):
        _add_contents(await stub.each_page(loads["screen"]), results)
    # Before the live stream, whose writes do query Postgres.
    queries = [await queries_made(loads[f"{prefix}screen"]) for prefix in _BATCH_SIZES]
    results.add("screen_queries", "queries", sum(queries))
    # A turn that is not counted, since the first posts open connections and prepare queries.
    await loads["screen"].page_cost()
    costs = await interleave({name: it.page_cost for name, it in loads.items()}, stores.plan.rounds)
    with stage("Checking pages"):
        for load in loads.values():
            await load.check()
        batched = loads["batched_screen"]
        for page in await stub.first_pages(batched, batched.readers[:CHECKED_READERS]):
            require_includes(page)
    for name, rounds in costs.items():
        results.add_cost(f"screens_{name}", rounds)
    for it in _BATCH_SIZES:
        results.add_ratio(f"{it}screen_over_home", costs[f"{it}screen"], costs[f"{it}home"])


def _add_contents(pages: Sequence[pb.GetHomeFeedResponse], results: Results) -> None:
    """Shows how much the includes had to add."""
    for page in pages:
        require_includes(page)
    has_parent = [item.HasField("parent") for page in pages for item in page.items]
    results.add("screen_parents", "%", 100 * mean(has_parent))
    results.add("screen_users", "users", mean(len(page.users) for page in pages))


async def _measure_threads(server: Contender, shape: str, results: Results) -> None:
    plan = server.stores.plan
    # At any scale, the middle pages of both threads are past the replies that are cached.
    least = 2 * PAGE_SIZE * (server.stores.settings.outbox_cap // PAGE_SIZE + 1)
    replies = max(least, plan.in_steps(_SMALL_THREAD, PAGE_SIZE))
    threads = {"small": Thread(shape, replies), "large": Thread(shape, _GROWTH * replies)}
    with stage(f"Writing two {shape} threads"):
        for thread in threads.values():
            await sending.in_order(server, thread.writes())
        await server.settle()
        await tables.finish_loading(server.stores.postgres)
    pages = {size: await thread.pages(server) for size, thread in threads.items()}
    count = plan.scaled(_THREAD_PAGES_PER_TURN, least=20)
    turns = {
        f"{place}_{size}": partial(
            server.cost, [partial(it.read, server, pages[size][place])] * count, POSTGRES_CALLERS
        )
        for place in PLACES
        for size, it in threads.items()
    }
    # Not counted, since the first calls fill caches and prepare queries.
    for turn in turns.values():
        await turn()
    costs = await interleave(turns, plan.rounds)
    for name, rounds in costs.items():
        results.add_cost(f"thread_{shape}_{name}", rounds)
    for place in PLACES:
        large, small = costs[f"{place}_large"], costs[f"{place}_small"]
        results.add_ratio(f"thread_{shape}_{place}_over_small", large, small)
