"""`fanfold feeds`: groups, lists and collections."""

from collections.abc import Callable
from typing import Annotated, Literal

import typer
from google.protobuf.message import Message

from fanfold import Client
from fanfold.v1.feed_pb2 import (
    FEED_KIND_GROUP,
    FEED_VISIBILITY_PRIVATE,
    FEED_VISIBILITY_PUBLIC,
    Feed,
    FeedKind,
    PostPolicy,
)
from fanfold_server.cli.options import (
    Address,
    Config,
    Json,
    ListViewer,
    PageToken,
    RequestId,
    User,
    Yes,
    confirm_deletion,
    connect,
)
from fanfold_server.cli.render import report, say_payload, show_page

_Kind = Literal["group", "list", "collection"]

Owner = Annotated[str, typer.Argument(metavar="OWNER", help="The feed's owner.")]
FeedId = Annotated[str, typer.Argument(metavar="FEED_ID", help="The feed's ID.")]
Policy = Annotated[
    Literal["members", "owner", "anyone"] | None,
    typer.Option(help="Who may post to a group. A new one takes its members' posts."),
]
Payload = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Your own data, such as the feed's name.")
]


def create(
    owner: Owner,
    feed_id: FeedId,
    kind: Annotated[_Kind, typer.Option(help="What it holds.")] = "group",
    public: Annotated[
        bool, typer.Option("--public", help="Let anyone read it. This never changes.")
    ] = False,
    post_policy: Policy = None,
    payload: Payload = None,
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Create a group, a list or a collection, which is private by default."""
    with connect(address, config) as client:
        reply = client.create_feed(
            owner,
            feed_id,
            _kind(kind),
            visibility=FEED_VISIBILITY_PUBLIC if public else FEED_VISIBILITY_PRIVATE,
            post_policy=_policy(post_policy),
            payload=(payload or "").encode(),
            request_id=request_id,
        )
    report(reply, _described(reply.feed), as_json)


def show(
    feed_id: FeedId,
    viewer: ListViewer = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show a feed's kind, owner and payload. `fanfold feed --feed` shows its posts."""
    with connect(address, config) as client:
        reply = client.get_feed_info(feed_id, viewer_id=viewer)
    report(reply, _described(reply.feed), as_json)
    if not as_json:
        say_payload(reply.feed.payload)


def update(
    owner: Owner,
    feed_id: FeedId,
    post_policy: Policy = None,
    payload: Payload = None,
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Change a feed's payload, or who may post to it."""
    if post_policy is None and payload is None:
        raise typer.BadParameter("give it, or --post-policy", param_hint="--payload")
    with connect(address, config) as client:
        reply = client.update_feed(
            owner,
            feed_id,
            payload=None if payload is None else payload.encode(),
            post_policy=_policy(post_policy),
            request_id=request_id,
        )
    report(reply, _described(reply.feed), as_json)


def delete(
    owner: Owner,
    feed_id: FeedId,
    yes: Yes = False,
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Delete a feed, but not its posts. It cannot be undone."""
    with connect(address, config) as client:
        if not yes:
            confirm_deletion(f"the feed {feed_id} at {client.address}")
        reply = client.delete_feed(owner, feed_id, request_id=request_id)
    report(reply, f"Deleted {feed_id}", as_json)


def list_feeds(
    user: User,
    followed: Annotated[
        bool, typer.Option("--followed", help="Show those that the user follows instead.")
    ] = False,
    kind: Annotated[_Kind | None, typer.Option(help="Show only this kind.")] = None,
    viewer: ListViewer = "",
    page_token: PageToken = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show the feeds that a user owns or follows, newest first."""
    with connect(address, config) as client:
        read = client.list_followed_feeds if followed else client.list_feeds
        reply = read(user, viewer_id=viewer, kind=_kind(kind), page_size=100, page_token=page_token)
    show_page(reply, map(_described, reply.feeds), "No feeds.", as_json)


def authors(
    feed_id: FeedId,
    viewer: ListViewer = "",
    page_token: PageToken = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show a list's authors, last added first."""
    with connect(address, config) as client:
        reply = client.list_feed_authors(
            feed_id, viewer_id=viewer, page_size=100, page_token=page_token
        )
    show_page(reply, reply.author_ids, "No authors.", as_json)


def _item_command(method: Callable[..., Message], outcome: str, doc: str) -> Callable[..., None]:
    def command(
        user: User,
        feed_id: FeedId,
        post: Annotated[str, typer.Option(metavar="POST_ID", help="The post.")] = "",
        author: Annotated[str, typer.Option(metavar="USER", help="The author, for a list.")] = "",
        request_id: RequestId = "",
        as_json: Json = False,
        address: Address = None,
        config: Config = None,
    ) -> None:
        if bool(post) == bool(author):
            raise typer.BadParameter("give either it or --author", param_hint="--post")
        with connect(address, config) as client:
            reply = method(
                client, user, feed_id, post_id=post, author_id=author, request_id=request_id
            )
        report(reply, f"{post or author} {outcome} {feed_id}", as_json)

    command.__doc__ = doc
    return command


add = _item_command(
    Client.add_to_feed, "is in", "Add a post to the user's collection, or an author to their list."
)
remove = _item_command(
    Client.remove_from_feed,
    "is not in",
    "Remove a post from a collection, a group or a topic, or an author from a list.",
)


def _kind(name: str | None) -> FeedKind.ValueType:
    return FeedKind.Value(f"FEED_KIND_{name or 'unspecified'}".upper())


def _policy(name: str | None) -> PostPolicy.ValueType:
    return PostPolicy.Value(f"POST_POLICY_{name or 'unspecified'}".upper())


def _described(feed: Feed) -> str:
    if not feed.owner_id:
        return f"{feed.feed_id}  topic"
    visibility = "public" if feed.visibility == FEED_VISIBILITY_PUBLIC else "private"
    kind = FeedKind.Name(feed.kind).removeprefix("FEED_KIND_").lower()
    line = f"{feed.feed_id}  {visibility} {kind} of {feed.owner_id}"
    if feed.kind == FEED_KIND_GROUP:
        policy = PostPolicy.Name(feed.post_policy).removeprefix("POST_POLICY_").lower()
        line += f"; {policy} may post"
    return line
