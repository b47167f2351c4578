"""The reads that go to Postgres: a cold reader's first page, and a page past the cap.

With `--against`, two versions of Fanfold take turns. Neither may gain from the other's turn, so
each turn has a new server and its own readers, and the posts that it cached are then removed.
"""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from random import Random

from fanfold_loadtest import launcher
from fanfold_loadtest.bench import contenders, truth
from fanfold_loadtest.bench.contenders import Contender
from fanfold_loadtest.bench.cpu import Cost
from fanfold_loadtest.bench.data.network import user_id
from fanfold_loadtest.bench.plan import PAGE_SIZE
from fanfold_loadtest.bench.results import Results
from fanfold_loadtest.bench.stores import Stores
from fanfold_server.events.types import FollowsReplaced
from fanfold_server.infra.positions import milliseconds_of

_COLD_READERS, _DEEP_READERS = 200, 80
# This share of a turn's readers only open the new server's connections and prepare its queries.
_WARM_UP_SHARE = 0.2
# Within the rebuild budget, past which a read is degraded instead.
_IN_FLIGHT = 4
_CHECKED_READERS = 5


async def measure(stores: Stores, results: Results) -> None:
    plan, readers = stores.plan, stores.network.cast.readers
    programs = {"": launcher.FANFOLD} | ({"other_": plan.against} if plan.against else {})
    deep = [reader for reader in readers if _reaches_past_the_cap(stores, reader)]
    if len(deep) < 2 * len(programs):
        results.skipped["past the cap"], deep = "too few readers have so long a feed", []
    costs: dict[str, list[Cost]] = {}
    for _ in range(plan.rounds):
        cold_hands = _deal(stores, readers, plan.scaled(_COLD_READERS, least=10), len(programs))
        deep_hands = _deal(stores, deep, plan.scaled(_DEEP_READERS, least=3), len(programs))
        for prefix, *hands in zip(programs, cold_hands, deep_hands, strict=True):
            for name, cost in (await _turn(stores, programs[prefix], *hands)).items():
                costs.setdefault(prefix + name, []).append(cost)
    for name, rounds in costs.items():
        results.add_cost(name, rounds)
        if other := costs.get(f"other_{name}"):
            results.add_ratio(f"{name}_over_other", rounds, other)


def _deal(stores: Stores, readers: Sequence[int], each: int, hands: int) -> list[list[int]]:
    """Different readers for each version, matched by how many accounts they follow."""
    rng = Random()
    drawn = rng.sample(readers, min(each, len(readers) // hands) * hands)
    drawn.sort(key=lambda reader: len(stores.network.follows_of(reader)))
    groups = [rng.sample(drawn[at : at + hands], hands) for at in range(0, len(drawn), hands)]
    rng.shuffle(groups)
    return [[group[hand] for group in groups] for hand in range(hands)]


async def _turn(stores: Stores, program: Path, cold: list[int], deep: list[int]) -> dict[str, Cost]:
    async with stores.caches() as caches:
        # The server builds these readers' timelines again, and so in its own layout.
        names = list(map(user_id, [*cold, *deep]))
        await caches.refresher.in_job([FollowsReplaced(names)])
        await caches.redis.unlink(list(map(caches.keys.reactions, names)))
        any_post = caches.keys.post(0)[:-1] + b"*"
    cached_posts = set(await stores.redis.keys(any_post))
    async with contenders.fanfold(stores, program) as server:
        costs = {"cold_read": await _cost(server, dict.fromkeys(cold, ""))}
        await server.check(cold)
        if deep:
            costs["past_cap_page"] = await _past_the_cap(server, deep)
    if added := set(await stores.redis.keys(any_post)) - cached_posts:
        await stores.redis.unlink(*added)
    return costs


async def _cost(server: Contender, page_tokens: dict[int, str]) -> Cost:
    async def read(reader: int) -> None:
        truth.require_full(await server.feed(reader, page_token=page_tokens[reader]))

    reads = [partial(read, reader) for reader in page_tokens]
    warm_up = math.ceil(len(reads) * _WARM_UP_SHARE)
    await server.cost(reads[:warm_up], _IN_FLIGHT)
    return await server.cost(reads[warm_up:], _IN_FLIGHT)


async def _past_the_cap(server: Contender, readers: Sequence[int]) -> Cost:
    scrolls = [(reader, *await _scroll_past_the_cap(server, reader)) for reader in readers]
    cost = await _cost(server, {reader: token for reader, token, _ in scrolls})
    for reader, token, skipped in scrolls[:_CHECKED_READERS]:
        got = truth.items_of(await server.feed(reader, page_token=token))
        expected = await truth.true_page(server.stores, reader, skipped)
        truth.require_same(f"{user_id(reader)}'s page past the cap", got, expected)
    return cost


def _first_past_the_cap(stores: Stores, reader: int) -> int | None:
    # A layout may keep a few more entries than its cap.
    older = stores.network.pushed_to(reader)[stores.settings.timeline_cap + 2 * PAGE_SIZE :]
    return int(older[0]) if len(older) else None


def _reaches_past_the_cap(stores: Stores, reader: int) -> bool:
    """With room for the scroll to overshoot, and with no celebrities left for later pages."""
    network, settings = stores.network, stores.settings
    if (post := _first_past_the_cap(stores, reader)) is None:
        return False
    has_room = (network.feed_of(reader) < post).sum() >= 2 * settings.max_page_size
    return bool(has_room) and len(network.celebrities_of(reader)) <= settings.max_outboxes


async def _scroll_past_the_cap(server: Contender, reader: int) -> tuple[str, int]:
    """The token for the next page, and how many posts came before it."""
    stores = server.stores
    goal_ms = milliseconds_of(int(stores.network.positions[_first_past_the_cap(stores, reader)]))
    token, seen, reached_ms = "", 0, math.inf
    while reached_ms > goal_ms:
        feed = await server.feed(reader, stores.settings.max_page_size, page_token=token)
        if not (token := feed.next_page_token):
            raise truth.WrongPage(f"{user_id(reader)}'s feed ends early, after {seen} posts")
        seen += len(feed.items)
        reached_ms = feed.items[-1].post.create_time.ToMilliseconds()
    return token, seen
