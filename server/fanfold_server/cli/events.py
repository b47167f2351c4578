"""`fanfold events`."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Annotated, Any

import typer

from fanfold import Client
from fanfold.v1.admin_pb2 import Event, EventType, ListEventsResponse, WatchEventsResponse
from fanfold_server.cli.enum_names import EnumNames
from fanfold_server.cli.live_output import emit, until_stopped
from fanfold_server.cli.notification_text import NOTIFICATION_TYPES
from fanfold_server.cli.options import Address, Config, connect
from fanfold_server.cli.render import json_line, note, utc

_TYPES = EnumNames(EventType)
_ID_FIELDS = "user_id", "target_id", "post_id", "feed_id", "upload_id"


def events(
    follow: Annotated[
        bool, typer.Option("--follow", help="Wait for more events, until Ctrl-C.")
    ] = False,
    cursor: Annotated[
        str,
        typer.Option(
            "--cursor",
            metavar="CURSOR",
            help="Go on from where an earlier run stopped. Default: the oldest event that is kept.",
        ),
    ] = "",
    from_now: Annotated[
        bool, typer.Option("--from-now", help="With no --cursor, start after the newest event.")
    ] = False,
    type_names: Annotated[
        list[str] | None,
        typer.Option("--type", metavar="TYPE", help=f"Only these. Repeatable: {_TYPES.choices}."),
    ] = None,
    page_size: Annotated[
        int, typer.Option(min=1, max=1_000, help="The most events to ask for at a time.")
    ] = 100,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a JSON object a line: some events and a cursor.")
    ] = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Print the log of changes, oldest first, and then the cursor to go on from."""
    types = _TYPES.parse(type_names, "--type")
    with until_stopped(), connect(address, config) as client:
        read = client.watch_events if follow else partial(_pages_so_far, client)
        _print_pages(read(cursor, page_size=page_size, types=types, from_now=from_now), as_json)


def _pages_so_far(client: Client, cursor: str, **options: Any) -> Iterator[ListEventsResponse]:
    while True:
        page = client.list_events(cursor, **options)
        yield page
        if page.caught_up:
            return
        cursor = page.cursor


def _print_pages(pages: Iterable[ListEventsResponse | WatchEventsResponse], as_json: bool) -> None:
    cursor = ""
    try:
        for page in pages:
            for line in [json_line(page)] if as_json else map(_line, page.events):
                emit(line)
            # Only now, so that a page that Ctrl-C cuts short is printed again by the next run.
            cursor = page.cursor
    except BrokenPipeError:
        # The reader may have left lines unread, which this cursor would skip.
        cursor = ""
        raise
    finally:
        if cursor:
            note(f"To go on from here, add --cursor={cursor}")


def _line(event: Event) -> str:
    details = [f"{name}={value}" for name in _ID_FIELDS if (value := getattr(event, name))]
    if event.notification_type:
        details.append(f"notification_type={NOTIFICATION_TYPES.name(event.notification_type)}")
    return "  ".join([utc(event.time), _TYPES.name(event.type), *details])
