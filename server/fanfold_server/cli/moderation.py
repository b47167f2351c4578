"""The moderators' commands: `fanfold moderate` and `fanfold take-down`."""

from typing import Annotated, Literal

import typer

from fanfold.v1.admin_pb2 import ListModerationsResponse, ReviewPostsResponse
from fanfold.v1.feed_pb2 import MODERATION_STATE_UNSPECIFIED
from fanfold_server.cli.moderation_text import STATES, print_review, standing
from fanfold_server.cli.options import Address, Config, Json, PageToken, PostId, RequestId, connect
from fanfold_server.cli.render import note_end_of_page, print_json, report
from fanfold_server.cli.spans import Span, Until, end_of

Account = Annotated[
    str, typer.Option("--user", metavar="USER", help="An account, with all its posts.")
]
OnePost = Annotated[
    str, typer.Option("--post", metavar="POST_ID", help="A post, in place of an account.")
]


def update(
    state: Annotated[
        Literal["visible", "author-only", "hidden"],
        typer.Argument(metavar="STATE", help="Who may see it: as usual, its author, or nobody."),
    ],
    user: Account = "",
    post: OnePost = "",
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. Only moderators see it.")] = "",
    span: Span = "",
    until: Until = "",
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Make an account or a post hidden, author-only, or visible again."""
    _check_subject(user, post)
    end = end_of(span, until, request_id)
    if end and state == "visible":
        problem = "only hidden and author-only can have an end"
        raise typer.BadParameter(problem, param_hint="--for" if span else "--until")
    (wanted,) = STATES.parse([state], "STATE")
    with connect(address, config) as client:
        reply = client.moderate(
            wanted,
            user_id=user,
            post_id=post,
            reason=reason,
            expire_time=end,
            request_id=request_id,
        )
    report(reply, standing(reply.moderation), as_json)


def show(
    user: Account = "",
    post: OnePost = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show the state of an account or a post, with its content, even if it is hidden."""
    _check_subject(user, post)
    with connect(address, config) as client:
        reply = client.get_moderation(user_id=user, post_id=post)
    if as_json:
        print_json(reply)
    else:
        print_review(reply.item)


def list_moderated(
    state: Annotated[
        Literal["author-only", "hidden"] | None, typer.Option(help="Only these. Default: both.")
    ] = None,
    page_token: PageToken = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show the accounts and posts that are not visible, last moderated first."""
    wanted = STATES.parse([state], "--state")[0] if state else MODERATION_STATE_UNSPECIFIED
    with connect(address, config) as client:
        reply = client.list_moderations(state=wanted, page_size=100, page_token=page_token)
    _show(reply, "Nothing more is moderated." if page_token else "Nothing is moderated.", as_json)


def review(
    author: Annotated[str, typer.Argument(metavar="AUTHOR", help="Whose posts to show.")],
    page_token: PageToken = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show all of an author's posts, newest first, even those that are hidden or private."""
    with connect(address, config) as client:
        reply = client.review_posts(author, page_size=100, page_token=page_token)
    _show(reply, "No more posts." if page_token else "No posts.", as_json)


def take_down(
    post_id: PostId, as_json: Json = False, address: Address = None, config: Config = None
) -> None:
    """Erase anyone's post for good. `fanfold moderate` hides one in a way that can be undone."""
    with connect(address, config) as client:
        report(client.take_down_post(post_id), f"Took down {post_id}", as_json)


def _check_subject(user: str, post: str) -> None:
    if bool(user) == bool(post):
        raise typer.BadParameter("give either it or --post", param_hint="--user")


def _show(
    page: ListModerationsResponse | ReviewPostsResponse, if_empty: str, as_json: bool
) -> None:
    if as_json:
        print_json(page)
        return
    for item in page.items:
        print_review(item)
    note_end_of_page(page.next_page_token, len(page.items), if_empty)
