"""The values that Postgres, Redis, the page builder and the flows share.

A *user ID* is the caller's string, and an *author* is Postgres's compact number for a user.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

MAX_ID_BYTES = 128
MAX_IMPORT_BATCH = 50_000

# A position is Unix milliseconds, then a sequence of this many bits.
SEQUENCE_BITS = 20
# Above every position, and still a Postgres bigint.
TOP = 2**63 - 1

# On a reader's own post, in their timeline and profile: it needs no follow check. On any other
# entry, the flags' remaining 31 bits are the author whom it answers, or 0.
OWN_FLAG = 1

ENTRY = struct.Struct(">QII")
FLOOR = struct.Struct(">Q")


def milliseconds_of(position: int) -> int:
    return position >> SEQUENCE_BITS


def pack_run(entries: Iterable[Sequence[int]], floor: int = 0) -> bytes:
    """A run: its floor, then (position, author, flags) entries, newest first.

    It holds every entry of its source from the floor up, and says nothing about what is below.
    """
    return FLOOR.pack(floor) + b"".join([ENTRY.pack(*entry) for entry in entries])


def floor_of(run: bytes) -> int:
    return int.from_bytes(run[: FLOOR.size])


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
    """An upload only moves down this list. The names are the API's, which never shows the last."""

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
    # Of the bytes that passed moderation.
    sha256: str
    rendition: Rendition
    # Its time is up: to be attached, to be processed or, once deleted, to be remembered.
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


class Content(NamedTuple):
    text: str = ""
    payload: bytes = b""
    attachments: tuple[Attachment, ...] = ()

    @property
    def is_blank(self) -> bool:
        return not (self.text.strip() or self.payload or self.attachments)

    @property
    def upload_ids(self) -> list[str]:
        return [attachment.upload_id for attachment in self.attachments if attachment.upload_id]


class Draft(NamedTuple):
    """A post as its author asks for it."""

    author_id: str
    post_id: str
    content: Content
    reply_to_post_id: str = ""
    repost_of_post_id: str = ""
    # Its own time, since 1970, if it was made earlier.
    microseconds: int | None = None


class Link(NamedTuple):
    """The post that another answers or passes on."""

    position: int
    post_id: str
    author: int


@dataclass(frozen=True, slots=True)
class Post:
    position: int
    post_id: str
    author: int
    author_id: str
    content: Content
    # The route, fixed for life: read from the author's outbox, or else pushed to followers.
    pulled: bool
    # Also true from the moment that its author is deleted.
    deleted: bool = False
    # It was deleted with a `source_version`, so a create with a higher one brings it back.
    is_restorable: bool = False
    author_is_private: bool = False
    reply_to: Link | None = None
    repost_of: Link | None = None
    # It passes a post on with no content of its own. One with content is a quote.
    is_repost: bool = False
    # On a reply, the nearest other author above it in its thread, or 0.
    answers: int = 0
    # On a reply, who wrote its thread's first post, or 0 if that is its own author.
    root_author: int = 0
    root_is_private: bool = False
    # An import has said that it is not public. Its `root_author` is what hides it.
    is_author_only: bool = False
    # On a post that was created with an earlier time of its own, the position of that write.
    arrival: int = 0
    # By counter: `reply`, `repost`, `quote`, and `reaction:` with a kind. For ranking, each other
    # person also counts once, under `early:` or `late:` with `reply`, `repost` or `reaction`.
    counts: Mapping[str, int] = field(default_factory=dict)
    # Rises with every edit and every change of the counts.
    revision: int = 0
    edit_time: datetime | None = None
    # The app's own, for the ranker.
    features: Mapping[str, float] = field(default_factory=dict)

    @property
    def links(self) -> list[Link]:
        return [link for link in (self.reply_to, self.repost_of) if link]

    def entry(self, own: bool = False) -> bytes:
        return ENTRY.pack(self.position, self.author, OWN_FLAG if own else self.answers << 1)


class Account(NamedTuple):
    number: int
    user_id: str
    private: bool
    deleted: bool
    erased: bool


class Edge(NamedTuple):
    """One row of a list of follows, requests, blocks or mutes."""

    user_id: str
    target_id: str
    create_time: datetime
    # The listed side's number, which breaks ties in time.
    tiebreak: int


class Hide(StrEnum):
    BLOCK = "block"
    MUTE = "mute"


class Hidden(NamedTuple):
    """Authors who are hidden from a reader. One may be in both sets."""

    # By the reader, or the other way round.
    blocked: frozenset[int] = frozenset()
    muted: frozenset[int] = frozenset()

    @classmethod
    def of(cls, codes: Sequence[int]) -> "Hidden":
        """A code is an author, and then a bit that is set for a block."""
        return cls(
            frozenset(code >> 1 for code in codes if code & 1),
            frozenset(code >> 1 for code in codes if not code & 1),
        )


@dataclass(frozen=True, slots=True)
class Following:
    """Whom a reader follows and hides."""

    # 0 for a reader who is unknown or deleted.
    reader: int
    # Ascending, and without the hidden ones.
    authors: list[int]
    # Those in the pull set: close friends, then by affinity, then by the newer follow.
    celebrities: list[int]
    pull_set_size: int
    muted_follows: Sequence[int] = ()
    # Ascending codes, as `Hidden.of` takes them. None when there are too many to list here.
    hidden: Sequence[int] | None = ()


class Tastes(NamedTuple):
    """What ranking knows of a reader."""

    # 0 for one who is unknown or deleted.
    reader: int
    # (author, affinity, is a close friend), by ascending author.
    affinities: Sequence[tuple[int, float, bool]]
    # Ascending big-endian positions.
    seen: bytes
    features: Mapping[str, float]


class Flags(NamedTuple):
    """None where the flag is not set, and its setting holds."""

    celebrity_threshold: int | None = None
    active_window_days: float | None = None


class Heartbeat(NamedTuple):
    """A row that Postgres holds for as long as it has not gone back in time."""

    number: int
    time_ms: int


class Lane(StrEnum):
    """Each lane has workers of its own, so a small author never waits behind bulk work."""

    SMALL = "small"
    LARGE = "large"
    FOLLOW = "follow"
    REACTION = "reaction"
    ACCOUNT = "account"
    IMPORT = "import"
    REBUILD = "rebuild"
    # Three for uploads, so that no image or poster waits for a video, and no deletion for either.
    CHECK = "check"
    TRANSCODE = "transcode"
    SWEEP = "sweep"


# The lanes whose unfinished jobs hold the watermark back.
LIVE_LANES = [Lane.SMALL, Lane.LARGE, Lane.FOLLOW]
MEDIA_LANES = [Lane.CHECK, Lane.TRANSCODE, Lane.SWEEP]


class JobKind(StrEnum):
    """What the cache should come to agree with Postgres about. Stored, with their subjects."""

    POST = "post"  # position
    RESTORE = "restore"  # position
    RELEASE = "release"  # post_id
    EDIT = "edit"  # position
    COUNTS = "counts"  # positions
    REACTION = "reaction"  # user_id, position, target
    SIGNALS = "signals"  # user_id
    FOLLOW = "follow"  # user_id, target
    VIEWERS = "viewers"  # user_ids
    HIDES = "hides"  # user_ids
    ACCOUNT = "account"  # user_id, author
    RESET = "reset"  # user_ids
    IMPORTED_POSTS = "imported_posts"  # pushed_by, pulled_from, user_ids, parents
    IMPORTED_COUNTS = "imported_counts"  # positions, user_ids
    IMPORTED_SIGNALS = "imported_signals"  # positions, user_ids
    IMPORTED_THREADS = "imported_threads"  # positions
    REBUILD = "rebuild"  # user_id
    CHECK = "check"  # upload_id
    TRANSCODE = "transcode"  # upload_id
    SWEEP = "sweep"  # upload_id


@dataclass(frozen=True, slots=True)
class Job:
    position: int
    lane: Lane
    # A JobKind, unless a newer release wrote it.
    kind: str
    subject: dict[str, Any]
    progress: Any
    attempts: int
