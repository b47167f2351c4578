"""`fanfold watch`."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from fanfold.v1.feed_pb2 import NewPosts
from fanfold_server.cli import filters
from fanfold_server.cli.options import Address, Config, User, connect
from fanfold_server.cli.render import counted, note, note_degraded, report


def watch(
    user: User,
    refresh_token: Annotated[
        str, typer.Option(metavar="TOKEN", help="Count since this token. Default: since now.")
    ] = "",
    labels: filters.Labels = None,
    excluded_labels: filters.ExcludedLabels = None,
    exclude_replies: filters.ExcludeReplies = False,
    exclude_reposts: filters.ExcludeReposts = False,
    only_media: filters.OnlyMedia = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object a line.")] = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Print the count of new posts in a home feed whenever it changes, until Ctrl-C."""
    wanted = filters.filter_of(
        labels, excluded_labels, exclude_replies, exclude_reposts, only_media
    )
    with suppress(KeyboardInterrupt), connect(address, config) as client:
        if not refresh_token:
            refresh_token = client.get_home_feed(user, page_size=1, filter=wanted).refresh_token
            command = (
                "`fanfold feed` the same filter and" if wanted.ByteSize() else "`fanfold feed`"
            )
            note(f"To read the new posts, give {command} --refresh-token={refresh_token}")
        for new_posts in client.watch_home_feed(user, refresh_token, filter=wanted):
            report(new_posts, _summary(new_posts), as_json)
            sys.stdout.flush()
            note_degraded("count", new_posts.degraded)


def _summary(new_posts: NewPosts) -> str:
    is_partial = new_posts.more or new_posts.deferred_outboxes
    return f"{'At least ' if is_partial else ''}{counted(new_posts.count, 'new post')}"
