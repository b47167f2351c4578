"""The `fanfold import` commands."""

import io
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import typer
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from fanfold import FanfoldError
from fanfold_server.cli.importing import options
from fanfold_server.cli.importing.batches import batches_of
from fanfold_server.cli.importing.filler import Filler
from fanfold_server.cli.importing.formats import read_rows
from fanfold_server.cli.importing.hints import Hints
from fanfold_server.cli.importing.kinds import KINDS, MODERATIONS, POSTS, USERS, Kind
from fanfold_server.cli.importing.lines import UnreadableFile, read_lines
from fanfold_server.cli.importing.loader import Loader
from fanfold_server.cli.importing.report import Report
from fanfold_server.cli.importing.times import TimeReader
from fanfold_server.cli.options import Address, Config, Json, connect
from fanfold_server.cli.render import console, note
from fanfold_server.infra.errors import SetupError

_UNTIL_IT_IS_WHOLE: dict[Kind | None, str] = {
    USERS: "Import no posts until every user is loaded: any other author counts as public.",
    MODERATIONS: "Import no posts until every moderation is loaded: any other post is visible.",
    POSTS: "Import no other file of replies until this one is loaded: a missing post counts as "
    "deleted, so its replies are public.",
}


def _command_for(kind: Kind | None) -> Callable[..., None]:
    def command(
        file: options.File,
        header: options.Header = None,
        delimiter: options.Delimiter = None,
        columns: options.Columns = None,
        rename: options.Rename = None,
        ignore: options.Ignore = None,
        value: options.Value = None,
        user: options.Whose = None,
        feed_kind: options.FeedKind = None,
        keep_ids: options.KeepIds = False,
        timezone: options.Zone = None,
        date_order: options.Order = None,
        overwrite: options.Overwrite = False,
        dry_run: options.DryRun = False,
        as_json: Json = False,
        address: Address = None,
        config: Config = None,
    ) -> None:
        hints = Hints(
            delimiter=options.parse_delimiter(delimiter),
            header=header,
            pair=options.parse_pair(columns, kind),
            renames=options.parse_renames(rename or (), kind),
            ignored=options.parse_ignored(ignore or ()),
            meanings=options.parse_meanings(value or (), kind),
            user=options.parse_user(user, kind),
            feed_kind=options.parse_feed_kind(feed_kind, kind),
            keep_ids=keep_ids,
            times=TimeReader(options.parse_zone(timezone), date_order),
        )
        if columns is not None and not hints.pair:
            hints = replace(hints, names=options.parse_names(columns, kind, hints))
        report, noun = Report(dry_run=dry_run), kind.noun if kind else "record"
        try:
            with _open(file) as source, _progress_bar() as progress:
                loader = Loader(
                    connect(address, config),
                    _identity(source, hints, overwrite),
                    report,
                    _progress_of(source, progress, report),
                    overwrite=overwrite,
                )
                rows = read_rows(read_lines(source), kind, hints, report)
                loader.load(batches_of(rows, Filler(hints), report), kind)
        except (UnreadableFile, FanfoldError):
            if report.rows:
                report.show(noun, as_json)
                note("The import stopped early. Running it again skips what is loaded.")
            if kind in _UNTIL_IT_IS_WHOLE and not dry_run:
                note(_UNTIL_IT_IS_WHOLE[kind])
            raise
        report.complete = True
        report.show(noun, as_json)
        if report.bad_rows:
            raise typer.Exit(1)

    what = f"{kind.noun}s from CSV or JSON Lines" if kind else "what `fanfold export all` wrote"
    command.__doc__ = f"Load {what}. Safe to run again."
    return command


COMMANDS = {kind.command: _command_for(kind) for kind in KINDS} | {"all": _command_for(None)}


def _identity(source: io.BufferedReader, hints: Hints, overwrite: bool) -> str:
    """Identifies an import, so that it can resume.

    It changes if the file is edited, or is read with other options.
    """
    status = os.fstat(source.fileno())
    saved = (status.st_size, status.st_mtime_ns) if source.seekable() else None
    # A set's order differs from run to run.
    return ascii((saved, replace(hints, ignored=frozenset()), sorted(hints.ignored), overwrite))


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
