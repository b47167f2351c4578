"""`fanfold notifications`."""

import sys
from functools import partial
from typing import Annotated

import typer

from fanfold.v1.feed_pb2 import ListNotificationsResponse
from fanfold_server.cli.live_output import emit, until_stopped
from fanfold_server.cli.notification_text import NOTIFICATION_TYPES, group_line, unread_line
from fanfold_server.cli.options import Address, Config, PageToken, User, connect
from fanfold_server.cli.paging import MAX_LIMIT, joined, limit_of, pages_of
from fanfold_server.cli.render import json_line, note, report, say, show_page

Types = Annotated[
    list[str] | None,
    typer.Option(
        "--type", metavar="TYPE", help=f"Only these. Repeatable: {NOTIFICATION_TYPES.choices}."
    ),
]
MarkRead = Annotated[
    bool,
    typer.Option("--mark-read", help="Then mark them as read, with those on the other pages."),
]
Count = Annotated[bool, typer.Option("--count", help="Print only how many are unread.")]
Watch = Annotated[
    bool, typer.Option("--watch", help="Print that count whenever it changes, until Ctrl-C.")
]
Limit = Annotated[
    int | None,
    typer.Option(min=1, max=MAX_LIMIT, help="Lines to show. Default: the page size, or 20."),
]
All = Annotated[bool, typer.Option("--all", help=f"Page to the end, or to {MAX_LIMIT:,} lines.")]
PageSize = Annotated[
    int | None, typer.Option(min=1, max=MAX_LIMIT, help="Lines to ask for in each call.")
]
Json = Annotated[
    bool, typer.Option("--json", help="Print one JSON object or, with --watch, one a line.")
]


def notifications(
    user: User,
    type_names: Types = None,
    mark_read: MarkRead = False,
    count: Count = False,
    watch: Watch = False,
    limit: Limit = None,
    everything: All = False,
    page_size: PageSize = None,
    page_token: PageToken = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show a user's notifications, newest first, with a star on those that are unread."""
    types = NOTIFICATION_TYPES.parse(type_names, "--type")
    if (count or watch) and (mark_read or limit or everything or page_size or page_token):
        problem = "it lists nothing, so it cannot go with --mark-read or the options for paging"
        raise typer.BadParameter(problem, param_hint="--watch" if watch else "--count")
    limit = limit_of(limit, everything, page_size)
    with connect(address, config) as client:
        if watch:
            with until_stopped():
                for badge in client.watch_unread_notifications(user, types=types):
                    emit(json_line(badge) if as_json else unread_line(badge.unread_count))
        elif count:
            reply = client.count_unread_notifications(user, types=types)
            report(reply, unread_line(reply.unread_count), as_json)
        else:
            fetch = partial(client.list_notifications, user, types=types)
            page = joined(pages_of(fetch, lambda it: len(it.groups), limit, page_size, page_token))
            _show(page, as_json)
            if mark_read:
                # If the output cannot be written, this fails before anything is marked.
                sys.stdout.flush()
                client.mark_notifications_read(user, page.read_token)
                note("Marked as read.")


def _show(page: ListNotificationsResponse, as_json: bool) -> None:
    if (page.groups or page.unread_count) and not as_json:
        say(unread_line(page.unread_count))
    show_page(page, map(group_line, page.groups), "No notifications.", as_json)
