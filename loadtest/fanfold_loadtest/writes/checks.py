"""Checks that a version did the work that it was measured on."""

from collections.abc import Sequence, Set
from operator import attrgetter

from fanfold.v1.admin_pb2 import (
    ExportRecordsRequest,
    GetStatusRequest,
    RecordKind,
    VerifyFeedsRequest,
)
from fanfold.v1.feed_pb2 import GetHomeFeedRequest
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.writes.version import Version

Pair = tuple[str, str]

# The fields that a stored record is compared by.
PAIR_OF = {
    "posts": attrgetter("post_id", "text"),
    "follows": attrgetter("user_id", "target_id"),
    "reactions": attrgetter("user_id", "post_id"),
}
_AUDITED_READERS = 20


class WorkNotDone(CannotRun):
    """A version's figures mean nothing if it skipped some of the work."""

    def __init__(self, version: Version, problem: str) -> None:
        super().__init__(f"in {version.name} version, {problem}")


def sample_of(readers: Sequence[str]) -> Sequence[str]:
    return readers[:: max(1, len(readers) // _AUDITED_READERS)]


async def require_stored(version: Version, kind: str, expected: Set[Pair]) -> None:
    """The version's export must hold these records, and no others."""
    request = ExportRecordsRequest(kind=getattr(RecordKind, f"RECORD_KIND_{kind.upper()}"))
    stored = set[Pair]()
    while True:
        page = await version.call("ExportRecords", request)
        kept = (it for it in getattr(page.records, kind) if not getattr(it, "deleted", False))
        stored.update(map(PAIR_OF[kind], kept))
        if not page.next_page_token:
            break
        request.page_token = page.next_page_token
    if stored != expected:
        missing, extra = len(expected - stored), len(stored - expected)
        raise WorkNotDone(version, f"{missing:,} {kind} are missing and {extra:,} are unexpected")


async def require_delivered(version: Version, readers: Sequence[str]) -> None:
    """Every timeline must still be live, since dropping one is cheaper than writing to it."""
    status = await version.call("GetStatus", GetStatusRequest())
    if status.set_aside_jobs or status.held_writes:
        problem = f"{status.set_aside_jobs} jobs failed and {status.held_writes} writes wait"
        raise WorkNotDone(version, problem)
    if dropped := await version.warm(readers):
        raise WorkNotDone(version, f"{dropped:,} timelines were dropped")
    await require_true_caches(version, sample_of(readers))


async def require_true_caches(version: Version, readers: Sequence[str]) -> None:
    audit = await version.call("VerifyFeeds", VerifyFeedsRequest(user_ids=readers))
    for found in audit.differences:
        raise WorkNotDone(version, f"the {found.part} of {found.user_id}: {found.description}")


async def require_newest(version: Version, reader: str, post_ids: Set[str]) -> None:
    request = GetHomeFeedRequest(user_id=reader, page_size=len(post_ids))
    feed = await version.call("GetHomeFeed", request)
    if {item.post.post_id for item in feed.items} != post_ids:
        raise WorkNotDone(version, f"the feed of {reader} does not start with the newest posts")
