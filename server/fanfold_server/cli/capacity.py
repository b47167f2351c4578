"""`fanfold capacity`."""

import math
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Column, Table

from fanfold_server.cli.capacity_costs import Layout, load_costs
from fanfold_server.cli.capacity_model import (
    REDIS_MEMORY_OBJECTIVE,
    Assumptions,
    Estimate,
    estimate,
)
from fanfold_server.cli.options import Json
from fanfold_server.cli.render import console, print_json, say

LEAVES_OUT = (
    "cluster overhead",
    "replicas",
    "the network",
    "Postgres storage",
    "the Redis work of a post other than its deliveries",
    "profiles and outboxes",
    "the timelines of readers who come less often than daily",
)


def _number(least: float, most: float, meaning: str, metavar: str = "N") -> Any:
    return typer.Option(min=least, max=most, help=meaning, metavar=metavar, callback=_not_nan)


def _not_nan(value: float) -> float:
    # NaN passes a range check.
    if math.isnan(value):
        raise typer.BadParameter("nan is not a number.")
    return value


def capacity(
    readers: Annotated[int, _number(1, 2**31 - 1, "Daily readers.")] = 50_000_000,
    follows: Annotated[int, _number(0, 1_000_000, "Accounts that each follows.")] = 200,
    reads_per_day: Annotated[float, _number(0, 100_000, "Pages that each reads.")] = 30,
    posts_per_day: Annotated[float, _number(0, 100_000, "Posts that each writes.")] = 2,
    peak_factor: Annotated[float, _number(1, 1_000, "The peak rate over the average.")] = 3,
    cold_percent: Annotated[float, _number(0, 100, "Reads that must build a timeline.")] = 0.1,
    layout: Annotated[Layout, typer.Option(help="The timeline layout.")] = Layout.PACKED,
    timeline_cap: Annotated[int, _number(2, 10_000, "Entries in a timeline.")] = 800,
    utilisation: Annotated[
        int, _number(1, 100, "How busy a core may be at the peak.", "PERCENT")
    ] = 60,
    costs: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A bench.json from `make bench`, for its costs."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Extrapolate the cores, workers and Redis memory for an audience."""
    measured, machine = load_costs(costs, layout)
    given = Assumptions(
        readers=readers,
        follows=follows,
        reads_per_day=reads_per_day,
        posts_per_day=posts_per_day,
        peak_factor=peak_factor,
        cold_percent=cold_percent,
        layout=layout,
        timeline_cap=timeline_cap,
        utilisation=utilisation,
    )
    needs = estimate(given, measured)
    caveat = (
        "This is an extrapolation from one small machine "
        f"({machine or 'the costs file does not name it'}), not a measurement at this size."
    )
    if as_json:
        print_json(asdict(needs) | {"machine": machine, "caveat": caveat, "leaves_out": LEAVES_OUT})
    else:
        _print_estimate(needs)
        say(caveat)
        say(f"It leaves out {', '.join(LEAVES_OUT[:-1])}, and {LEAVES_OUT[-1]}.")


def _print_estimate(needs: Estimate) -> None:
    given = needs.assumptions
    say(
        f"{given.readers:,} daily readers who follow {given.follows:,} accounts, "
        f"with {given.layout} timelines of {given.timeline_cap:,} entries"
    )
    say("")
    _print_table(
        ["Each second", "Reads", "Posts", "Deliveries"],
        ["Average", *map(_amount, astuple(needs.average_per_second))],
        ["Peak", *map(_amount, astuple(needs.peak_per_second))],
    )
    parts = ["Servers", "Workers", "Redis", "Postgres", f"Cold reads ({given.cold_percent:g}%)"]
    _print_table(
        [f"Cores at peak, {given.utilisation}% busy", *parts, "Total"],
        ["Per call", *map(_amount, astuple(needs.cores_per_call))],
        ["Batched", *map(_amount, astuple(needs.cores_batched))],
    )
    to_provide = f"To provide, {REDIS_MEMORY_OBJECTIVE:.0%} full"
    _print_table(
        ["Redis memory", "Timelines", "Viewer records", "Posts", "Used", to_provide],
        ["Size", *map(_size, astuple(needs.redis_bytes))],
    )
    say(f"Worker processes: {needs.worker_processes:,}")
    say("")


def _print_table(*columns: list[str]) -> None:
    (title, *headings), *rows = zip(*columns, strict=True)
    figures = (Column(heading, justify="right") for heading in headings)
    table = Table(title, *figures, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console().print(table)
    say("")


def _amount(value: float) -> str:
    if 0 < value < 0.1:
        return "<0.1"
    return f"{value:,.1f}" if value < 100 else f"{value:,.0f}"


def _size(size_bytes: int) -> str:
    if size_bytes < 2**30:
        return f"{_amount(size_bytes / 2**20)} MiB"
    return f"{_amount(size_bytes / 2**30)} GiB"
