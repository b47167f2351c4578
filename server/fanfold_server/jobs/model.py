"""A job, and the kinds that there are."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from fanfold_server.infra.queues import Queue


class JobKind(StrEnum):
    """These values are stored in Postgres, and so are the field names in each kind's subject."""

    # Each of these stores an event: see events/types.py.
    POST = "post"
    RESTORE = "restore"
    EDIT = "edit"
    REWRITTEN = "rewritten"
    RELEASE = "release"
    COUNTS = "counts"
    REACTION = "reaction"
    SIGNALS = "signals"
    FOLLOW = "follow"
    VIEWERS = "viewers"
    RESET = "reset"
    HIDES = "hides"
    ACCOUNT = "account"
    FEEDS = "feeds"
    AUDIENCE = "audience"
    BADGES = "badges"
    USERS = "users"
    MODERATION = "moderation"
    IMPORTED_POSTS = "imported_posts"
    IMPORTED_COUNTS = "imported_counts"
    IMPORTED_SIGNALS = "imported_signals"
    IMPORTED_THREADS = "imported_threads"
    # Its subject is a user_id.
    REBUILD = "rebuild"
    # The subject of these is an upload_id.
    CHECK = "check"
    TRANSCODE = "transcode"
    SWEEP = "sweep"


@dataclass(frozen=True, slots=True)
class Job:
    position: int
    queue: Queue
    # A JobKind, unless a newer release wrote it.
    kind: str
    subject: dict[str, Any]
    progress: Any
    attempts: int


# Saves a job's progress, from which it resumes if its worker dies.
Checkpoint = Callable[[Job, Any], Awaitable[None]]
