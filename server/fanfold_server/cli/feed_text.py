"""A feed, for a terminal.

    library  2030-01-01 09:00:00 UTC  maps  (via book-club; reposted by bakery; edited)
      The post's text.
    @ for followers; in book-club, #maps; labelled photo; mentions harbour
    + image/png  800x600  https://cdn.example/map.png  Its description.
    > harbour  2030-01-01 08:00:00 UTC  ferry
    >   The text that it quotes.
    = 2 reactions (like 1, wow 1), 1 reply; your reaction: wow
    ? pushed; score 0.65 (recency -0.35, engagement +1.00)

Only a post's text is indented, so it cannot pass for a heading, an attachment or a count.
"""

import re
from collections.abc import Iterable, Iterator

from rich.text import Text

from fanfold.v1.ads_pb2 import Ad
from fanfold.v1.feed_pb2 import (
    AUDIENCE_FEEDS,
    AUDIENCE_FOLLOWERS,
    UPLOAD_STATE_READY,
    Attachment,
    FeedItem,
    Post,
    PostCounts,
    UploadFailure,
    UploadState,
)
from fanfold_server.cli.explanation_text import explained
from fanfold_server.cli.render import console, counted, printable, utc

_AUDIENCES = {AUDIENCE_FOLLOWERS: "for followers", AUDIENCE_FEEDS: "for its feeds' readers"}


def print_feed(items: Iterable[FeedItem]) -> None:
    for item in items:
        print_item(item)


def print_item(item: FeedItem, margin: str = "") -> None:
    """Starts each line with the margin, which shows an item's place in a thread."""
    out = console()
    for line in _ad_lines(item.ad) if item.HasField("ad") else _item_lines(item):
        out.print(Text.assemble(_aside(margin), line))
    out.print()


def _item_lines(item: FeedItem) -> Iterator[Text]:
    if item.placeholder:
        yield _aside("(a post that is deleted or hidden)")
        return
    post, marks = item.post, ["catching up"] if item.catch_up else []
    if item.hidden_reply:
        marks.append("you hid this reply")
    if item.feed_id:
        marks.append(f"via {item.feed_id}")
    if item.reposted_by:
        post = item.original
        marks.append(f"reposted by {', '.join(item.reposted_by)}")
    yield from _post_lines(post, marks)
    quoted = item.quoted if item.reposted_by else item.original
    if quoted.post_id:
        yield from (Text("> ") + line for line in _post_lines(quoted, []))
    elif post.repost_of_post_id:
        # Only a moderator's view has a repost without its original.
        verb = "quotes" if post.text or post.payload or post.attachments else "reposts"
        yield _aside(f"> {verb} {post.repost_of_post_id}, which is not shown")
    responses = [_counts(post.counts), item.reaction and f"your reaction: {item.reaction}"]
    if any(responses):
        yield _aside(f"= {'; '.join(filter(None, responses))}")
    if item.HasField("explanation"):
        yield _aside(f"? {explained(item.explanation)}")


def _ad_lines(ad: Ad) -> Iterator[Text]:
    yield Text.assemble("[ad] ", (printable(ad.advertiser), "bold"), _aside(f"  {ad.ad_id}"))
    yield from _indented(ad.text)
    yield from (_aside(f"+ {url}") for url in (ad.link_url, ad.media_url) if url)


def _indented(text: str) -> Iterator[Text]:
    for line in re.split(r"\r?\n", text) if text else ():
        yield Text("  " + printable(line.expandtabs(4)))


def _post_lines(post: Post, marks: list[str]) -> Iterator[Text]:
    if post.reply_to_post_id:
        marks = [*marks, f"reply to {post.reply_to_post_id}"]
    if post.HasField("edit_time"):
        marks = [*marks, "edited"]
    if post.HasField("expire_time"):
        marks = [*marks, f"until {utc(post.expire_time)}"]
    details = f"  {utc(post.create_time)}  {post.post_id}"
    if marks:
        details += f"  ({'; '.join(marks)})"
    yield Text.assemble((printable(post.author_id), "bold"), _aside(details))
    yield from _indented(post.text)
    if reach := _reach(post):
        yield _aside(f"@ {reach}")
    for file in post.attachments:
        size = f"{file.width}x{file.height}" if file.width or file.height else ""
        parts = file.content_type, size, _progress(file), file.url or file.thumbnail_url
        yield _aside("+ " + "  ".join(filter(None, (*parts, file.alt_text))))
    if post.payload:
        yield _aside(f"+ a payload of {counted(len(post.payload), 'byte')}")


def _reach(post: Post) -> str:
    """Says nothing of a public post's audience, since most posts are public."""
    lists = {"in": post.feed_ids, "labelled": post.labels, "mentions": post.mentioned_user_ids}
    parts = (f"{word} {', '.join(names)}" for word, names in lists.items() if names)
    return "; ".join(filter(None, (_AUDIENCES.get(post.audience), *parts)))


def _progress(file: Attachment) -> str:
    if file.failure:
        return (
            f"(failed: {UploadFailure.Name(file.failure).removeprefix('UPLOAD_FAILURE_').lower()})"
        )
    if file.state and file.state != UPLOAD_STATE_READY:
        return f"({UploadState.Name(file.state).removeprefix('UPLOAD_STATE_').lower()})"
    return ""


def _counts(counts: PostCounts) -> str:
    kinds = sorted(counts.reactions_by_kind.items(), key=lambda kind: (-kind[1], kind[0]))
    by_kind = ", ".join(f"{kind} {number:,}" for kind, number in kinds)
    parts = (
        counts.reactions and f"{counted(counts.reactions, 'reaction')} ({by_kind})",
        counts.replies and counted(counts.replies, "reply", "replies"),
        counts.reposts and counted(counts.reposts, "repost"),
        counts.quotes and counted(counts.quotes, "quote"),
    )
    return ", ".join(str(part) for part in parts if part)


def _aside(line: str) -> Text:
    return Text(printable(line), "dim")
