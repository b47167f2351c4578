"""The commands for relations between two accounts: follows, requests, blocks and mutes."""

from collections.abc import Callable
from typing import Annotated

import typer
from google.protobuf.message import Message

from fanfold import Client
from fanfold.v1.feed_pb2 import (
    FOLLOW_STATE_REQUESTED,
    ListFollowersResponse,
    ListFollowRequestsResponse,
    ListFollowsResponse,
)
from fanfold_server.cli.options import Address, Config, Json, PageToken, RequestId, User, connect
from fanfold_server.cli.render import report, show_page, utc

Target = Annotated[str, typer.Argument(metavar="TARGET", help="The other account.")]
_Viewer = Annotated[
    str, typer.Option("--viewer", metavar="USER", help="Show only what this user may see.")
]
_Page = ListFollowersResponse | ListFollowsResponse | ListFollowRequestsResponse


def follow(
    user: User,
    target: Target,
    approved: Annotated[
        bool, typer.Option("--approved", help="Follow a private account without asking it.")
    ] = False,
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Follow an account or, if it is private, ask to."""
    with connect(address, config) as client:
        reply = client.follow(user, target, approved=approved, request_id=request_id)
    verb = "requested to follow" if reply.state == FOLLOW_STATE_REQUESTED else "follows"
    report(reply, f"{user} {verb} {target}", as_json)


def requests(
    user: User,
    page_token: PageToken = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show who waits for the user's answer, newest first."""
    with connect(address, config) as client:
        reply = client.list_follow_requests(user, page_size=100, page_token=page_token)
    _show(reply, "user_id", "No requests.", as_json)


def _listing(method: Callable[..., _Page], side: str, empty: str, doc: str) -> Callable[..., None]:
    def command(
        user: User,
        viewer: _Viewer = "",
        page_token: PageToken = "",
        as_json: Json = False,
        address: Address = None,
        config: Config = None,
    ) -> None:
        with connect(address, config) as client:
            reply = method(client, user, viewer_id=viewer, page_size=100, page_token=page_token)
        _show(reply, side, empty, as_json)

    command.__doc__ = doc
    return command


def _show(reply: _Page, side: str, empty: str, as_json: bool) -> None:
    lines = (f"{utc(edge.create_time)}  {getattr(edge, side)}" for edge in reply.follows)
    show_page(reply, lines, empty, as_json)


def _command(method: Callable[..., Message], outcome: str, doc: str) -> Callable[..., None]:
    def command(
        user: User,
        target: Target,
        request_id: RequestId = "",
        as_json: Json = False,
        address: Address = None,
        config: Config = None,
    ) -> None:
        with connect(address, config) as client:
            reply = method(client, user, target, request_id=request_id)
        report(reply, outcome.format(user=user, target=target), as_json)

    command.__doc__ = doc
    return command


followers = _listing(
    Client.list_followers, "user_id", "No followers.", "Show who follows the user, newest first."
)
follows = _listing(
    Client.list_follows, "target_id", "No follows.", "Show whom the user follows, newest first."
)
unfollow = _command(
    Client.unfollow, "{user} does not follow {target}", "End a follow, or withdraw a request."
)
block = _command(
    Client.block, "{user} blocks {target}", "End two users' follows, and hide each from the other."
)
unblock = _command(Client.unblock, "{user} does not block {target}", "Lift a block.")
mute = _command(Client.mute, "{user} mutes {target}", "Hide an account's posts from a user.")
unmute = _command(Client.unmute, "{user} does not mute {target}", "Lift a mute.")
approve = _command(
    Client.approve_follow_request, "{target} follows {user}", "Let the target follow the user."
)
reject = _command(
    Client.reject_follow_request,
    "{target} has no request to follow {user}",
    "Drop the target's request.",
)
remove = _command(
    Client.remove_follower, "{target} does not follow {user}", "End the target's follow."
)
