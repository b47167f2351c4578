"""A job, and the kinds that there are."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from fanfold_server.infra.queues import Queue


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
    queue: Queue
    # A JobKind, unless a newer release wrote it.
    kind: str
    subject: dict[str, Any]
    progress: Any
    attempts: int
