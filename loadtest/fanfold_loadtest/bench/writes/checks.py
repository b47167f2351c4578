"""Checks that a version did the work that it was measured on."""

from collections import Counter
from collections.abc import Sequence, Set
from operator import attrgetter

from fanfold.v1.admin_pb2 import (
    EVENT_TYPE_NOTIFICATION_CREATED,
    EVENT_TYPE_RECORDS_IMPORTED,
    ExportRecordsRequest,
    GetStatusRequest,
    RecordKind,
    VerifyFeedsRequest,
)
from fanfold.v1.feed_pb2 import GetHomeFeedRequest
from fanfold_loadtest.bench.writes.version import Version
from fanfold_loadtest.errors import CannotRun

Pair = tuple[str, str]
# A notification's recipient, type and actor.
Notice = tuple[str, int, str]

# The fields that a stored record is compared by.
PAIR_OF = {
    "posts": attrgetter("post_id", "text"),
    "follows": attrgetter("user_id", "target_id"),
    "reactions": attrgetter("user_id", "post_id"),
}
_AUDITED_READERS = 20
_EVENTS = "SELECT type, count(*) FROM fanfold.events GROUP BY type"
_NOTICES = """
SELECT recipients.user_id, type, actors.user_id FROM fanfold.notifications
JOIN fanfold.users AS recipients ON recipients.number = recipient
JOIN fanfold.users AS actors ON actors.number = actor
WHERE NOT undone
"""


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


async def require_events(version: Version, writes: int, notices: Counter[Notice]) -> None:
    """Reads the tables, since a call would first do any work that the turns had left undone."""
    stored = Counter(map(tuple, await version.postgres.fetch(_NOTICES)))
    if stored != notices:
        missing, extra = (notices - stored).total(), (stored - notices).total()
        raise WorkNotDone(version, f"{missing:,} notifications are missing and {extra:,} are extra")
    events = {row["type"]: row["count"] for row in await version.postgres.fetch(_EVENTS)}
    events.pop(EVENT_TYPE_RECORDS_IMPORTED, 0)
    # An act that was undone may have had an event too.
    if (told := events.pop(EVENT_TYPE_NOTIFICATION_CREATED, 0)) < notices.total():
        raise WorkNotDone(version, f"{notices.total():,} notifications have {told:,} events")
    if (logged := sum(events.values())) != writes:
        raise WorkNotDone(version, f"{writes:,} writes have {logged:,} events")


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
