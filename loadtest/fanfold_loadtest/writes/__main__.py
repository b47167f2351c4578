"""`python -m fanfold_loadtest.writes`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer
import uvloop
from typer import Option

from fanfold_loadtest.bench.options import chosen
from fanfold_loadtest.bench.plan import FOLLOWERS_PER_POST
from fanfold_loadtest.command import run_command
from fanfold_loadtest.interrupts import until_signalled
from fanfold_loadtest.writes import report
from fanfold_loadtest.writes.plan import Plan
from fanfold_loadtest.writes.run import NAMES, take

_TIMELINES = 12_800


def main(
    against: Annotated[
        Path, Option(exists=True, dir_okay=False, help="The other version's `fanfold` command.")
    ],
    only: Annotated[str, Option(metavar="ROW,...", help=f"Of: {', '.join(NAMES)}.")] = "all",
    scale: Annotated[float, Option(min=0, max=4, help="Scales the data and each turn.")] = 1,
    rounds: Annotated[int, Option(min=1, max=100, help="Turns that each version takes.")] = 3,
    timelines: Annotated[
        int | None,
        Option(
            min=8 * FOLLOWERS_PER_POST,
            help=f"Live timelines that take deliveries. Default: {_TIMELINES:,} times the scale.",
        ),
    ] = None,
    reports: Annotated[Path, Option(file_okay=False)] = Path("reports"),
) -> None:
    """Compare the CPU that writes cost in this version of Fanfold and in another."""
    names, timelines = chosen(only, NAMES, "--only"), timelines or round(_TIMELINES * scale)
    plan = Plan(names, against.absolute(), scale, rounds, timelines, reports)
    reports.mkdir(parents=True, exist_ok=True)
    for log in reports.glob("write-bench-*.log"):
        log.unlink()
    try:
        rows = uvloop.run(until_signalled(take(plan)))
    except asyncio.CancelledError:
        raise typer.Abort from None
    typer.echo(f"\n{report.tables(rows)}\n\nThe reports and the logs are in {reports}.")
    if missing := [name for name in names if name not in {row.name for row in rows}]:
        typer.echo(f"Not measured, because of a failure above: {', '.join(missing)}", err=True)
        raise typer.Exit(1)


if __name__ == "__main__":
    run_command(main, "fanfold_loadtest.writes")
