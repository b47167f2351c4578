"""Writes bench.md and bench.json."""

import json
from collections.abc import Iterable

from fanfold_loadtest.bench.plan import LAYOUTS, Plan
from fanfold_loadtest.bench.results import Results, Run
from fanfold_loadtest.bench.targets import TARGETS, Target

# What `fanfold capacity` reads, each with the generated workload's figure that gives it.
COSTS = {
    name: name
    for name in (
        *("page_server_us", "page_redis_us", "batched_page_server_us", "batched_page_redis_us"),
        *("post_server_us", "post_postgres_us", "cold_read_us", "viewer_bytes", "post_bytes"),
        *(f"entry_bytes_{layout}" for layout in LAYOUTS),
    )
} | {
    f"delivery_{part}_us_{layout}": f"delivery_{layout}_{part}_us"
    for layout in LAYOUTS
    for part in ("worker", "redis", "postgres")
}


def target_table(run: Run) -> str:
    rows = [
        [
            target.title,
            f"{target.side} {target.bound:g}{target.unit}" if target.side else "none",
            *(_result(target, results) for results in run.workloads.values()),
        ]
        for target in TARGETS
    ]
    lines = [table(["Measure", "Target", *run.workloads], rows)]
    for workload, results in run.workloads.items():
        for heading, reasons in (
            ("Skipped", results.skipped),
            ("Failed", results.failed),
            ("Wrong page in", results.wrong_pages),
        ):
            lines += [f"{heading} {name} ({workload}): {why}" for name, why in reasons.items()]
    return "\n\n".join(lines)


def _result(target: Target, results: Results) -> str:
    verdict = target.verdict(results.figures).replace("missed", "**missed**")
    return ", ".join(filter(None, [str(results.figures.get(target.figure, "")), verdict]))


def table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def write(run: Run, plan: Plan) -> None:
    generated = run.workloads.get("generated", Results()).figures
    summary = {
        "costs": {key: generated[name].value for key, name in COSTS.items() if name in generated},
        "scale": plan.scale,
        "rounds": plan.rounds,
        "machine": run.machine,
        "workloads": {
            workload: {
                **vars(results),
                "figures": {name: figure._asdict() for name, figure in results.figures.items()},
                "verdicts": {it.figure: it.verdict(results.figures) for it in TARGETS if it.side},
            }
            for workload, results in run.workloads.items()
        },
    }
    (plan.reports / "bench.json").write_text(json.dumps(summary, indent=2) + "\n", "utf-8")
    columns = [results.data | results.figures for results in run.workloads.values()]
    names = dict.fromkeys(name for column in columns for name in column)
    figures = ([f"`{name}`", *(column.get(name, "") for column in columns)] for name in names)
    parts = [
        f"# Benchmark at scale {plan.scale:g}",
        f"Each result is the median of {plan.rounds} rounds, with the lowest and the highest.",
        target_table(run),
        table(["Figure", *run.workloads], figures),
        table(["Machine", ""], run.machine.items()),
    ]
    (plan.reports / "bench.md").write_text("\n\n".join(parts) + "\n", "utf-8")
