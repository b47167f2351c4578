"""Posts as protobuf, and the framing that joins stored bytes into a reply without parsing them."""

from collections.abc import Mapping
from functools import lru_cache

from fanfold.v1 import feed_pb2
from fanfold_server.model import Attachment, Post, Upload, milliseconds_of

_REACTION = "reaction:"


def post_message(post: Post) -> feed_pb2.Post:
    text, payload, attachments = post.content
    message = feed_pb2.Post(
        post_id=post.post_id,
        author_id=post.author_id,
        text=text,
        payload=payload,
        attachments=map(attachment_message, attachments),
        reply_to_post_id=post.reply_to.post_id if post.reply_to else "",
        repost_of_post_id=post.repost_of.post_id if post.repost_of else "",
    )
    message.create_time.FromMilliseconds(milliseconds_of(post.position))
    if post.edit_time:
        message.edit_time.FromDatetime(post.edit_time)
    if any(post.counts.values()):
        message.counts.CopyFrom(_counts_message(post.counts))
    return message


def upload_message(upload: Upload) -> feed_pb2.Upload:
    attachment = attachment_message(upload.attachment())
    return feed_pb2.Upload(
        upload_id=upload.upload_id, state=attachment.state, attachment=attachment
    )


def attachment_message(attachment: Attachment) -> feed_pb2.Attachment:
    message = feed_pb2.Attachment(
        url=attachment.url,
        content_type=attachment.content_type,
        width=attachment.width,
        height=attachment.height,
        alt_text=attachment.alt_text,
        thumbnail_url=attachment.thumbnail_url,
    )
    if attachment.duration_ms:
        message.duration.FromMilliseconds(attachment.duration_ms)
    if attachment.upload_id:
        message.upload_id = attachment.upload_id
        message.state = feed_pb2.UploadState.Value(f"UPLOAD_STATE_{attachment.state.upper()}")
        if failure := attachment.failure:
            message.failure = feed_pb2.UploadFailure.Value(f"UPLOAD_FAILURE_{failure.upper()}")
    return message


def _counts_message(counts: Mapping[str, int]) -> feed_pb2.PostCounts:
    by_kind = {
        counter.removeprefix(_REACTION): count
        for counter, count in counts.items()
        if count and counter.startswith(_REACTION)
    }
    return feed_pb2.PostCounts(
        reactions=sum(by_kind.values()),
        replies=counts.get("reply", 0),
        reposts=counts.get("repost", 0),
        quotes=counts.get("quote", 0),
        reactions_by_kind=by_kind,
    )


def frame(body: bytes, field: int = 1) -> bytes:
    """As a field, numbered under 16, of a message."""
    return header(field, len(body)) + body


@lru_cache(maxsize=16_384)
def header(field: int, length: int) -> bytes:
    encoded = bytearray([field << 3 | 2])
    while length >= 0x80:
        encoded.append(length & 0x7F | 0x80)
        length >>= 7
    encoded.append(length)
    return bytes(encoded)


def end_of_frame(data: bytes, start: int) -> int:
    at, length, shift = start + 1, 0, 0
    while data[at] >= 0x80:
        length |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return at + 1 + (length | data[at] << shift)
