"""What text and posts may hold. Each failure names its field, and never repeats the value."""

from fanfold_server.errors import InvalidArgument
from fanfold_server.model import Attachment, Content

MAX_TEXT_BYTES = 16_384
MAX_PAYLOAD_BYTES = 8_192
MAX_ATTACHMENTS = 10
MAX_AFFINITY = 1_000_000
# A page of 100 quotes, each with its original, then fits gRPC's default limit of 4 MiB.
MAX_CONTENT_BYTES = 18_000

# Set aside for an upload's ID, type and two URLs, which are filled in after the post is stored.
_UPLOAD_BYTES = 600


def storable(field: str, value: str, max_bytes: int) -> str:
    if len(value.encode()) > max_bytes:
        raise InvalidArgument(field, f"must be at most {max_bytes:,} bytes of UTF-8")
    if "\0" in value:
        raise InvalidArgument(field, "must not contain a NUL character")
    return value


def whole(content: Content) -> Content:
    check_sizes(content)
    if content.is_blank:
        raise InvalidArgument("text", "is required: a post needs text, a payload or an attachment")
    return content


def check_sizes(content: Content) -> None:
    text, payload, attachments = content
    size = len(storable("text", text, MAX_TEXT_BYTES).encode()) + len(payload)
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise InvalidArgument("payload", f"must be at most {MAX_PAYLOAD_BYTES:,} bytes")
    size += sum(map(_size_of, attachments))
    if size > MAX_CONTENT_BYTES:
        problem = f"must keep text, payload and attachments to {MAX_CONTENT_BYTES:,} bytes in all"
        raise InvalidArgument("attachments" if attachments else "payload", problem)


def _size_of(it: Attachment) -> int:
    """An upload weighs the same in any state."""
    if it.upload_id:
        return _UPLOAD_BYTES + len(it.alt_text.encode())
    return len(f"{it.url}{it.thumbnail_url}{it.content_type}{it.alt_text}".encode())
