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
from fanfold_loadtest.bench.plan import LINKED_SHARE, Plan
from fanfold_loadtest.bench.run import NAMES, run
from fanfold_loadtest.bench.stores import stage
from fanfold_loadtest.interrupts import until_signalled
from fanfold_server.logs import configure_logs

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def main(
    only: Annotated[str, Option(metavar="NAME,...", help="The measures to take.")] = ",".join(
        NAMES
    ),
    scale: Annotated[float, Option(min=0, max=1, help="Shrinks the data and the time.")] = 1,
    rounds: Annotated[int, Option(min=1, max=100, help="Turns that each contender takes.")] = 5,
    linked_share: Annotated[
        float, Option(min=0, max=0.5, help="Of the posts: reposts and replies, in equal parts.")
    ] = LINKED_SHARE,
    graph: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="A real graph's edge list.")
    ] = None,
    work_dir: Annotated[
        Path | None, Option(file_okay=False, help="Keeps the loaded databases for later runs.")
    ] = None,
    reports: Annotated[Path, Option(file_okay=False)] = Path("reports"),
) -> None:
    """Measure Fanfold beside an empty call, a plain baseline and Stream-Framework."""
    measures = {name.strip() for name in only.split(",")}
    if not measures <= set(NAMES):
        raise typer.BadParameter(f"choose from {', '.join(NAMES)}", param_hint="--only")
    configure_logs()
    reports.mkdir(parents=True, exist_ok=True)
    for log in reports.glob("bench-*.log"):
        log.unlink()
    folder = nullcontext(work_dir) if work_dir else TemporaryDirectory(prefix="fanfold-bench-")
    with stage("The benchmark"), folder as path:
        plan = Plan(measures, scale, rounds, graph, Path(path).absolute(), reports, linked_share)
        try:
            results = uvloop.run(until_signalled(run(plan)))
        except asyncio.CancelledError:
            raise typer.Abort from None
    typer.echo(f"\n{report.target_table(results)}\n\nThe reports are in {reports}.")
    raise typer.Exit(results.exit_status)


if __name__ == "__main__":
    app(prog_name="python -m fanfold_loadtest.bench")
