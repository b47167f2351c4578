"""The commands that set, take back and list reactions."""

from typing import Annotated

import typer

from fanfold_server.cli.options import (
    Address,
    Config,
    Json,
    PageToken,
    PostId,
    RequestId,
    User,
    Viewer,
    connect,
)
from fanfold_server.cli.render import report, show_page, utc


def react(
    user: User,
    post_id: PostId,
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help="Default: the server's first, such as like.")
    ] = "",
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Set a user's one reaction to a post."""
    with connect(address, config) as client:
        reply = client.react(user, post_id, kind, request_id=request_id)
    report(reply, f"{user} reacted to {post_id}", as_json)


def unreact(
    user: User,
    post_id: PostId,
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Take a reaction back."""
    with connect(address, config) as client:
        reply = client.unreact(user, post_id, request_id=request_id)
    report(reply, f"{user} has no reaction to {post_id}", as_json)


def reactions(
    post_id: PostId,
    kind: Annotated[
        str, typer.Option("--kind", metavar="KIND", help="Only this kind, such as like.")
    ] = "",
    viewer: Viewer = "",
    page_token: PageToken = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show who has reacted to a post, newest first."""
    with connect(address, config) as client:
        reply = client.list_reactions(
            post_id, viewer_id=viewer, kind=kind, page_size=100, page_token=page_token
        )
    lines = (f"{utc(it.create_time)}  {it.kind}  {it.user_id}" for it in reply.reactions)
    show_page(reply, lines, "No reactions.", as_json)
