"""Has the versions do the same work in turns."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple

from fanfold_loadtest.bench.cpu import Cost
from fanfold_loadtest.bench.plan import Plan
from fanfold_loadtest.bench.results import interleave
from fanfold_loadtest.bench.writes.version import Version

# Does this many operations on a version, and returns the cost of one.
Work = Callable[[Version, int], Awaitable[Cost]]


class Row(NamedTuple):
    name: str
    # Each round's cost, by the version's name.
    costs: dict[str, list[Cost]]


async def take_turns(
    name: str, plan: Plan, versions: Sequence[Version], work: Work, count: int, warm_up: int
) -> Row:
    print(f"Measuring {name}", flush=True)
    # The first calls open connections and prepare statements.
    for version in versions:
        await work(version, warm_up)
    turns = {version.name: partial(work, version, count) for version in versions}
    return Row(name, await interleave(turns, plan.rounds))
