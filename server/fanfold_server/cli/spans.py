"""The options `--for` and `--until`, which give the end of a mute, a moderation or a post."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from fanfold.v1.admin_pb2 import Moderation
from fanfold.v1.feed_pb2 import HiddenAccount, MutedKeyword, Post

_SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}

Span = Annotated[
    str, typer.Option("--for", metavar="SPAN", help="How long it lasts, such as 30m, 8h or 7d.")
]
Until = Annotated[
    str, typer.Option(metavar="TIME", help="When it ends, such as 2030-01-01T09:00Z.")
]


def end_of(span: str, until: str, request_id: str) -> datetime | None:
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


def until_text(end: datetime | None) -> str:
    return f" until {end:%Y-%m-%d %H:%M:%S} UTC" if end else ""


def ending(entry: HiddenAccount | MutedKeyword | Moderation | Post) -> str:
    return until_text(entry.expire_time.ToDatetime(UTC) if entry.HasField("expire_time") else None)
