"""`python -m fanfold_loadtest [run|check]`."""

import signal
import subprocess
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fanfold import FanfoldError
from fanfold_loadtest import steps
from fanfold_loadtest.command import Reports, Seed, run_command
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.report import publish
from fanfold_loadtest.schedule import Load
from fanfold_loadtest.verdict import READ_OBJECTIVE_MS
from fanfold_server.infra.errors import SetupError

POSTS_FOR_A_FILE = 100_000
POSTS_PER_GENERATED_USER = 2


class Mode(StrEnum):
    RUN = "run"
    CHECK = "check"


def main(
    mode: Annotated[Mode, Argument(help="`check` stops before the load.")] = Mode.RUN,
    graph: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="An edge list. Default: generated.")
    ] = None,
    users: Annotated[int, Option(min=1, help="Users in a generated graph.")] = 10_000,
    threshold: Annotated[int, Option(min=1, help="Followers that make a celebrity.")] = 1_000,
    posts: Annotated[
        int | None, Option(min=1, help="Posts to seed. Default: 100,000, or 2 per generated user.")
    ] = None,
    readers: Annotated[int, Option(min=10, help="Users who make the load.")] = 2_000,
    checked: Annotated[int, Option(min=0, help="Feeds compared with SQL; 0 for none.")] = 200,
    seconds: Annotated[
        float, Option(min=3, max=86_400, help="How long the load lasts.")
    ] = Load.seconds,
    read_rate: Annotated[float, Option(min=1, help="Home-feed reads a second.")] = Load.read_rate,
    post_rate: Annotated[float, Option(min=0, help="Posts a second.")] = Load.post_rate,
    viral_rate: Annotated[
        float, Option(min=0, help="Views a second of the viral post, while it lasts.")
    ] = Load.viral_rate,
    objective_ms: Annotated[
        float, Option(min=0, help="The limit on read p99.")
    ] = READ_OBJECTIVE_MS,
    seed: Seed = 1,
    address: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Write the data to this running server.")
    ] = None,
    data_dir: Annotated[
        Path | None,
        Option(help="That server's data folder, for the check; or set FANFOLD_POSTGRES_URL."),
    ] = None,
    fleet: Annotated[
        bool, Option("--fleet", help="Two servers and two workers, on Redis Cluster and Kafka.")
    ] = False,
    reports: Reports = Path("reports"),
) -> None:
    """Seed a server, compare its feeds with SQL, and hold it to its service level under load."""
    if mode is Mode.CHECK and not checked:
        raise typer.BadParameter("a check needs at least one feed", param_hint="--checked")
    if data_dir and not address:
        raise typer.BadParameter("it goes with --address", param_hint="--data-dir")
    if fleet and address:
        raise typer.BadParameter("it starts servers of its own", param_hint="--fleet")
    options = steps.Options(
        graph=graph,
        users=users,
        threshold=threshold,
        posts=posts or (POSTS_FOR_A_FILE if graph else POSTS_PER_GENERATED_USER * users),
        readers=readers,
        checked=checked,
        seed=seed,
        address=address,
        data_dir=data_dir,
        fleet=fleet,
        reports=reports,
        objective_ms=objective_ms,
        load=Load(seconds, read_rate, post_rate, viral_rate) if mode is Mode.RUN else None,
    )
    # These unwind like Ctrl-C, so that the server is stopped and its data removed.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    summary = reports / ("loadtest.json" if options.load else "check.json")
    try:
        reports.mkdir(parents=True, exist_ok=True)
        # A run that breaks must not leave an earlier one's reports to pass for its own.
        for stale in (summary, summary.with_suffix(".html")):
            stale.unlink(missing_ok=True)
        outcome = steps.run(options)
    except (CannotRun, FanfoldError, SetupError, OSError, subprocess.TimeoutExpired) as error:
        typer.echo(f"The run stopped: {error}", err=True)
        raise typer.Exit(2) from None
    publish(outcome, summary)
    raise typer.Exit(1 if outcome.problems else 0)


if __name__ == "__main__":
    run_command(main, "fanfold_loadtest")
