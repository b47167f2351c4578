"""`fanfold warm`."""

import csv
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from io import BufferedReader
from itertools import islice
from typing import Annotated, cast

import typer
from grpc import StatusCode
from rich.console import Console
from rich.progress import Progress

from fanfold import Client, FanfoldError
from fanfold.v1.admin_pb2 import WarmFeedsResponse
from fanfold_server.cli.importing.lines import NOT_TEXT, read_lines
from fanfold_server.cli.options import Address, Config, Json, connect
from fanfold_server.cli.render import print_json, say
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.limits import MAX_ID_BYTES

_IDS_PER_CALL = 200
_CALL_SECONDS = 120
_TRIES = 30
_PAUSE_SECONDS = 1
_DEFAULT_DAYS = 1


def warm(
    file: Annotated[
        typer.FileBinaryRead | None,
        typer.Argument(metavar="FILE", help="One user ID to a line; - for standard input."),
    ] = None,
    active_days: Annotated[
        float | None,
        typer.Option(help="With no FILE: those who read within this many days. Default: 1."),
    ] = None,
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Build readers' timelines ahead of a peak. Nobody counts as active for it."""
    if file and active_days is not None:
        raise typer.BadParameter("give a FILE or --active-days, not both")
    total, errors = WarmFeedsResponse(progress=1), Console(stderr=True)
    with connect(address, config) as client, Progress(console=errors, transient=True) as progress:
        bar = progress.add_task("Warming", total=None if file else 1)
        if file:
            replies = _warm_named(client, cast(BufferedReader, file))
        else:
            replies = _warm_active(client, _DEFAULT_DAYS if active_days is None else active_days)
        for reply in replies:
            total.built += reply.built
            total.already_warm += reply.already_warm
            total.unknown += reply.unknown
            done = f"Warmed {total.built + total.already_warm:,} readers"
            progress.update(bar, completed=reply.progress, description=done)
    if total.unknown and not total.built + total.already_warm:
        raise SetupError("no line of the file is a known user's ID: it must have no other column")
    if as_json:
        print_json(total)
    else:
        say(f"Timelines built: {total.built:,}")
        say(f"Already warm: {total.already_warm:,}")
        if total.unknown:
            say(f"Lines that name no known user: {total.unknown:,}")


def _warm_active(client: Client, days: float) -> Iterator[WarmFeedsResponse]:
    token = ""
    while True:
        yield (reply := _patiently(partial(client.warm_feeds, active_days=days, page_token=token)))
        if not (token := reply.next_page_token):
            return


def _warm_named(client: Client, file: BufferedReader) -> Iterator[WarmFeedsResponse]:
    with closing(_user_ids(file)) as user_ids:
        while batch := list(islice(user_ids, _IDS_PER_CALL)):
            yield _patiently(partial(client.warm_feeds, batch))


def _user_ids(file: BufferedReader) -> Generator[str, None, None]:
    """Reads one ID from each line.

    A header needs no detecting, since it just counts as an unknown user.
    """
    for number, line in read_lines(file):
        # A spreadsheet pads every row to the width of its widest.
        cell = line.strip().rstrip(",;\t ")
        if NOT_TEXT.search(cell):
            raise SetupError(f"line {number} is not UTF-8: save the file as UTF-8")
        if cell.startswith('"') and cell.endswith('"'):
            cell, *others = next(csv.reader([cell]))
            cell = line.strip() if others else cell
        if len(cell.encode()) > MAX_ID_BYTES:
            raise SetupError(f"line {number} is longer than an ID: give one to a line")
        if cell:
            yield cell


def _patiently(call: Callable[..., WarmFeedsResponse]) -> WarmFeedsResponse:
    """Repeats the call while live readers are using up the concurrency limit on rebuilds."""
    for _ in range(_TRIES - 1):
        try:
            return call(timeout=_CALL_SECONDS)
        except FanfoldError as error:
            if error.reason != "OVER_BUDGET" and error.code is not StatusCode.RESOURCE_EXHAUSTED:
                raise
        time.sleep(_PAUSE_SECONDS)
    return call(timeout=_CALL_SECONDS)
