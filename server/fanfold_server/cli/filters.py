"""The options that make a feed's filter."""

from typing import Annotated

import typer

from fanfold.v1.feed_pb2 import FeedFilter

Labels = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="LABEL", help="Only posts with one of these. Repeatable."),
]
ExcludedLabels = Annotated[
    list[str] | None,
    typer.Option("--exclude-label", metavar="LABEL", help="No post with this label. Repeatable."),
]
ExcludeReplies = Annotated[bool, typer.Option("--exclude-replies", help="No replies.")]
ExcludeReposts = Annotated[bool, typer.Option("--exclude-reposts", help="No reposts. Quotes stay.")]
OnlyMedia = Annotated[bool, typer.Option("--only-media", help="Only posts with an attachment.")]


def filter_of(
    labels: Labels,
    excluded_labels: ExcludedLabels,
    exclude_replies: bool,
    exclude_reposts: bool,
    only_media: bool,
) -> FeedFilter:
    return FeedFilter(
        labels=labels,
        excluded_labels=excluded_labels,
        exclude_replies=exclude_replies,
        exclude_reposts=exclude_reposts,
        only_media=only_media,
    )
