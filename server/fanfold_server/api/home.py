"""FeedService's handlers for the home feed, and for the named feeds, which are read as it is."""

import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

from fanfold.v1 import feed_pb2 as pb
from fanfold_hotpath.builder import Read
from fanfold_hotpath.filters import Filter
from fanfold_hotpath.home import HomeRead
from fanfold_hotpath.popular import PopularRead
from fanfold_hotpath.ranked import RankedRead
from fanfold_server.api import home_results, validate
from fanfold_server.api.home_results import Outcome
from fanfold_server.api.validate import optional_id, required_id
from fanfold_server.feeds.ads import Ads
from fanfold_server.feeds.new_posts import count_new_posts
from fanfold_server.feeds.pipeline import Pipeline
from fanfold_server.feeds.ranking import explanations
from fanfold_server.feeds.ranking.ranking import Ranking
from fanfold_server.feeds.watch import Watchers
from fanfold_server.infra import deadline
from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.telemetry import metrics
from fanfold_server.infra.telemetry.recent_latency import RecentLatency

_MAX_BATCH_REQUESTS = 100
_MAX_BATCH_ITEMS = 2_000
_MAX_TARGETING_PAIRS = 64
_MAX_TARGETING_BYTES = 4_096
_READS = {
    pb.FEED_ORDER_UNSPECIFIED: HomeRead,
    pb.FEED_ORDER_CHRONOLOGICAL: HomeRead,
    pb.FEED_ORDER_RANKED: RankedRead,
    pb.FEED_ORDER_POPULAR: PopularRead,
}


@dataclass(frozen=True)
class HomeHandlers:
    pipeline: Pipeline
    ranking: Ranking
    watchers: Watchers
    read_latency: RecentLatency
    settings: Settings
    ads: Ads | None

    async def get_home_feed(self, request: pb.GetHomeFeedRequest) -> bytes:
        read, started = self._read_for(request), time.monotonic()
        try:
            page: bytes = await self.pipeline.read(read)
        finally:
            self._measure([read], started)
        return page

    async def get_feed(self, request: pb.GetFeedRequest) -> bytes:
        viewer_id = optional_id("viewer_id", request.viewer_id)
        if request.order == pb.FEED_ORDER_RANKED and not viewer_id:
            raise InvalidArgument("viewer_id", "is required with FEED_ORDER_RANKED")
        read = self._new_read(
            request, viewer_id, validate.page_size(request.page_size, self.settings)
        )
        read.feed_id = request.feed_id and validate.feed_id("feed_id", request.feed_id)
        page: bytes = await self.pipeline.read(read)
        _count_degraded([read])
        return page

    async def batch_get_home_feeds(self, request: pb.BatchGetHomeFeedsRequest) -> bytes:
        outcomes: dict[int, Outcome] = {}
        async with aclosing(self._outcomes(request.requests)) as groups:
            async for group in groups:
                outcomes |= group
        return home_results.batch_reply([outcomes[index] for index in range(len(outcomes))])

    async def stream_home_feeds(
        self, request: pb.StreamHomeFeedsRequest
    ) -> AsyncGenerator[bytes, None]:
        if len(request.timeouts_ms) not in (0, len(request.requests)):
            raise InvalidArgument("timeouts_ms", "must be empty, or have one for each request")
        async with aclosing(self._outcomes(request.requests, request.timeouts_ms)) as groups:
            async for group in groups:
                for message in home_results.stream_messages(group):
                    yield message

    async def count_new_posts(self, request: pb.CountNewPostsRequest) -> pb.CountNewPostsResponse:
        count = await count_new_posts(self.pipeline, *_refresh_of(request))
        return pb.CountNewPostsResponse(new_posts=count.value)

    async def watch_home_feed(
        self, request: pb.WatchHomeFeedRequest
    ) -> AsyncGenerator[pb.WatchHomeFeedResponse, None]:
        counting = partial(count_new_posts, self.pipeline, *_refresh_of(request))
        watching = self.watchers.watch(request.user_id, counting, by_follows=True)
        async with aclosing(watching) as counts:
            async for new_posts in counts:
                yield pb.WatchHomeFeedResponse(new_posts=new_posts)

    async def _outcomes(
        self, requests: Sequence[pb.GetHomeFeedRequest], timeouts_ms: Sequence[int] = ()
    ) -> AsyncGenerator[dict[int, Outcome], None]:
        """Yields the outcomes that are ready together, by the index of their requests."""
        validate.at_most("requests", len(requests), _MAX_BATCH_REQUESTS)
        requests = list(requests)
        sizes = [validate.page_size(max(0, each.page_size), self.settings) for each in requests]
        if sum(sizes) > _MAX_BATCH_ITEMS:
            raise InvalidArgument("requests", f"must ask for at most {_MAX_BATCH_ITEMS:,} items")

        started, ends_at = time.monotonic(), deadline.ends_at()
        indexes: dict[Read, int] = {}
        refused: dict[int, Outcome] = {}
        for index, (request, timeout_ms) in enumerate(zip_longest(requests, timeouts_ms)):
            try:
                indexes[read := self._read_for(request)] = index
                read.deadline = min(ends_at, started + timeout_ms / 1000) if timeout_ms else ends_at
            except InvalidArgument as error:
                refused[index] = error
        if refused:
            yield refused
        async with aclosing(self.pipeline.as_ready(list(indexes))) as groups:
            async for reads in groups:
                self._measure(reads, started)
                yield {indexes[read]: read.error or read.reply for read in reads}

    def _read_for(self, request: pb.GetHomeFeedRequest) -> HomeRead:
        user_id = required_id("user_id", request.user_id)
        size = validate.page_size(request.page_size, self.settings)
        read = self._new_read(request, user_id, size)
        if request.explain:
            if not isinstance(read, RankedRead):
                raise InvalidArgument("explain", "needs FEED_ORDER_RANKED")
            read.explainer = explanations
        if start := request.start_post_id:
            if type(read) is not HomeRead or request.refresh_token:
                problem = "needs chronological order, and no refresh_token"
                raise InvalidArgument("start_post_id", problem)
            read.start_post_id = required_id("start_post_id", start)
        if targeting := request.ad_targeting:
            _check_targeting(targeting)
        if self.ads and not request.skip_ads:
            read.ads = self.ads.ask(user_id, size, targeting)
            read.spare_bytes = self.ads.most_bytes
        read.stopwatch = metrics.stopwatch()
        return read

    def _new_read(
        self, request: pb.GetHomeFeedRequest | pb.GetFeedRequest, user_id: str, size: int
    ) -> HomeRead:
        kind = validate.known("order", request.order, _READS)
        read = kind(user_id, size, request.page_token, request.refresh_token)
        if isinstance(read, RankedRead):
            read.ranking = self.ranking
        if request.HasField("filter"):
            read.filter = validate.feed_filter(request.filter)
        if include := request.include:
            read.includes = validate.includes(include)
        return read

    def _measure(self, reads: Sequence[Read], started: float) -> None:
        self.read_latency.record(time.monotonic() - started, len(reads))
        _count_degraded(reads)


def _count_degraded(reads: Sequence[Read]) -> None:
    for read in reads:
        if read.degraded and not read.error:
            for reason in map(pb.DegradedReason.Name, read.degraded):
                metrics.DEGRADED[reason.removeprefix("DEGRADED_REASON_").lower(),] += 1


def _refresh_of(
    request: pb.CountNewPostsRequest | pb.WatchHomeFeedRequest,
) -> tuple[str, str, Filter | None]:
    user_id = required_id("user_id", request.user_id)
    if not request.refresh_token:
        raise InvalidArgument("refresh_token", "is required: take it from GetHomeFeed")
    return user_id, request.refresh_token, validate.feed_filter(request.filter)


def _check_targeting(targeting: Mapping[str, str]) -> None:
    validate.at_most("ad_targeting", len(targeting), _MAX_TARGETING_PAIRS)
    if sum(len((key + value).encode()) for key, value in targeting.items()) > _MAX_TARGETING_BYTES:
        raise InvalidArgument(
            "ad_targeting", f"must be at most {_MAX_TARGETING_BYTES:,} bytes of UTF-8 in all"
        )
