"""CPU per imported row, until the import's jobs are done. Reading a file is no part of it."""

from collections.abc import AsyncIterator, Sequence
from itertools import islice
from random import Random
from typing import Any

from fanfold_loadtest.bench.cpu import Cost
from fanfold_loadtest.bench.plan import Plan
from fanfold_loadtest.bench.writes import checks, records
from fanfold_loadtest.bench.writes.turns import Row, take_turns
from fanfold_loadtest.bench.writes.version import Version, both_versions, on_each

KINDS = {"import_follows": "follows", "import_posts": "posts"}
_BATCHES_PER_TURN = 2
_USERS = 10_000
# Imported before anything is measured, so that most users exist and have followers.
_FIRST_FOLLOWS = 20_000
_WARM_UP_ROWS = 1_000


async def measure(plan: Plan, names: list[str]) -> AsyncIterator[Row]:
    for name in names:
        yield await _measure(plan, name, KINDS[name])


async def _measure(plan: Plan, name: str, kind: str) -> Row:
    rng, count = Random(0), plan.scaled(_BATCHES_PER_TURN, least=1) * records.BATCH_ROWS[kind]
    users, total = [records.new_id(rng) for _ in range(_USERS)], _WARM_UP_ROWS + plan.rounds * count
    follows = records.old_follows(_pairs(users, _FIRST_FOLLOWS + total * (kind == "follows"), rng))
    rows: Sequence[Any] = follows[_FIRST_FOLLOWS:] or records.old_posts(
        rng.choices(users, k=total), rng
    )
    expected = set(map(checks.PAIR_OF[kind], follows if kind == "follows" else rows))
    readers = checks.sample_of(users)

    async with both_versions(plan) as versions:
        left = {version: iter(rows) for version in versions}

        async def turn(version: Version, count: int) -> Cost:
            # The import has to drop those of these timelines that it outdates.
            await version.warm(readers)
            calls = records.import_calls(version, kind, list(islice(left[version], count)))
            return await version.cost(calls, in_flight=1, operations=count)

        async def check(version: Version) -> None:
            await checks.require_stored(version, kind, expected)
            await checks.require_true_caches(version, readers)

        await on_each(versions, lambda version: records.load(version, follows[:_FIRST_FOLLOWS]))
        row = await take_turns(name, plan, versions, turn, count, _WARM_UP_ROWS)
        await on_each(versions, check)
    return row


def _pairs(users: Sequence[str], count: int, rng: Random) -> list[checks.Pair]:
    """All differ, none is a self-follow, and neither side is in any order."""
    size = len(users)
    drawn = (divmod(number, size) for number in rng.sample(range(size, size * size), count))
    return [(users[place], users[(place + step) % size]) for step, place in drawn]
