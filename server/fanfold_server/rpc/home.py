"""FeedService's handlers for the home feed."""

import asyncio
import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from dataclasses import dataclass

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.cache.wire import frame
from fanfold_server.config import Settings
from fanfold_server.errors import InvalidArgument
from fanfold_server.read.ads import Ads
from fanfold_server.read.home import HomeFeeds
from fanfold_server.read.ranked import RankedFeeds
from fanfold_server.read.scroll import Mark
from fanfold_server.read.watch import Watchers
from fanfold_server.recent_latency import RecentLatency
from fanfold_server.rpc import validate
from fanfold_server.rpc.statuses import as_message, for_caller
from fanfold_server.rpc.validate import required_id

_MAX_BATCH_REQUESTS = 100
_MAX_BATCH_ITEMS = 2_000
_MAX_TARGETING_PAIRS = 64
_MAX_TARGETING_BYTES = 4_096
_ORDERS = (pb.FEED_ORDER_UNSPECIFIED, pb.FEED_ORDER_CHRONOLOGICAL, pb.FEED_ORDER_RANKED)


@dataclass(frozen=True)
class HomeHandlers:
    home: HomeFeeds
    ranked: RankedFeeds
    watchers: Watchers
    read_latency: RecentLatency
    settings: Settings
    ads: Ads | None

    async def get_home_feed(self, request: pb.GetHomeFeedRequest) -> bytes:
        user_id = required_id("user_id", request.user_id)
        size = validate.page_size(request.page_size, self.settings)
        if request.order not in _ORDERS:
            raise InvalidArgument("order", "is not one that this server knows")
        is_ranked = request.order == pb.FEED_ORDER_RANKED
        if request.explain and not is_ranked:
            raise InvalidArgument("explain", "needs FEED_ORDER_RANKED")
        if targeting := request.ad_targeting:
            _check_targeting(targeting)
        started, tokens = time.monotonic(), (request.page_token, request.refresh_token)
        try:
            if is_ranked:
                reading = self.ranked.read(user_id, size, *tokens, request.explain)
            else:
                reading = self.home.read(user_id, size, *tokens)
            if self.ads is None or request.skip_ads:
                return await reading
            return await self.ads.beside(reading, user_id, size, targeting)
        finally:
            self.read_latency.record(time.monotonic() - started)

    async def batch_get_home_feeds(self, request: pb.BatchGetHomeFeedsRequest) -> bytes:
        """The reads run side by side, so each of their steps shares one trip to Redis."""
        requests = list(request.requests)
        validate.at_most("requests", len(requests), _MAX_BATCH_REQUESTS)
        sizes = (validate.page_size(max(0, each.page_size), self.settings) for each in requests)
        if sum(sizes) > _MAX_BATCH_ITEMS:
            raise InvalidArgument("requests", f"must ask for at most {_MAX_BATCH_ITEMS:,} items")
        return b"".join(await asyncio.gather(*map(self._home_feed_result, requests)))

    async def stream_home_feeds(
        self, request: pb.StreamHomeFeedsRequest
    ) -> AsyncGenerator[bytes, None]:
        validate.at_most("requests", len(request.requests), _MAX_BATCH_REQUESTS)
        reads = enumerate(map(self._home_feed_result, request.requests))
        waiting = {asyncio.create_task(read): index for index, read in reads}
        try:
            while waiting:
                done, _ = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    which = pb.StreamHomeFeedsResponse(indexes=[waiting.pop(task)])
                    yield task.result() + which.SerializeToString()
        finally:
            for task in waiting:
                task.cancel()

    async def _home_feed_result(self, request: pb.GetHomeFeedRequest) -> bytes:
        try:
            return frame(frame(await self.get_home_feed(request)))
        except Exception as error:
            result = pb.HomeFeedResult(error=as_message(for_caller(error, "BatchGetHomeFeeds")))
            return frame(result.SerializeToString())

    async def count_new_posts(self, request: pb.CountNewPostsRequest) -> pb.CountNewPostsResponse:
        new_posts, _ = await self.home.count(*self._reader_and_mark(request))
        return pb.CountNewPostsResponse(new_posts=new_posts)

    async def watch_home_feed(
        self, request: pb.WatchHomeFeedRequest
    ) -> AsyncGenerator[pb.WatchHomeFeedResponse, None]:
        async with aclosing(self.watchers.watch(*self._reader_and_mark(request))) as counts:
            async for new_posts in counts:
                yield pb.WatchHomeFeedResponse(new_posts=new_posts)

    def _reader_and_mark(
        self, request: pb.CountNewPostsRequest | pb.WatchHomeFeedRequest
    ) -> tuple[str, Mark]:
        user_id = required_id("user_id", request.user_id)
        if not request.refresh_token:
            raise InvalidArgument("refresh_token", "is required: take it from GetHomeFeed")
        return user_id, self.home.mark_of(user_id, request.refresh_token)


def _check_targeting(targeting: Mapping[str, str]) -> None:
    validate.at_most("ad_targeting", len(targeting), _MAX_TARGETING_PAIRS)
    if sum(len((key + value).encode()) for key, value in targeting.items()) > _MAX_TARGETING_BYTES:
        raise InvalidArgument(
            "ad_targeting", f"must be at most {_MAX_TARGETING_BYTES:,} bytes of UTF-8 in all"
        )
