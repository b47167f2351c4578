"""The commands that mute accounts, feeds and keywords."""

from typing import Annotated

import typer

from fanfold.v1.feed_pb2 import HiddenAccount, MutedKeyword
from fanfold_server.cli.options import (
    Address,
    Config,
    FeedInstead,
    Json,
    PageToken,
    RequestId,
    TargetUnlessFeed,
    User,
    account_or_feed,
    connect,
)
from fanfold_server.cli.render import report, show_page, utc
from fanfold_server.cli.spans import Span, Until, end_of, ending, until_text

Keyword = Annotated[str, typer.Argument(metavar="KEYWORD", help="A word or a phrase.")]


def mute(
    user: User,
    target: TargetUnlessFeed = None,
    feed: FeedInstead = "",
    span: Span = "",
    until: Until = "",
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Hide the posts of an account or a feed from a user."""
    muted, end = account_or_feed(target, feed), end_of(span, until, request_id)
    with connect(address, config) as client:
        reply = client.mute(
            user, target or "", feed_id=feed, expire_time=end, request_id=request_id
        )
    report(reply, f"{user} mutes {muted}{until_text(end)}", as_json)


def unmute(
    user: User,
    target: TargetUnlessFeed = None,
    feed: FeedInstead = "",
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Lift a mute."""
    muted = account_or_feed(target, feed)
    with connect(address, config) as client:
        reply = client.unmute(user, target or "", feed_id=feed, request_id=request_id)
    report(reply, f"{user} does not mute {muted}", as_json)


def list_mutes(
    user: User,
    page_token: PageToken = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show the accounts and feeds that a user mutes, newest first."""
    with connect(address, config) as client:
        reply = client.list_mutes(user, page_size=100, page_token=page_token)
    lines = (_line(it, account_or_feed(it.target_id or None, it.feed_id)) for it in reply.accounts)
    show_page(reply, lines, "No mutes.", as_json)


def mute_keyword(
    user: User,
    keyword: Keyword,
    span: Span = "",
    until: Until = "",
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Hide the posts that have a word or a phrase from a user."""
    end = end_of(span, until, request_id)
    with connect(address, config) as client:
        reply = client.mute_keyword(user, keyword, expire_time=end, request_id=request_id)
    report(reply, f"{user} mutes the keyword {keyword}{until_text(end)}", as_json)


def unmute_keyword(
    user: User,
    keyword: Keyword,
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Lift the mute of a keyword."""
    with connect(address, config) as client:
        reply = client.unmute_keyword(user, keyword, request_id=request_id)
    report(reply, f"{user} does not mute the keyword {keyword}", as_json)


def list_keywords(
    user: User,
    page_token: PageToken = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show the keywords that a user mutes, newest first."""
    with connect(address, config) as client:
        reply = client.list_muted_keywords(user, page_size=100, page_token=page_token)
    show_page(reply, (_line(it, it.keyword) for it in reply.keywords), "No keywords.", as_json)


def _line(entry: HiddenAccount | MutedKeyword, name: str) -> str:
    return f"{utc(entry.create_time)}  {name}{ending(entry)}"
