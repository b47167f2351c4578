"""CPU per write, with all of its background work, against the same write in another version."""

from fanfold_loadtest.bench.plan import Plan
from fanfold_loadtest.bench.results import Results
from fanfold_loadtest.bench.writes import calls, delivery, imports
from fanfold_loadtest.bench.writes.version import OTHER, THIS

_MEASURES = {
    tuple(calls.LOADS): calls.measure,
    tuple(imports.KINDS): imports.measure,
    tuple(delivery.LAYOUTS): delivery.measure,
}
ROWS = tuple(row for rows in _MEASURES for row in rows)


async def measure(plan: Plan, results: Results) -> None:
    if plan.against is None:
        results.skipped["writes"] = "no --against was given"
        return
    for rows, measure_rows in _MEASURES.items():
        if asked := [row for row in rows if row in (plan.write_rows or ROWS)]:
            async for name, costs in measure_rows(plan, asked):
                for version, rounds in costs.items():
                    results.add_cost(f"write_{name}_{version}", rounds, "server", "worker")
                results.add_ratio(f"write_{name}_over_other", costs[THIS], costs[OTHER])
