"""`python -m fanfold_loadtest.ranker_faults`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fanfold import FanfoldError
from fanfold_loadtest.command import Reports, run_command
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.ranker_faults.phases import HEADING
from fanfold_loadtest.ranker_faults.run import Options, run
from fanfold_loadtest.report import say
from fanfold_server.cli.signals import run_until_signalled
from fanfold_server.infra.errors import SetupError


def main(
    model: Annotated[Path, Option(exists=True, dir_okay=False, help="For `fanfold ranker`.")],
    rate: Annotated[float, Option(min=1, max=10_000, help="Ranked reads a second.")] = 100,
    phase_seconds: Annotated[
        float, Option(min=1, max=300, help="The least length of each of the five phases.")
    ] = 12,
    readers: Annotated[int, Option(min=1, max=100_000, help="Users who read.")] = 500,
    deadline_seconds: Annotated[
        float, Option(min=0.05, max=60, help="The deadline of each read.")
    ] = 1,
    objective_ms: Annotated[float, Option(min=0, help="Each phase's p99 must be under it.")] = 120,
    reports: Reports = Path("reports"),
) -> None:
    """Freeze, thaw, kill and restart a ranker under load, and check that no read suffers."""
    options = Options(model, rate, phase_seconds, readers, deadline_seconds)
    summary, exit_code = reports / "ranker-faults.json", 2

    async def run_and_report() -> None:
        nonlocal exit_code
        with summary.with_suffix(".log").open("w") as log:
            phases, unanswered = await run(options, log)
        problems = [problem for phase in phases for problem in phase.problems(objective_ms)]
        if unanswered:
            problems.append(f"{unanswered} reads had no answer")
        report = {"rate": rate, "phases": list(map(asdict, phases)), "problems": problems}
        summary.write_text(json.dumps(report, indent=1))
        for line in [HEADING, *(phase.row() for phase in phases), *problems]:
            say(line)
        say("FAILED" if problems else "PASSED")
        exit_code = int(bool(problems))

    try:
        reports.mkdir(parents=True, exist_ok=True)
        summary.unlink(missing_ok=True)
        run_until_signalled(run_and_report(), for_people=True)
    except (CannotRun, FanfoldError, SetupError, OSError) as error:
        typer.echo(f"The run stopped: {error}", err=True)
    raise typer.Exit(exit_code)


if __name__ == "__main__":
    run_command(main, "fanfold_loadtest.ranker_faults")
