"""`fanfold account`."""

from typing import Annotated

import typer

from fanfold.v1 import feed_pb2
from fanfold_server.cli.options import (
    Address,
    Config,
    Json,
    RequestId,
    User,
    Yes,
    confirm_deletion,
    connect,
)
from fanfold_server.cli.render import report


def show(user: User, as_json: Json = False, address: Address = None, config: Config = None) -> None:
    """Say whether an account is public, private or deleted."""
    with connect(address, config) as client:
        reply = client.get_user(user)
    report(reply, _state_of(reply.user), as_json)


def update(
    user: User,
    private: Annotated[
        bool, typer.Option("--private/--public", help="Whether followers need approval.")
    ],
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Make an account private or public."""
    with connect(address, config) as client:
        reply = client.update_user(user, private=private, request_id=request_id)
    report(reply, _state_of(reply.user), as_json)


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


def _state_of(user: feed_pb2.User) -> str:
    if user.deleted:
        return f"{user.user_id} is deleted, and {'erased' if user.erased else 'being erased'}"
    return f"{user.user_id} is {'private' if user.private else 'public'}"
