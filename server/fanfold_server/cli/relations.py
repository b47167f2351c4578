"""The commands for follows of accounts and feeds, requests to follow, and blocks."""

from collections.abc import Callable
from functools import partial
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
from fanfold_server.cli.options import (
    Address,
    Config,
    FeedInstead,
    Json,
    ListViewer,
    PageToken,
    RequestId,
    TargetUnlessFeed,
    User,
    account_or_feed,
    connect,
)
from fanfold_server.cli.render import report, show_page, utc

Target = Annotated[str, typer.Argument(metavar="TARGET", help="The other account.")]
_OwnFeed = Annotated[
    str, typer.Option("--feed", metavar="FEED_ID", help="Make it about this feed of the user's.")
]
_Page = ListFollowersResponse | ListFollowsResponse | ListFollowRequestsResponse


def follow(
    user: User,
    target: TargetUnlessFeed = None,
    feed: FeedInstead = "",
    approved: Annotated[
        bool, typer.Option("--approved", help="Follow a private account or feed without asking it.")
    ] = False,
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Follow an account or a feed or, if it is private, ask to."""
    followed = account_or_feed(target, feed)
    with connect(address, config) as client:
        reply = client.follow(
            user, target or "", feed_id=feed, approved=approved, request_id=request_id
        )
    verb = "requested to follow" if reply.state == FOLLOW_STATE_REQUESTED else "follows"
    report(reply, f"{user} {verb} {followed}", as_json)


def unfollow(
    user: User,
    target: TargetUnlessFeed = None,
    feed: FeedInstead = "",
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """End a follow, or withdraw a request."""
    followed = account_or_feed(target, feed)
    with connect(address, config) as client:
        reply = client.unfollow(user, target or "", feed_id=feed, request_id=request_id)
    report(reply, f"{user} does not follow {followed}", as_json)


def requests(
    user: User,
    feed: _OwnFeed = "",
    page_token: PageToken = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show who waits for the user's answer, newest first."""
    with connect(address, config) as client:
        reply = client.list_follow_requests(
            user, feed_id=feed, page_size=100, page_token=page_token
        )
    _show(reply, "user_id", "No requests.", as_json)


def followers(
    user: Annotated[
        str | None, typer.Argument(metavar="USER", help="The user's ID, unless --feed is given.")
    ] = None,
    feed: FeedInstead = "",
    viewer: ListViewer = "",
    page_token: PageToken = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show who follows a user or a feed, newest first."""
    # A feed's owner may be named too, as in the other commands about followers.
    if user is None and not feed:
        raise typer.BadParameter("give it, or --feed", param_hint="USER")
    with connect(address, config) as client:
        reply = client.list_followers(
            user or "", feed_id=feed, viewer_id=viewer, page_size=100, page_token=page_token
        )
    _show(reply, "user_id", "No followers.", as_json)


def follows(
    user: User,
    viewer: ListViewer = "",
    page_token: PageToken = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show whom the user follows, newest first."""
    with connect(address, config) as client:
        reply = client.list_follows(user, viewer_id=viewer, page_size=100, page_token=page_token)
    _show(reply, "target_id", "No follows.", as_json)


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


def _answer(method: Callable[..., Message], outcome: str, doc: str) -> Callable[..., None]:
    def command(
        user: User,
        target: Target,
        feed: _OwnFeed = "",
        request_id: RequestId = "",
        as_json: Json = False,
        address: Address = None,
        config: Config = None,
    ) -> None:
        with connect(address, config) as client:
            reply = method(client, user, target, feed_id=feed, request_id=request_id)
        report(reply, f"{target} {outcome} {f'the feed {feed}' if feed else user}", as_json)

    command.__doc__ = doc
    return command


block = _command(
    Client.block, "{user} blocks {target}", "End two users' follows, and hide each from the other."
)
unblock = _command(Client.unblock, "{user} does not block {target}", "Lift a block.")
hide_reposts = _command(
    partial(Client.update_follow, hide_reposts=True),
    "{user} hides the reposts of {target}",
    "Keep a followed account's reposts out of the user's home feed.",
)
show_reposts = _command(
    partial(Client.update_follow, hide_reposts=False),
    "{user} sees the reposts of {target}",
    "Let a followed account's reposts back in.",
)
approve = _answer(Client.approve_follow_request, "follows", "Let the target follow the user.")
reject = _answer(
    Client.reject_follow_request, "has no request to follow", "Drop the target's request."
)
remove = _answer(Client.remove_follower, "does not follow", "End the target's follow.")
