"""The queues that jobs wait in. Settings, metrics and Postgres call one a *lane*."""

from enum import StrEnum


class Queue(StrEnum):
    """Each queue has workers of its own, so a small author never waits behind bulk work."""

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


# The queues whose unfinished jobs hold the watermark back.
LIVE_QUEUES = [Queue.SMALL, Queue.LARGE, Queue.FOLLOW]
MEDIA_QUEUES = [Queue.CHECK, Queue.TRANSCODE, Queue.SWEEP]
