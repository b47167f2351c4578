"""Uploads, and the attachments that posts carry."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple


class Attachment(NamedTuple):
    url: str = ""
    content_type: str = ""
    width: int = 0
    height: int = 0
    alt_text: str = ""
    # `upload_id`, `state` (an UploadState) and `failure` (an UploadFailure) are only for an upload.
    upload_id: str = ""
    state: str = ""
    thumbnail_url: str = ""
    duration_ms: int = 0
    failure: str = ""


class UploadState(StrEnum):
    """An upload only moves down this list. The names are the API's, which never shows DELETED."""

    WAITING = "waiting"
    CHECKING = "checking"
    TRANSCODING = "transcoding"
    READY = "ready"
    FAILED = "failed"
    DELETED = "deleted"


class UploadFailure(StrEnum):
    CORRUPT = "corrupt"
    TOO_LARGE = "too_large"
    REJECTED = "rejected"
    NOT_RECEIVED = "not_received"
    TIMED_OUT = "timed_out"


# The types that can be uploaded, each with the type that it is served as.
SERVED_TYPES = {
    "image/jpeg": "image/jpeg",
    # Each can be transparent.
    **dict.fromkeys(
        ("image/png", "image/webp", "image/gif", "image/heic", "image/avif"), "image/webp"
    ),
    **dict.fromkeys(
        ("video/mp4", "video/quicktime", "video/webm", "video/x-matroska"), "video/mp4"
    ),
}


class Rendition(NamedTuple):
    """What has been made of an upload so far."""

    url: str = ""
    thumbnail_url: str = ""
    width: int = 0
    height: int = 0
    duration_ms: int = 0


@dataclass(frozen=True, slots=True)
class Upload:
    upload_id: str
    owner: int
    owner_id: str
    # As declared, until the file is checked. From then on, what the file really is.
    content_type: str
    size_bytes: int
    expire_time: datetime
    state: UploadState
    failure: str
    # The position of the post that it was attached to.
    post: int | None
    # The hash of the bytes that passed moderation.
    sha256: str
    rendition: Rendition
    # Its deadline has passed: for being attached or processed or, if deleted, for keeping its row.
    is_overdue: bool

    @property
    def is_video(self) -> bool:
        return self.content_type.startswith("video/")

    def attachment(self, alt_text: str = "") -> Attachment:
        return Attachment(
            content_type=SERVED_TYPES[self.content_type],
            alt_text=alt_text,
            upload_id=self.upload_id,
            state=self.state,
            failure=self.failure,
            **self.rendition._asdict(),
        )
