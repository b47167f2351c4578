"""Has the versions do the same work in turns."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from fanfold_loadtest.bench.cpu import Cost
from fanfold_loadtest.bench.results import interleave
from fanfold_loadtest.writes.plan import Plan
from fanfold_loadtest.writes.version import Version

# Does this many operations on a version, and returns the cost of one.
Work = Callable[[Version, int], Awaitable[Cost]]


class Row(NamedTuple):
    name: str
    # Each round's cost, by version and way of working, such as "this" or "other, singly".
    costs: dict[str, list[Cost]]


async def take_turns(
    name: str,
    plan: Plan,
    versions: Sequence[Version],
    ways: Mapping[str, Work],
    count: int,
    warm_up: int,
) -> Row:
    """The way that the row is named for has the key ""."""
    print(f"Measuring {name}", flush=True)
    turns = {
        ", ".join(filter(None, [version.name, way])): partial(work, version)
        for way, work in ways.items()
        for version in versions
    }
    # The first calls open connections and prepare statements.
    for turn in turns.values():
        await turn(warm_up)
    measured = {label: partial(turn, count) for label, turn in turns.items()}
    return Row(name, await interleave(measured, plan.rounds))
