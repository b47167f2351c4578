"""`fanfold thread`, and the commands that hide a reply from its thread."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

import typer

from fanfold.v1.feed_pb2 import GetThreadResponse
from fanfold_server.cli.feed_text import print_item
from fanfold_server.cli.options import (
    Address,
    Config,
    Json,
    PageToken,
    PostId,
    RequestId,
    Viewer,
    connect,
)
from fanfold_server.cli.paging import All, Limit, PageSize, joined, limit_of, pages_of
from fanfold_server.cli.render import note, note_degraded, note_end_of_page, print_json, report

# A thread can be of any depth, and a bar for every level would fill the screen.
_MOST_BARS = 10

Starter = Annotated[
    str, typer.Argument(metavar="USER", help="The author of the thread's first post.")
]
ReplyId = Annotated[str, typer.Argument(metavar="POST_ID", help="The reply's ID.")]


def thread(
    post_id: PostId,
    viewer: Viewer = "",
    show_hidden: Annotated[
        bool,
        typer.Option("--show-hidden", help="If the viewer began the thread, show what they hid."),
    ] = False,
    limit: Limit = None,
    everything: All = False,
    page_size: PageSize = None,
    page_token: PageToken = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show a post, the posts above it (marked ^), and its replies at every depth (marked |)."""
    if show_hidden and not viewer:
        raise typer.BadParameter("it needs --viewer", param_hint="--show-hidden")
    limit = limit_of(limit, everything, page_size)
    with connect(address, config) as client:
        fetch = partial(
            client.get_thread, post_id, viewer_id=viewer, show_hidden_replies=show_hidden
        )
        pages = pages_of(fetch, lambda page: len(page.items), limit, page_size, page_token)
        if as_json:
            print_json(joined(pages))
        else:
            _print_pages(pages)


def hide_reply(
    user: Starter,
    post_id: ReplyId,
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Hide a reply from a thread that the user began."""
    with connect(address, config) as client:
        reply = client.hide_reply(user, post_id, request_id=request_id)
    report(reply, f"{user} hides the reply {post_id}", as_json)


def unhide_reply(
    user: Starter,
    post_id: ReplyId,
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show a hidden reply again."""
    with connect(address, config) as client:
        reply = client.hide_reply(user, post_id, hidden=False, request_id=request_id)
    report(reply, f"{user} does not hide the reply {post_id}", as_json)


def _print_pages(pages: Iterator[GetThreadResponse]) -> None:
    shown, token = 0, ""
    for page in pages:
        _print_page(page)
        shown, token = shown + len(page.items), page.next_page_token
        note_degraded("page", page.degraded)
    note_end_of_page(token, shown, "No replies.")


def _print_page(page: GetThreadResponse) -> None:
    for at, item in enumerate(page.ancestors):
        if at == 1 and page.more_ancestors:
            note("Some posts are left out here. To see them, show the thread of a post below.")
        print_item(item, "^ ")
    if page.HasField("focus"):
        print_item(page.focus)
    for item in page.items:
        beyond = f"{item.depth:,}| " if item.depth > _MOST_BARS else ""
        print_item(item, "| " * min(item.depth, _MOST_BARS) + beyond)
