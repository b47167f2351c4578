"""CPU per warm first page, to show that a change to the writes made no read dearer."""

from collections.abc import AsyncIterator
from functools import partial
from random import Random

from fanfold.v1.feed_pb2 import BatchGetHomeFeedsRequest, GetHomeFeedRequest, GetHomeFeedResponse
from fanfold_loadtest.bench.cpu import Cost
from fanfold_loadtest.bench.plan import BATCH_SIZE, CALLS_IN_FLIGHT, PAGE_SIZE
from fanfold_loadtest.writes import checks, records
from fanfold_loadtest.writes.plan import Plan
from fanfold_loadtest.writes.turns import Row, take_turns
from fanfold_loadtest.writes.version import Version, both_versions, on_each

PAGES_PER_TURN = {"read": 4_000, "read_batch": 16_000}
_READERS, _AUTHORS, _FOLLOWS_EACH, _POSTS = 320, 500, 50, 5_000
# Every reader follows these, so that each page merges outboxes with its timeline.
_CELEBRITIES = 5


async def measure(plan: Plan, names: list[str]) -> AsyncIterator[Row]:
    readers = _Readers()
    async with both_versions(plan, celebrity_threshold=_READERS) as versions:
        await on_each(versions, readers.prepare)
        for name in names:
            ways = {"": readers.singly if name == "read" else readers.in_batches}
            count = plan.scaled(PAGES_PER_TURN[name], step=_READERS)
            yield await take_turns(name, plan, versions, ways, count, warm_up=2 * _READERS)


class _Readers:
    def __init__(self) -> None:
        rng = Random(0)
        authors = [records.new_id(rng) for _ in range(_AUTHORS)]
        celebrities, others = authors[:_CELEBRITIES], authors[_CELEBRITIES:]
        followed = {
            records.new_id(rng): [*celebrities, *rng.sample(others, _FOLLOWS_EACH)]
            for _ in range(_READERS)
        }
        self._follows = records.old_follows(
            (reader, author) for reader, some in followed.items() for author in some
        )
        self._posts = records.old_posts(rng.choices(authors, k=_POSTS), rng)
        self._pages = {
            reader: [it.post_id for it in self._posts[::-1] if it.author_id in some][:PAGE_SIZE]
            for reader, some in zip(followed, map(set, followed.values()), strict=True)
        }
        self._requests = [GetHomeFeedRequest(user_id=it, page_size=PAGE_SIZE) for it in followed]

    async def prepare(self, version: Version) -> None:
        await records.load(version, self._follows, self._posts)
        for request in self._requests:
            feed = await version.call("GetHomeFeed", request)
            if [item.post.post_id for item in feed.items] != self._pages[request.user_id]:
                raise checks.WorkNotDone(version, f"the page of {request.user_id} is wrong")

    async def singly(self, version: Version, pages: int) -> Cost:
        async def read(request: GetHomeFeedRequest) -> None:
            self._require_whole(version, request, await version.call("GetHomeFeed", request))

        calls = [partial(read, request) for request in self._requests]
        return await version.cost(calls * (pages // _READERS), CALLS_IN_FLIGHT, pages)

    async def in_batches(self, version: Version, pages: int) -> Cost:
        async def read(batch: BatchGetHomeFeedsRequest) -> None:
            reply = await version.call("BatchGetHomeFeeds", batch)
            for request, result in zip(batch.requests, reply.results, strict=True):
                self._require_whole(version, request, result.feed)

        calls = [
            partial(read, BatchGetHomeFeedsRequest(requests=self._requests[at : at + BATCH_SIZE]))
            for at in range(0, _READERS, BATCH_SIZE)
        ]
        return await version.cost(calls * (pages // _READERS), CALLS_IN_FLIGHT, pages)

    def _require_whole(
        self, version: Version, request: GetHomeFeedRequest, feed: GetHomeFeedResponse
    ) -> None:
        """Cheap enough for every reply, so that the benchmark keeps the server busy."""
        is_full = len(feed.items) == PAGE_SIZE and not feed.degraded
        if not is_full or feed.items[-1].post.post_id != self._pages[request.user_id][-1]:
            raise checks.WorkNotDone(version, f"a page of {request.user_id} is short or wrong")
