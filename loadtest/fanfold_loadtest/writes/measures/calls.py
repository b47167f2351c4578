"""CPU per write: CreatePost, and each kind of write in a BatchWrite beside the same made singly."""

from collections.abc import AsyncIterator, Callable
from contextlib import nullcontext
from typing import NamedTuple

from fanfold.v1.feed_pb2 import Write
from fanfold_loadtest.bench.cpu import Cost
from fanfold_loadtest.bench.plan import CALLS_IN_FLIGHT
from fanfold_loadtest.writes import checks, records, sending
from fanfold_loadtest.writes.community import Community
from fanfold_loadtest.writes.plan import Plan
from fanfold_loadtest.writes.turns import Row, Work, take_turns
from fanfold_loadtest.writes.version import Version, both_versions, on_each

SINGLY = "singly"
_USERS, _FEWEST_USERS = 4_000, 500


class _Load(NamedTuple):
    next_write: Callable[[Community], Write]
    writes_per_turn: int
    in_flight: int = CALLS_IN_FLIGHT
    with_jobs: bool = True
    batched: bool = False


LOADS = {
    "post": _Load(Community.post, 1_500, with_jobs=False),
    "post_serial": _Load(Community.post, 400, in_flight=1, with_jobs=False),
    "post_and_job": _Load(Community.post, 1_200),
    "batch_posts": _Load(Community.post, 700, batched=True),
    "batch_reactions": _Load(Community.reaction, 700, batched=True),
    # These two come last, since they give the authors more followers.
    "batch_changes": _Load(Community.change, 700, batched=True),
    "batch_follows": _Load(Community.follow, 700, batched=True),
}


async def measure(plan: Plan, names: list[str]) -> AsyncIterator[Row]:
    async with both_versions(plan) as versions:
        size = max(_FEWEST_USERS, plan.scaled(_USERS))
        communities = {version: Community(size) for version in versions}

        async def prepare(version: Version) -> None:
            community = communities[version]
            await records.load(version, community.old_follows, community.old_posts)
            await version.warm(community.users)

        async def check(version: Version) -> None:
            for kind, expected in communities[version].expected().items():
                await checks.require_stored(version, kind, expected)
            await checks.require_delivered(version, communities[version].users)

        await on_each(versions, prepare)
        for name in names:
            load, step = LOADS[name], sending.WRITES_PER_BATCH
            ways, count = _ways(load, communities), plan.scaled(load.writes_per_turn, step)
            row = await take_turns(name, plan, versions, ways, count, warm_up=step)
            await on_each(versions, check)
            yield row


def _ways(load: _Load, communities: dict[Version, Community]) -> dict[str, Work]:
    def writes(version: Version, count: int) -> list[Write]:
        return [load.next_write(communities[version]) for _ in range(count)]

    async def singly(version: Version, count: int) -> Cost:
        async with nullcontext() if load.with_jobs else version.jobs_paused():
            cost = await sending.singly(version, writes(version, count), load.in_flight)
        await version.finish_jobs()
        return cost

    async def in_batches(version: Version, count: int) -> Cost:
        return await sending.in_batches(version, writes(version, count))

    return {"": in_batches, SINGLY: singly} if load.batched else {"": singly}
