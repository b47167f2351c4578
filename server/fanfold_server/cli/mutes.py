"""The commands that mute accounts, feeds and keywords."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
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

_SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}

Keyword = Annotated[str, typer.Argument(metavar="KEYWORD", help="A word or a phrase.")]
Span = Annotated[
    str, typer.Option("--for", metavar="SPAN", help="How long it lasts, such as 30m, 8h or 7d.")
]
Until = Annotated[
    str, typer.Option(metavar="TIME", help="When it ends, such as 2030-01-01T09:00Z.")
]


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
    muted, end = account_or_feed(target, feed), _end(span, until, request_id)
    with connect(address, config) as client:
        reply = client.mute(
            user, target or "", feed_id=feed, expire_time=end, request_id=request_id
        )
    report(reply, f"{user} mutes {muted}{_until(end)}", as_json)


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
    end = _end(span, until, request_id)
    with connect(address, config) as client:
        reply = client.mute_keyword(user, keyword, expire_time=end, request_id=request_id)
    report(reply, f"{user} mutes the keyword {keyword}{_until(end)}", as_json)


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


def _end(span: str, until: str, request_id: str) -> datetime | None:
    if span and until:
        raise typer.BadParameter("it cannot go with --until", param_hint="--for")
    if span and request_id:
        problem = "a repeat would end at another time, so give --until with --request-id"
        raise typer.BadParameter(problem, param_hint="--for")
    if span:
        if not (parts := re.fullmatch(r"([0-9]{1,6})([smhd])", span)):
            raise typer.BadParameter("expected a span such as 30m, 8h or 7d", param_hint="--for")
        return datetime.now(UTC) + timedelta(seconds=int(parts[1]) * _SECONDS_PER_UNIT[parts[2]])
    if until:
        with suppress(ValueError, OverflowError):
            if (end := datetime.fromisoformat(until)).tzinfo:
                return end.astimezone(UTC)
        problem = "expected a time with a zone, such as 2030-01-01T09:00Z"
        raise typer.BadParameter(problem, param_hint="--until")
    return None


def _until(end: datetime | None) -> str:
    return f" until {end:%Y-%m-%d %H:%M:%S} UTC" if end else ""


def _line(entry: HiddenAccount | MutedKeyword, name: str) -> str:
    end = entry.expire_time.ToDatetime(UTC) if entry.HasField("expire_time") else None
    return f"{utc(entry.create_time)}  {name}{_until(end)}"
