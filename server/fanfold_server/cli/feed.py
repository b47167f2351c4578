"""`fanfold feed` and `fanfold replies`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated

import typer

from fanfold.v1.feed_pb2 import (
    FEED_ORDER_POPULAR,
    FEED_ORDER_RANKED,
    FEED_ORDER_UNSPECIFIED,
    GetFeedResponse,
    GetHomeFeedResponse,
    GetProfileFeedResponse,
    ListRepliesResponse,
)
from fanfold_server.cli import filters
from fanfold_server.cli.feed_text import print_feed
from fanfold_server.cli.options import Address, Config, Json, PageToken, PostId, Viewer, connect
from fanfold_server.cli.paging import All, Limit, PageSize, joined, limit_of, pages_of
from fanfold_server.cli.render import note_degraded, note_end_of_page, print_json

Page = GetHomeFeedResponse | GetFeedResponse | GetProfileFeedResponse | ListRepliesResponse


def feed(
    user: Annotated[
        str | None,
        typer.Argument(
            metavar="USER", help="Whose feed to show or, with --feed or --public, who is reading."
        ),
    ] = None,
    profile: Annotated[
        bool, typer.Option("--profile", help="Show the user's own posts instead.")
    ] = False,
    feed_id: Annotated[
        str,
        typer.Option("--feed", metavar="FEED_ID", help="Show a group, #topic, list or collection."),
    ] = "",
    public: Annotated[bool, typer.Option("--public", help="Show all public posts.")] = False,
    viewer: Viewer = "",
    popular: Annotated[bool, typer.Option("--popular", help="Order by recent engagement.")] = False,
    ranked: Annotated[bool, typer.Option("--ranked", help="Order by score, not by age.")] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="With --ranked: say why each post has its place.")
    ] = False,
    labels: filters.Labels = None,
    excluded_labels: filters.ExcludedLabels = None,
    exclude_replies: filters.ExcludeReplies = False,
    exclude_reposts: filters.ExcludeReposts = False,
    only_media: filters.OnlyMedia = False,
    start_post: Annotated[
        str, typer.Option(metavar="POST_ID", help="Open a home feed at this post.")
    ] = "",
    limit: Limit = None,
    everything: All = False,
    page_size: PageSize = None,
    page_token: PageToken = "",
    refresh_token: Annotated[
        str, typer.Option(metavar="TOKEN", help="Show only what is new since this token.")
    ] = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show a home feed, a profile, a named feed or all public posts."""
    is_named = bool(feed_id) or public
    is_home = not (is_named or profile)
    order = (
        FEED_ORDER_RANKED if ranked else FEED_ORDER_POPULAR if popular else FEED_ORDER_UNSPECIFIED
    )
    for option, is_wrong, problem in (
        ("USER", user is None and not is_named, "give it, or --feed or --public"),
        ("--feed", feed_id and public, "it cannot go with --public"),
        ("--profile", profile and is_named, "it cannot go with --feed or --public"),
        ("--viewer", viewer and is_home, "it needs --profile, --feed or --public"),
        ("--viewer", viewer and user and is_named, "USER is the reader already"),
        ("--refresh-token", refresh_token and profile, "a profile has no refresh"),
        ("--ranked" if ranked else "--popular", order and profile, "a profile is never ranked"),
        ("--popular", popular and ranked, "it cannot go with --ranked"),
        ("--explain", explain and not (ranked and is_home), "it needs --ranked, and a home feed"),
        ("--start-post", start_post and not is_home, "it needs a home feed"),
    ):
        if is_wrong:
            raise typer.BadParameter(problem, param_hint=option)
    wanted = filters.filter_of(
        labels, excluded_labels, exclude_replies, exclude_reposts, only_media
    )
    limit = limit_of(limit, everything, page_size)
    with connect(address, config) as client:
        fetch: Callable[..., Page]
        if profile:
            fetch = partial(client.get_profile_feed, user or "", viewer_id=viewer)
        elif is_named:
            fetch = partial(client.get_feed, feed_id, viewer_id=user or viewer)
        else:
            fetch = partial(
                client.get_home_feed, user or "", explain=explain, start_post_id=start_post
            )
        if not profile:
            fetch = partial(fetch, order=order, refresh_token=refresh_token)
        fetch = partial(fetch, filter=wanted)
        _show(pages_of(fetch, _posts_in, limit, page_size, page_token), as_json)


def replies(
    post_id: PostId,
    viewer: Viewer = "",
    limit: Limit = None,
    everything: All = False,
    page_size: PageSize = None,
    page_token: PageToken = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show the direct replies to a post, newest first."""
    limit = limit_of(limit, everything, page_size)
    with connect(address, config) as client:
        fetch = partial(client.list_replies, post_id, viewer_id=viewer)
        _show(pages_of(fetch, _posts_in, limit, page_size, page_token), as_json)


def _show(pages: Iterator[Page], as_json: bool) -> None:
    if as_json:
        print_json(_joined(pages))
    else:
        _print_pages(pages)


def _posts_in(page: Page) -> int:
    return sum(item.HasField("post") for item in page.items)


def _joined(pages: Iterator[Page]) -> Page:
    whole = joined(pages)
    if isinstance(whole, GetHomeFeedResponse | GetFeedResponse) and whole.items:
        whole.not_modified = False
    return whole


def _print_pages(pages: Iterator[Page]) -> None:
    shown, token = 0, ""
    for page in pages:
        print_feed(page.items)
        shown, token = shown + len(page.items), page.next_page_token
        note_degraded("page", page.degraded)
    note_end_of_page(token, shown, "No posts.")
