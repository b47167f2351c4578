"""Checks a post's content, for creating and for editing."""

import re
from collections.abc import Sequence
from typing import Any

from fanfold.v1 import admin_pb2, feed_pb2
from fanfold_server.api import validate
from fanfold_server.api.validate import at_most, optional_id, past, required_id
from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.infra.limits import storable
from fanfold_server.media.model import Attachment
from fanfold_server.posts.limits import (
    MAX_ATTACHMENTS,
    MAX_FEEDS,
    MAX_LABELS,
    MAX_MENTIONS,
    MAX_TEXT_BYTES,
    check_sizes,
    whole,
)
from fanfold_server.posts.model import RARE_FIELDS, Audience, Content, Draft

_AUDIENCES = {int(audience): audience for audience in Audience}
_MAX_URL_BYTES = 2_048
_MAX_TYPE_BYTES = 255
_MAX_DURATION_MS = 86_400_000
# Clients put it in pages, so no other scheme gets in.
_URL = re.compile(r"https?://[^/?#\s\x00-\x1f\x7f][^\s\x00-\x1f\x7f]*", re.IGNORECASE)
_MEDIA_TYPE = re.compile(r"[\w!#$&^.+-]+/[\w!#$&^.+-]+( *;[ -~]*)?", re.ASCII)


def draft(request: feed_pb2.CreatePostRequest | admin_pb2.ImportedPost) -> Draft:
    bare = bare_draft(request)
    content = _content(request)
    if not (content.is_blank and bare.repost_of_post_id and not bare.reply_to_post_id):
        return bare._replace(content=whole(content))
    for field in RARE_FIELDS:
        if getattr(content, field):
            raise InvalidArgument(field, "must be empty on a repost, which shows its original's")
    if bare.expire_ms:
        raise InvalidArgument(
            "expire_time", "must be empty on a repost, which goes with its original"
        )
    return bare


def bare_draft(request: feed_pb2.CreatePostRequest | admin_pb2.ImportedPost) -> Draft:
    """The draft's IDs, times and audience, with no content."""
    author_id = required_id("author_id", request.author_id)
    post_id = optional_id("post_id", request.post_id)
    parent = optional_id("reply_to_post_id", request.reply_to_post_id)
    original = optional_id("repost_of_post_id", request.repost_of_post_id)
    microseconds = None
    if request.HasField("create_time"):
        grace_seconds = (
            0 if isinstance(request, admin_pb2.ImportedPost) else validate.CLOCK_SKEW_SECONDS
        )
        microseconds = past("create_time", request.create_time, grace_seconds)
    audience, feed_ids = (
        validate.known("audience", request.audience, _AUDIENCES),
        _feed_ids(request),
    )
    return Draft(
        *(author_id, post_id, Content(), parent, original, microseconds, audience, feed_ids),
        expire_ms=validate.expire_ms(request),
    )


def changes(request: feed_pb2.EditPostRequest) -> dict[str, Any]:
    """The fields of the content that an edit replaces."""
    given = _content(request)
    check_sizes(given)
    names = set(request.update_mask.paths) or {it for it in given._fields if getattr(given, it)}
    if not names:
        raise InvalidArgument("text", "is required, or else another field to change")
    if not names <= {*Content._fields, "*"}:
        raise InvalidArgument("update_mask", f"can name only {', '.join(Content._fields)}")
    return {name: value for name, value in given._asdict().items() if names & {name, "*"}}


def _content(
    request: feed_pb2.CreatePostRequest | feed_pb2.EditPostRequest | admin_pb2.ImportedPost,
) -> Content:
    content = Content(request.text, request.payload, _attachments(request.attachments))
    if not (request.labels or request.mentioned_user_ids):
        return content
    at_most("mentioned_user_ids", len(request.mentioned_user_ids), MAX_MENTIONS)
    for at, user_id in enumerate(request.mentioned_user_ids):
        required_id(f"mentioned_user_ids[{at}]", user_id)
    return content._replace(
        labels=validate.labels("labels", request.labels, MAX_LABELS),
        mentioned_user_ids=tuple(dict.fromkeys(request.mentioned_user_ids)),
    )


def _feed_ids(request: feed_pb2.CreatePostRequest | admin_pb2.ImportedPost) -> tuple[str, ...]:
    if not (given := request.feed_ids):
        return ()
    at_most("feed_ids", len(given), MAX_FEEDS)
    return tuple(
        dict.fromkeys(validate.feed_id(f"feed_ids[{at}]", it) for at, it in enumerate(given))
    )


def _attachments(given: Sequence[feed_pb2.Attachment]) -> tuple[Attachment, ...]:
    if not given:
        return ()
    at_most("attachments", len(given), MAX_ATTACHMENTS)
    for at, each in enumerate(given):
        if each.upload_id and any(each.upload_id == other.upload_id for other in given[:at]):
            raise InvalidArgument(f"attachments[{at}].upload_id", "is in the post already")
    return tuple(_attachment(f"attachments[{at}]", each) for at, each in enumerate(given))


def _attachment(field: str, given: feed_pb2.Attachment) -> Attachment:
    alt_text = storable(f"{field}.alt_text", given.alt_text, MAX_TEXT_BYTES)
    if upload_id := optional_id(f"{field}.upload_id", given.upload_id):
        return Attachment(upload_id=upload_id, alt_text=alt_text)
    _check_url(f"{field}.url", given.url)
    content_type = storable(f"{field}.content_type", given.content_type, _MAX_TYPE_BYTES)
    if not _MEDIA_TYPE.fullmatch(content_type):
        raise InvalidArgument(f"{field}.content_type", "must be a media type, such as image/jpeg")
    for side in ("width", "height"):
        if getattr(given, side) < 0:
            raise InvalidArgument(f"{field}.{side}", "must not be negative")
    if given.thumbnail_url:
        _check_url(f"{field}.thumbnail_url", given.thumbnail_url)
    milliseconds = given.duration.seconds * 1000 + given.duration.nanos // 1_000_000
    if not 0 <= milliseconds <= _MAX_DURATION_MS:
        raise InvalidArgument(f"{field}.duration", "must be from 0 to 24 hours")
    return Attachment(
        *(given.url, content_type, given.width, given.height, alt_text),
        thumbnail_url=given.thumbnail_url,
        duration_ms=milliseconds,
    )


def _check_url(field: str, url: str) -> None:
    if not _URL.fullmatch(storable(field, url, _MAX_URL_BYTES)):
        raise InvalidArgument(field, "must be an http or https URL, with no white space")
