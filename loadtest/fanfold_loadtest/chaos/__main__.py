"""`python -m fanfold_loadtest.chaos`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fanfold import FanfoldError
from fanfold_loadtest.chaos.report import publish
from fanfold_loadtest.chaos.run import Options, run
from fanfold_loadtest.command import Reports, Seed, run_command
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.interrupts import until_signalled
from fanfold_server.infra.errors import SetupError


def main(
    lead_seconds: Annotated[
        float, Option(min=0, max=600, help="Time under load before each fault.")
    ] = 8,
    outage_seconds: Annotated[
        float, Option(min=0, max=600, help="How long a part stays dead or frozen.")
    ] = 3,
    recovery_limit_seconds: Annotated[
        float, Option(min=0, max=600, help="A slower recovery from a fault fails the run.")
    ] = 5,
    fleet: Annotated[
        bool, Option("--fleet", help="Break a Redis Cluster, Kafka and a consumer instead.")
    ] = False,
    load_share: Annotated[
        float, Option(min=0.1, max=1, help="A share of the usual load, for a busy machine.")
    ] = 1,
    seed: Seed = 1,
    reports: Reports = Path("reports"),
) -> None:
    """Kill, freeze and flush each part of a new installation, and check every feed and event."""
    options = Options(seed, lead_seconds, outage_seconds, recovery_limit_seconds, fleet, load_share)
    summary = reports / "chaos.json"
    try:
        reports.mkdir(parents=True, exist_ok=True)
        summary.unlink(missing_ok=True)
        with summary.with_suffix(".log").open("w") as log:
            outcome = asyncio.run(until_signalled(run(options, log)))
    except (CannotRun, FanfoldError, SetupError, OSError, asyncio.CancelledError) as error:
        typer.echo(f"The run stopped: {str(error) or 'it was interrupted'}", err=True)
        raise typer.Exit(2) from None
    publish(outcome, summary)
    raise typer.Exit(1 if outcome.problems else 0)


if __name__ == "__main__":
    run_command(main, "fanfold_loadtest.chaos")
