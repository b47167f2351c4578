"""CPU per write of each kind, sent singly or in a BatchWrite, with its background work."""

from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import NamedTuple

from fanfold.v1.feed_pb2 import Write
from fanfold_loadtest.bench.cpu import Cost
from fanfold_loadtest.bench.plan import CALLS_IN_FLIGHT, Plan
from fanfold_loadtest.bench.writes import checks, records, sending
from fanfold_loadtest.bench.writes.community import Community
from fanfold_loadtest.bench.writes.turns import Row, take_turns
from fanfold_loadtest.bench.writes.version import Version, both_versions, on_each

_USERS, _FEWEST_USERS = 4_000, 500


class _Load(NamedTuple):
    next_write: Callable[[Community], Write]
    writes_per_turn: int
    in_flight: int = CALLS_IN_FLIGHT
    batched: bool = False


LOADS = {
    "post": _Load(Community.post, 1_500),
    "post_serial": _Load(Community.post, 300, in_flight=1),
    "batch_posts": _Load(Community.post, 2_000, batched=True),
    "reaction": _Load(Community.reaction, 1_500),
    "batch_reactions": _Load(Community.reaction, 2_000, batched=True),
    "reply": _Load(Community.reply, 1_000),
    "batch_replies": _Load(Community.reply, 1_500, batched=True),
    # These come last, since they give the authors more followers.
    "batch_changes": _Load(Community.change, 1_500, batched=True),
    "follow": _Load(Community.follow, 1_000),
    "batch_follows": _Load(Community.follow, 1_500, batched=True),
}


async def measure(plan: Plan, names: list[str]) -> AsyncIterator[Row]:
    async with both_versions(plan) as versions:
        size = plan.scaled(_USERS, _FEWEST_USERS)
        communities = {version: Community(size) for version in versions}
        sent = dict.fromkeys(versions, 0)

        async def prepare(version: Version) -> None:
            community = communities[version]
            await records.load(version, community.old_follows, community.old_posts)
            await version.warm(community.users)

        async def turn(load: _Load, version: Version, count: int) -> Cost:
            writes = [load.next_write(communities[version]) for _ in range(count)]
            sent[version] += count
            if load.batched:
                return await sending.in_batches(version, writes)
            return await sending.singly(version, writes, load.in_flight)

        async def check(version: Version) -> None:
            community = communities[version]
            if version.has_events:
                await checks.require_events(version, sent[version], community.notices)
            for kind, expected in community.expected().items():
                await checks.require_stored(version, kind, expected)
            await checks.require_delivered(version, community.users)

        await on_each(versions, prepare)
        rows, step = list[Row](), sending.WRITES_PER_BATCH
        for name in names:
            work, count = (
                partial(turn, LOADS[name]),
                plan.in_steps(LOADS[name].writes_per_turn, step),
            )
            rows.append(await take_turns(name, plan, versions, work, count, warm_up=step))
        await on_each(versions, check)
    for row in rows:
        yield row
