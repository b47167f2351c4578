"""The `fanfold import` commands."""

import io
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

import typer
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from fanfold import FanfoldError
from fanfold_server.cli.importing.batches import batches_of
from fanfold_server.cli.importing.edge_layout import DELIMITERS, Hints
from fanfold_server.cli.importing.formats import read_rows
from fanfold_server.cli.importing.kinds import KINDS, Kind
from fanfold_server.cli.importing.lines import UnreadableFile, read_lines
from fanfold_server.cli.importing.loader import Loader
from fanfold_server.cli.importing.report import Report
from fanfold_server.cli.importing.shapes import shape_of
from fanfold_server.cli.importing.times import DateOrder, TimeReader
from fanfold_server.cli.importing.values import Filler
from fanfold_server.cli.options import Address, Config, Json, connect
from fanfold_server.cli.render import console, note
from fanfold_server.errors import SetupError

File = Annotated[str, typer.Argument(metavar="FILE", help="Plain or gzip; - is standard input.")]
Header = Annotated[
    bool | None,
    typer.Option("--header/--no-header", help="Whether it has a header. Default: detected."),
]
Delimiter = Annotated[
    str | None,
    typer.Option(help="space, tab, comma, semicolon or one character. Default: detected."),
]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="NAME,...",
        help="Each column's field, or - to skip it. For pairs of users, also their columns: 2,1.",
    ),
]
Zone = Annotated[
    str | None, typer.Option(metavar="ZONE", help="Of times with no offset: UTC, Europe/Paris...")
]
Order = Annotated[
    DateOrder | None, typer.Option(case_sensitive=False, help="How to read 01/02/2024.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check every row, and store nothing.")]


def _command_for(kind: Kind | None) -> Callable[..., None]:
    def command(
        file: File,
        header: Header = None,
        delimiter: Delimiter = None,
        columns: Columns = None,
        timezone: Zone = None,
        date_order: Order = None,
        dry_run: DryRun = False,
        as_json: Json = False,
        address: Address = None,
        config: Config = None,
    ) -> None:
        hints = _with_columns(Hints(_parse_delimiter(delimiter), header), columns, kind)
        filler = Filler(TimeReader(_parse_zone(timezone), date_order))
        report, noun = Report(dry_run=dry_run), kind.noun if kind else "record"
        try:
            with _open(file) as source, _progress_bar() as progress:
                show = _progress_of(source, progress, report)
                loader = Loader(connect(address, config), f"fanfold import {noun}", report, show)
                rows = read_rows(read_lines(source), kind, hints, report)
                loader.load(batches_of(rows, filler, report), kind)
        except (UnreadableFile, FanfoldError):
            if report.rows:
                report.show(noun, as_json)
                note("The import stopped early. Running it again skips what is loaded.")
            raise
        report.complete = True
        report.show(noun, as_json)
        if report.bad_rows:
            raise typer.Exit(1)

    what = f"{kind.name} from CSV or JSON Lines" if kind else "what `fanfold export all` wrote"
    command.__doc__ = f"Load {what}. Safe to run again."
    return command


COMMANDS = {kind.name: _command_for(kind) for kind in KINDS} | {"all": _command_for(None)}


def _parse_delimiter(given: str | None) -> str | None:
    if given is None:
        return None
    delimiter = {**DELIMITERS, r"\t": "\t"}.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        expected = f"expected {', '.join(DELIMITERS)} or one character other than a quote"
        raise typer.BadParameter(expected, param_hint="--delimiter")
    return delimiter


def _with_columns(hints: Hints, given: str | None, kind: Kind | None) -> Hints:
    if given is None:
        return hints
    if kind is None:
        raise typer.BadParameter("JSON Lines name their own fields", param_hint="--columns")
    numbers = re.fullmatch(r"([1-9][0-9]{0,3}), ?([1-9][0-9]{0,3})", given)
    if kind.is_pair and numbers and numbers[1] != numbers[2]:
        return Hints(hints.delimiter, hints.header, (int(numbers[1]) - 1, int(numbers[2]) - 1))
    names = tuple(name.strip() for name in given.split(","))
    try:
        shape = shape_of(kind, names)
        if not shape.ignored:
            at = shape.columns
            pair = (at["user_id"], at["target_id"]) if kind.is_pair else None
            return Hints(hints.delimiter, hints.header, pair, names)
        problem = f"{shape.ignored[0]} is no field of a {kind.noun}"
    except ValueError as error:
        problem = str(error)
    either = "two column numbers, such as 2,1, or " if kind.is_pair else ""
    expected = f"expected {either}a dash or one of these for each: {', '.join(kind.aliases)}"
    raise typer.BadParameter(f"{problem}; {expected}", param_hint="--columns")


def _parse_zone(given: str | None) -> ZoneInfo | None:
    if given is None:
        return None
    if name := {it.lower(): it for it in available_timezones()}.get(given.lower()):
        return ZoneInfo(name)
    raise typer.BadParameter("expected a name such as UTC or Asia/Tokyo", param_hint="--timezone")


def _open(file: str) -> io.BufferedReader:
    try:
        if file == "-":
            return open(sys.stdin.fileno(), "rb", closefd=False)
        return Path(file).open("rb")
    except OSError as error:
        raise SetupError(f"cannot read {file}: {error.strerror}") from None


def _progress_bar() -> Progress:
    return Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[rows]:,} rows"),
        TimeElapsedColumn(),
        console=console(stderr=True),
        disable=not sys.stderr.isatty(),
        transient=True,
        refresh_per_second=4,
    )


def _progress_of(
    source: io.BufferedReader, progress: Progress, report: Report
) -> Callable[[], None]:
    size = os.fstat(source.fileno()).st_size if source.seekable() else 0
    task = progress.add_task("Importing", total=size or None, rows=0)

    def show() -> None:
        position = source.tell() if size and not source.closed else size
        progress.update(task, completed=position, rows=report.rows)

    return show
