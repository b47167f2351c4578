"""What this package's commands share: two options, their help and their log output."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated

import typer

from fanfold_server.cli.help_text import PlainCommand
from fanfold_server.infra.telemetry.logs import configure_logs

Reports = Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write reports and logs.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same data and load.")]


def run_command(main: Callable[..., None], module: str) -> None:
    """Parses the command line for `main`. `module` is the name that follows `python -m`."""

    @wraps(main)
    def with_plain_logs(**options: object) -> None:
        configure_logs(for_people=True)
        main(**options)

    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command(cls=PlainCommand)(with_plain_logs)
    app(prog_name=f"python -m {module}")
