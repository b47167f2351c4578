"""What a post may hold. Each failure names its field, and never repeats the value."""

from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.infra.limits import storable
from fanfold_server.media.model import Attachment
from fanfold_server.posts.model import Content

MAX_TEXT_BYTES = 16_384
MAX_PAYLOAD_BYTES = 8_192
MAX_ATTACHMENTS = 10
MAX_FEEDS = 10
MAX_LABELS = 32
MAX_LABEL_BYTES = 64
MAX_MENTIONS = 100
# A page of 100 quotes, each with its original, then need not end early.
MAX_CONTENT_BYTES = 18_000

# Set aside for an upload's ID, type and two URLs, which are filled in after the post is stored.
_UPLOAD_BYTES = 600
# What protobuf adds to each label and mention.
_FRAME_BYTES = 3


def whole(content: Content) -> Content:
    check_sizes(content)
    if content.is_blank:
        raise InvalidArgument("text", "is required: a post needs text, a payload or an attachment")
    return content


def check_sizes(content: Content) -> None:
    text, payload, attachments, labels, mentions = content
    size = len(storable("text", text, MAX_TEXT_BYTES).encode()) + len(payload)
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise InvalidArgument("payload", f"must be at most {MAX_PAYLOAD_BYTES:,} bytes")
    size += sum(map(_size_of, attachments))
    size += sum(len(name.encode()) + _FRAME_BYTES for name in labels + mentions)
    if size > MAX_CONTENT_BYTES:
        last_given = [name for name, value in content._asdict().items() if value][-1]
        problem = f"must keep the post's content to {MAX_CONTENT_BYTES:,} bytes in all"
        raise InvalidArgument(last_given, problem)


def _size_of(it: Attachment) -> int:
    """An upload counts as a fixed size, so that finishing it cannot take a post over the limit."""
    if it.upload_id:
        return _UPLOAD_BYTES + len(it.alt_text.encode())
    return len(f"{it.url}{it.thumbnail_url}{it.content_type}{it.alt_text}".encode())
