"""The commands that write posts."""

import mimetypes
import re
import uuid
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Literal

import typer

from fanfold import Client
from fanfold.v1.feed_pb2 import Attachment, Audience, UploadFailure
from fanfold_server.cli.options import Address, Config, Json, PostId, RequestId, connect
from fanfold_server.cli.render import report
from fanfold_server.cli.spans import Span, Until, end_of, ending
from fanfold_server.infra.errors import SetupError

_ATTACHMENT_FORM = "URL [TYPE] [WIDTHxHEIGHT] [ALT TEXT]"
_ATTACHMENT = re.compile(
    r"""(?P<url>\S+)
    (\s+(?P<type>(application|audio|font|image|model|text|video)/\S+))?
    (\s+(?P<width>[0-9]{1,9})x(?P<height>[0-9]{1,9}))?
    (\s+(?P<alt_text>.+))?""",
    re.VERBOSE | re.DOTALL,
)

Author = Annotated[str, typer.Argument(metavar="AUTHOR", help="The post's author.")]
Attach = Annotated[
    list[str] | None,
    typer.Option(metavar="URL", help=f"A file on your CDN, as '{_ATTACHMENT_FORM}'. Repeatable."),
]
Label = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="LABEL", help="A label, for filters. Repeatable."),
]
Mention = Annotated[
    list[str] | None,
    typer.Option(metavar="USER", help="A user who may see it whatever its audience. Repeatable."),
]


def post(
    author: Author,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What the post says.")] = "",
    reply_to: Annotated[str, typer.Option(metavar="POST_ID", help="The post to reply to.")] = "",
    repost: Annotated[
        str, typer.Option(metavar="POST_ID", help="The post to repost or, with content, to quote.")
    ] = "",
    attach: Attach = None,
    upload: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            exists=True,
            dir_okay=False,
            help="An image or a video to upload. Repeatable.",
        ),
    ] = None,
    alt: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Describes an upload. Repeatable, in the same order."),
    ] = None,
    audience: Annotated[
        Literal["public", "followers", "feeds"] | None,
        typer.Option(help="Who may see it. Default: feeds if one of them is private, else public."),
    ] = None,
    feed: Annotated[
        list[str] | None,
        typer.Option(metavar="FEED_ID", help="A group or a #topic to post it in. Repeatable."),
    ] = None,
    label: Label = None,
    mention: Mention = None,
    span: Span = "",
    until: Until = "",
    post_id: Annotated[
        str, typer.Option(metavar="ID", help="Your own ID for it. Default: a generated one.")
    ] = "",
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Publish a post, a reply, a repost or a quote. With --for or --until, it then disappears."""
    if not (text or attach or upload or repost):
        raise typer.BadParameter("give it, or --attach, --upload or --repost", param_hint="TEXT")
    if len(alt or ()) > len(upload or ()):
        raise typer.BadParameter("give at most one for each --upload", param_hint="--alt")
    end = end_of(span, until, request_id)
    attachments = list(map(_attachment, attach or ()))
    with connect(address, config) as client:
        for at, (path, alt_text) in enumerate(zip_longest(upload or (), alt or ())):
            # A repeated command must find the same uploads, or its post would be a different one.
            own_id = request_id and str(uuid.uuid5(uuid.NAMESPACE_OID, f"{at} {request_id}"))
            upload_id = _upload(client, author, path, own_id)
            attachments.append(Attachment(upload_id=upload_id, alt_text=alt_text))
        reply = client.create_post(
            author,
            text,
            reply_to_post_id=reply_to,
            repost_of_post_id=repost,
            attachments=attachments,
            audience=Audience.Value(f"AUDIENCE_{audience or 'unspecified'}".upper()),
            feed_ids=feed or (),
            labels=label or (),
            mentioned_user_ids=mention or (),
            expire_time=end,
            post_id=post_id,
            request_id=request_id,
        )
    fate = ", but it is gone now" if reply.post.deleted else ending(reply.post)
    report(reply, f"Posted {reply.post.post_id}{fate}", as_json)


def edit(
    author: Author,
    post_id: PostId,
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="The new text.")] = None,
    attach: Attach = None,
    detach: Annotated[bool, typer.Option("--detach", help="Remove its attachments.")] = False,
    label: Label = None,
    unlabel: Annotated[bool, typer.Option("--unlabel", help="Remove its labels.")] = False,
    mention: Mention = None,
    unmention: Annotated[bool, typer.Option("--unmention", help="Remove its mentions.")] = False,
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Replace a post's text, attachments, labels or mentions."""
    attachments = map(_attachment, attach or ()) if attach or detach else None
    labels = label or ([] if unlabel else None)
    mentions = mention or ([] if unmention else None)
    if all(part is None for part in (text, attachments, labels, mentions)):
        problem = "give it, or another change, such as --attach or --detach"
        raise typer.BadParameter(problem, param_hint="TEXT")
    with connect(address, config) as client:
        reply = client.edit_post(
            author,
            post_id,
            text,
            attachments=attachments,
            labels=labels,
            mentioned_user_ids=mentions,
            request_id=request_id,
        )
    report(reply, f"Edited {post_id}", as_json)


def delete(
    author: Author,
    post_id: PostId,
    repost: Annotated[
        bool, typer.Option("--repost", help="Delete the author's repost of that post instead.")
    ] = False,
    request_id: RequestId = "",
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Delete a post, or undo a repost."""
    with connect(address, config) as client:
        send = client.undo_repost if repost else client.delete_post
        reply = send(author, post_id, request_id=request_id)
    report(
        reply, f"{author} does not repost {post_id}" if repost else f"Deleted {post_id}", as_json
    )


def _upload(client: Client, author: str, path: Path, request_id: str) -> str:
    try:
        upload = client.upload_file(author, path, request_id=request_id)
    except (OSError, ValueError) as error:
        raise SetupError(f"cannot upload {path}: {error}") from None
    if failure := upload.attachment.failure:
        raise SetupError(f"nothing was posted: {path} failed ({UploadFailure.Name(failure)})")
    return upload.upload_id


def _attachment(given: str) -> Attachment:
    parts = _ATTACHMENT.fullmatch(given.strip())
    if not parts:
        raise typer.BadParameter(f"expected '{_ATTACHMENT_FORM}'", param_hint="--attach")
    path = re.split(r"[?#]", parts["url"])[0]
    content_type = parts["type"] or mimetypes.guess_type(path, strict=False)[0]
    if not content_type:
        problem = f"put a media type after the URL, as in '{parts['url']} image/jpeg'"
        raise typer.BadParameter(problem, param_hint="--attach")
    return Attachment(
        url=parts["url"],
        content_type=content_type,
        width=int(parts["width"] or 0),
        height=int(parts["height"] or 0),
        alt_text=parts["alt_text"] or "",
    )
