"""Stitches ads into a finished page. Its tokens are signed by then, so no ad can move one."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fanfold.v1.ads_pb2 import Ad, SelectAdsRequest
from fanfold.v1.feed_pb2 import DEGRADED_REASON_ADS_UNAVAILABLE, FeedItem, GetHomeFeedResponse
from fanfold_server.feeds.ad_client import MAX_AD_BYTES, AdSource
from fanfold_server.infra.framing import end_of_frame, frame
from fanfold_server.infra.telemetry import metrics

_ITEM_TAG = frame(b"", GetHomeFeedResponse.ITEMS_FIELD_NUMBER)[:1]
# Appending this to a reply adds a reason to its `degraded` list, as protobuf merges the two.
_UNAVAILABLE = GetHomeFeedResponse(degraded=[DEGRADED_REASON_ADS_UNAVAILABLE]).SerializeToString()


class Asked(NamedTuple):
    # None if the breaker is open.
    call: asyncio.Task[Sequence[Ad] | None] | None


class Ads:
    def __init__(self, source: AdSource, slots: Sequence[int]) -> None:
        self._source = source
        # For each slot, the organic items that come before it.
        self._depths = [slot - 1 - earlier for earlier, slot in enumerate(sorted(set(slots)))]
        # What a page's ads can add to it, with their framing.
        self.most_bytes = len(self._depths) * (MAX_AD_BYTES + 8)

    def ask(self, user_id: str, size: int, targeting: Mapping[str, str]) -> Asked | None:
        """Starts the call for ads, to run while the page is built.

        None if the page has no ad slot.
        """
        count = sum(depth <= size for depth in self._depths)
        if not count:
            return None
        request = SelectAdsRequest(user_id=user_id, targeting=targeting, count=count)
        return Asked(self._source.begin(request))

    async def add_to(self, asked: Asked, page: bytes) -> bytes:
        """The page is a serialised GetHomeFeedResponse, items first."""
        if not (offsets := self._slot_offsets(page)):
            return page
        ads = await self._source.finish(asked.call)
        if ads is None:
            metrics.DEGRADED["ads_unavailable",] += 1
            return page + _UNAVAILABLE
        return _stitch(page, offsets, ads)

    def _slot_offsets(self, page: bytes) -> list[int]:
        """The byte offset of each ad slot that the page is long enough to have."""
        boundaries = [0]
        while len(boundaries) <= self._depths[-1] and page.startswith(_ITEM_TAG, boundaries[-1]):
            boundaries.append(end_of_frame(page, boundaries[-1]))
        reached = [boundaries[depth] for depth in self._depths if depth < len(boundaries)]
        return reached if page.startswith(_ITEM_TAG) else []


def _stitch(page: bytes, offsets: Sequence[int], ads: Sequence[Ad]) -> bytes:
    parts, start = list[bytes](), 0
    for offset, ad in zip(offsets, ads, strict=False):
        parts += page[start:offset], frame(FeedItem(ad=ad).SerializeToString())
        start = offset
    return b"".join([*parts, page[start:]])
