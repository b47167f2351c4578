"""Precautions for the bad rows that may give a feed as private.

Such a row must not create its feed, since the corrected row could not change the visibility. So
only a feed that is stored as public is sent again, as private.
"""

from collections.abc import Iterable, Mapping

from grpc import StatusCode

from fanfold import Client, FanfoldError
from fanfold.v1.admin_pb2 import ImportedFeed
from fanfold.v1.feed_pb2 import FEED_VISIBILITY_PUBLIC


def may_be_private(feed: ImportedFeed) -> bool:
    return feed.deleted or feed.visibility != FEED_VISIBILITY_PUBLIC


class DoubtedFeeds:
    def __init__(self, client: Client) -> None:
        self._client = client
        # The line of each one's bad row. A later batch may still create the feed as public.
        self._lines: dict[str, int] = {}

    def precautions(
        self, doubted: Mapping[str, int], sent: Iterable[ImportedFeed]
    ) -> list[tuple[int, ImportedFeed]]:
        """Returns private records with their bad rows' lines. The batch must be stored already."""
        self._lines |= doubted
        again = [it.feed_id for it in sent if it.feed_id in self._lines and not may_be_private(it)]
        found = map(self._as_private, dict.fromkeys([*doubted, *again]))
        return [(self._lines.pop(it.feed_id), it) for it in found if it]

    def _as_private(self, feed_id: str) -> ImportedFeed | None:
        try:
            feed = self._client.get_feed_info(feed_id).feed
        except FanfoldError as error:
            if error.code in (StatusCode.NOT_FOUND, StatusCode.INVALID_ARGUMENT):
                return None
            raise
        # A topic has no owner, and is always public.
        if feed.visibility != FEED_VISIBILITY_PUBLIC or not feed.owner_id:
            return None
        return ImportedFeed(feed_id=feed_id, owner_id=feed.owner_id, kind=feed.kind)
