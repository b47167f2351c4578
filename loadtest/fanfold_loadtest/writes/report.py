"""Turns the rows into tables, and writes write-bench.md and write-bench.json."""

import json
from collections.abc import Iterator, Sequence
from statistics import median

from fanfold_loadtest.bench import machine
from fanfold_loadtest.bench.report import table
from fanfold_loadtest.bench.results import Figure, short
from fanfold_loadtest.writes.measures.calls import SINGLY
from fanfold_loadtest.writes.plan import Plan
from fanfold_loadtest.writes.turns import Row
from fanfold_loadtest.writes.version import OTHER, THIS

_PROCESSES = ("server", "worker", "redis", "postgres")
# What this version's cost is divided by, where a row has it.
_BASELINES = (OTHER, f"{OTHER}, {SINGLY}", f"{THIS}, {SINGLY}")


def tables(rows: Sequence[Row]) -> str:
    costs = (
        [
            row.name,
            label,
            Figure.of([cost.total for cost in rounds], "µs"),
            *(short(median(getattr(cost, it) for cost in rounds)) for it in _PROCESSES),
        ]
        for row in rows
        for label, rounds in row.costs.items()
    )
    ratios = ([row.name, *ratio] for row in rows for ratio in _ratios(row))
    header = ["Row", "Version", "CPU for each", *map(str.title, _PROCESSES)]
    return f"{table(header, costs)}\n\n{table(['Row', 'This version over', 'Ratio'], ratios)}"


def write(rows: Sequence[Row], plan: Plan) -> None:
    about = machine.describe()
    summary = {
        "scale": plan.scale,
        "timelines": plan.timelines,
        "machine": about,
        "rounds_us": {
            row.name: {label: [it._asdict() for it in costs] for label, costs in row.costs.items()}
            for row in rows
        },
        "ratios": {row.name: {over: it._asdict() for over, it in _ratios(row)} for row in rows},
    }
    (plan.reports / "write-bench.json").write_text(json.dumps(summary, indent=2) + "\n", "utf-8")
    parts = [
        f"# Write costs at scale {plan.scale:g}",
        f"Each figure is the median of {plan.rounds} rounds, with the lowest and the highest.",
        tables(rows),
        table(["Machine", ""], about.items()),
    ]
    (plan.reports / "write-bench.md").write_text("\n\n".join(parts) + "\n", "utf-8")


def _ratios(row: Row) -> Iterator[tuple[str, Figure]]:
    for baseline in _BASELINES:
        if baseline in row.costs:
            yield baseline, Figure.ratio(row.costs[THIS], row.costs[baseline])
