"""`fanfold account`."""

from typing import Annotated

import typer

from fanfold_server.cli.account_text import print_account, state_of
from fanfold_server.cli.options import (
    Address,
    Config,
    Json,
    ListViewer,
    RequestId,
    User,
    Yes,
    confirm_deletion,
    connect,
)
from fanfold_server.cli.render import print_json, report


def show(
    user: User,
    viewer: ListViewer = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show whether an account is public, private or deleted, with its payload and its counts."""
    with connect(address, config) as client:
        reply = client.get_user(user, viewer_id=viewer)
    if as_json:
        print_json(reply)
    else:
        print_account(reply.user)


def update(
    user: User,
    private: Annotated[
        bool | None, typer.Option("--private/--public", help="Whether followers need approval.")
    ] = None,
    payload: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Your own data, such as the user's name.")
    ] = None,
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Change an account's payload, or make it private or public."""
    if private is None and payload is None:
        raise typer.BadParameter("give it, or --private or --public", param_hint="--payload")
    with connect(address, config) as client:
        reply = client.update_user(
            user,
            private=private,
            payload=None if payload is None else payload.encode(),
            request_id=request_id,
        )
    report(reply, state_of(reply.user), as_json)


def delete(
    user: User,
    yes: Yes = False,
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Hide a user at once, and erase their data. It cannot be undone."""
    with connect(address, config) as client:
        if not yes:
            confirm_deletion(f"{user} and all their data at {client.address}")
        reply = client.delete_user(user, request_id=request_id)
    report(reply, f"Deleted {user}. Their data is erased in the background.", as_json)
