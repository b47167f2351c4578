"""A badge against a plain home page, and a viral post's notifications against a modest one's."""

from collections.abc import Sequence
from functools import partial
from random import Random

from fanfold.v1 import feed_pb2 as pb
from fanfold_loadtest.bench import contenders
from fanfold_loadtest.bench.contenders import Contender, make_calls
from fanfold_loadtest.bench.data import tables
from fanfold_loadtest.bench.data.generate import small_network
from fanfold_loadtest.bench.data.network import user_id
from fanfold_loadtest.bench.drivers import POSTGRES_CALLERS, GoDriver, Load, go_driver
from fanfold_loadtest.bench.fresh_stores import fresh_stores
from fanfold_loadtest.bench.notifications import likes, sending
from fanfold_loadtest.bench.notifications.inbox import Inbox
from fanfold_loadtest.bench.plan import CHECKED_READERS, PAGE_SIZE, Plan
from fanfold_loadtest.bench.queries import queries_made
from fanfold_loadtest.bench.results import Results, interleave
from fanfold_loadtest.bench.stores import stage

_READERS, _CAPPED_READERS = 1_000, 100
_USUAL_GROUPS, _CAPPED_GROUPS = 10, 110
_ACTORS, _ACTORS_EACH = 5_000, 30
_LISTINGS_PER_TURN = 1_000


async def measure(plan: Plan, results: Results) -> None:
    async with fresh_stores(plan, small_network(plan)) as stores:
        with stage("Liking two posts"):
            authors = await likes.load(stores, results)
        async with contenders.fanfold(stores) as server, go_driver(server) as stub:
            await _measure_badges(stub, results)
            await _measure_listings(server, authors, results)


async def _measure_badges(stub: GoDriver, results: Results) -> None:
    server, plan = stub.server, stub.server.stores.plan
    readers, some = server.stores.network.cast.readers, plan.scaled(_READERS, least=20)
    home = Load(stub, readers[:some])
    usual, capped = readers[some : 2 * some], readers[-plan.scaled(_CAPPED_READERS, least=2) :]
    with stage("Notifying the readers"):
        inboxes = {
            "badge": await notify(server, usual, _USUAL_GROUPS),
            "capped_badge": await notify(server, capped, _CAPPED_GROUPS),
        }
        await tables.finish_loading(server.stores.postgres)
    badge = Load(stub, usual, unread=inboxes["badge"][0].unread)
    capped_badge = Load(stub, capped, unread=inboxes["capped_badge"][0].unread)
    with stage("Reading every page and badge once"):
        await stub.each_page(home)
        counts = (partial(check_badge, server, it) for each in inboxes.values() for it in each)
        await make_calls(counts, POSTGRES_CALLERS)
    # Before the live stream, whose writes do query Postgres.
    results.add(
        "badge_queries", "queries", await queries_made(badge) + await queries_made(capped_badge)
    )
    # A turn that is not counted, since the first posts open connections and prepare queries.
    await home.page_cost()
    loads = {"badge": badge, "home": home, "capped_badge": capped_badge}
    costs = await interleave({name: it.page_cost for name, it in loads.items()}, plan.rounds)
    with stage("Checking pages"):
        await home.check()
        for each in inboxes.values():
            for inbox in each[:CHECKED_READERS]:
                await check_listing(server, inbox)
            await _check_badge_clears(server, each[0])
    for name, rounds in costs.items():
        results.add_cost(f"notifications_{name}", rounds)
    for name in inboxes:
        results.add_ratio(f"{name}_over_home", costs[name], costs["home"])


async def _measure_listings(server: Contender, authors: dict[str, Inbox], results: Results) -> None:
    plan = server.stores.plan
    count = plan.scaled(_LISTINGS_PER_TURN, least=20)
    turns = {
        name: partial(server.cost, [partial(check_listing, server, it)] * count, POSTGRES_CALLERS)
        for name, it in authors.items()
    }
    # Not counted, since the first calls fill caches and prepare queries.
    for turn in turns.values():
        await turn()
    costs = await interleave(turns, plan.rounds)
    for name, rounds in costs.items():
        results.add_cost(f"notifications_{name}", rounds)
    results.add_ratio("viral_over_modest", costs["viral"], costs["modest"])


async def notify(server: Contender, readers: Sequence[int], groups: int) -> list[Inbox]:
    """Gives each reader this many unread groups."""
    rng, inboxes = Random(groups), [Inbox(user_id(reader)) for reader in readers]
    for inbox in inboxes:
        inbox.add_mixed(groups, [f"actor-{it}" for it in rng.sample(range(_ACTORS), _ACTORS_EACH)])
    await sending.in_order(server, [write for inbox in inboxes for write in inbox.writes])
    await server.settle()
    return inboxes


async def check_badge(server: Contender, inbox: Inbox) -> None:
    request = pb.CountUnreadNotificationsRequest(user_id=inbox.user)
    inbox.require_count((await server.call("CountUnreadNotifications", request)).unread_count)


async def check_listing(server: Contender, inbox: Inbox) -> str:
    """Returns the page's read token."""
    request = pb.ListNotificationsRequest(user_id=inbox.user, page_size=PAGE_SIZE)
    page: pb.ListNotificationsResponse = await server.call("ListNotifications", request)
    inbox.require_shown(page)
    return page.read_token


async def _check_badge_clears(server: Contender, inbox: Inbox) -> None:
    """A cached count that never changed would be cheap, and would pass the other checks."""
    token = await check_listing(server, inbox)
    request = pb.MarkNotificationsReadRequest(user_id=inbox.user, read_token=token)
    await server.call("MarkNotificationsRead", request)
    await check_badge(server, Inbox(inbox.user))
