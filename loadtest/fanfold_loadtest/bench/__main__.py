"""`python -m fanfold_loadtest.bench`."""

import asyncio
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
import uvloop
from typer import Option

from fanfold_loadtest.bench import report
from fanfold_loadtest.bench.measures import writes
from fanfold_loadtest.bench.options import chosen
from fanfold_loadtest.bench.plan import WORKLOADS, Plan
from fanfold_loadtest.bench.run import NAMES, take
from fanfold_loadtest.bench.stores import stage
from fanfold_loadtest.command import run_command
from fanfold_loadtest.interrupts import until_signalled


def main(
    only: Annotated[str, Option(metavar="NAME,...", help="The measures to take.")] = "all",
    workload: Annotated[str, Option(metavar="NAME,...", help="The data to use.")] = "all",
    scale: Annotated[float, Option(min=0, max=1, help="Shrinks the data and the time.")] = 1,
    rounds: Annotated[int, Option(min=1, max=100, help="Turns that each contender takes.")] = 3,
    graph: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="A real graph's edge list.")
    ] = None,
    against: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="Another version's `fanfold`, to compare."),
    ] = None,
    write_rows: Annotated[
        str, Option(metavar="ROW,...", help=f"For `writes`, of: {', '.join(writes.ROWS)}.")
    ] = "all",
    work_dir: Annotated[
        Path | None, Option(file_okay=False, help="Keeps the loaded databases for later runs.")
    ] = None,
    reports: Annotated[Path, Option(file_okay=False)] = Path("reports"),
) -> None:
    """Measure Fanfold beside an empty gRPC call and a feed service written in Go."""
    measures = chosen(only, NAMES, "--only")
    workloads = chosen(workload, WORKLOADS, "--workload")
    rows = chosen(write_rows, writes.ROWS, "--write-rows")
    if graph is None and workloads == ["graph"]:
        raise typer.BadParameter("the graph workload needs an edge list", param_hint="--graph")
    reports.mkdir(parents=True, exist_ok=True)
    for log in reports.glob("bench-*.log"):
        log.unlink()
    folder = nullcontext(work_dir) if work_dir else TemporaryDirectory(prefix="fanfold-bench-")
    with stage("The benchmark"), folder as path:
        work_dir, against = Path(path).absolute(), against and against.absolute()
        plan = Plan(measures, scale, rounds, graph, work_dir, reports, workloads, against, rows)
        try:
            run = uvloop.run(until_signalled(take(plan)))
        except asyncio.CancelledError:
            raise typer.Abort from None
    typer.echo(f"\n{report.target_table(run)}\n\nThe reports are in {reports}.")
    raise typer.Exit(run.exit_status)


if __name__ == "__main__":
    run_command(main, "fanfold_loadtest.bench")
