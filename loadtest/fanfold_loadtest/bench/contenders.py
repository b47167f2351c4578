"""The gRPC servers under test: starting them, loading them, and checking their pages."""

import asyncio
import secrets
import sys
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random

from fanfold.v1 import admin_pb2, feed_pb2
from fanfold_loadtest import launcher
from fanfold_loadtest.bench import calls, truth
from fanfold_loadtest.bench.children import Child, child
from fanfold_loadtest.bench.cpu import Cost, Meter
from fanfold_loadtest.bench.data.network import user_id
from fanfold_loadtest.bench.data.warming import Warmer
from fanfold_loadtest.bench.plan import (
    BATCH_SIZE,
    CALLS_IN_FLIGHT,
    CELEBRITY_THRESHOLD,
    LIVE_POSTS_PER_SECOND,
    SHORT_TIMELINE,
)
from fanfold_loadtest.bench.rivals import baseline_data
from fanfold_loadtest.bench.stores import Stores, stage
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.thin_channel import ThinChannel, thin_channel
from fanfold_server.config import DEFAULT_SCHEMA

_KEY = secrets.token_hex(32)
_SETTLE_SECONDS = 120
_POLL_SECONDS = 0.1
_CHECKED_READERS = 3 * BATCH_SIZE
# A whole lifetime of the post LRU, so that its hit rate does not depend on what ran before.
_FANFOLD_TURN_SECONDS = 5
RIVAL_TURN_SECONDS = 2
_REVISED_POSTS = "SELECT ARRAY(SELECT position FROM fanfold.posts WHERE revision > 0)"


@dataclass
class Contender:
    name: str
    stores: Stores
    pid: int
    address: str
    channel: ThinChannel

    def __post_init__(self) -> None:
        self.posts = calls.random_posts(self.stores.network, plain=self.name != "fanfold")
        # The first draw is slow, and must not fall in a measure.
        next(self.posts)

    def connect(self) -> AbstractAsyncContextManager[ThinChannel]:
        return thin_channel(self.address, _KEY)

    async def cost(self, some: Iterator[calls.Call], in_flight: int = CALLS_IN_FLIGHT) -> Cost:
        """CPU for each of these calls."""
        return await self._metered(some, float("inf"), in_flight)

    async def page_cost(
        self, readers: Sequence[int], batched: bool = False, ranked: bool = False
    ) -> Cost:
        """CPU for each first page of random readers, with the live stream's cost included."""
        seconds = _FANFOLD_TURN_SECONDS if self.name == "fanfold" else RIVAL_TURN_SECONDS
        reads = calls.random_batches(readers) if batched else calls.random_pages(readers, ranked)
        async with self._live_stream():
            cost = await self._metered(reads, self.stores.plan.seconds(seconds), CALLS_IN_FLIGHT)
        return cost.each(Cost(0), BATCH_SIZE if batched else 1)

    async def feed(self, read: calls.Call) -> feed_pb2.GetHomeFeedResponse:
        return feed_pb2.GetHomeFeedResponse.FromString(await calls.answer(self.channel, read))

    async def status(self) -> admin_pb2.GetStatusResponse:
        reply = await calls.answer(self.channel, (calls.STATUS, b""))
        return admin_pb2.GetStatusResponse.FromString(reply)

    async def settle(self) -> None:
        for _ in range(int(_SETTLE_SECONDS / _POLL_SECONDS)):
            if not (await self.status()).pending_jobs:
                return
            await asyncio.sleep(_POLL_SECONDS)
        raise CannotRun(f"{self.name}'s fan-out did not settle in {_SETTLE_SECONDS} s")

    async def check(self, readers: Sequence[int], batched: bool = False) -> float:
        """Compares a sample of first pages with SQL, and returns the share that was pulled."""
        await self.settle()
        sample = Random().sample(readers, min(len(readers), _CHECKED_READERS))
        if self.name == "fanfold":
            await self._verify_cache(sample[:BATCH_SIZE])
        reads = list(map(calls.page, sample))
        if batched:
            starts = range(0, len(sample), BATCH_SIZE)
            reads = [calls.batch(sample[start : start + BATCH_SIZE]) for start in starts]
        feeds = []
        for read in reads:
            feeds += truth.feeds_in(read[0], await calls.answer(self.channel, read))
        posts = pulled = 0
        for reader, feed in zip(sample, feeds, strict=True):
            expected, pulled_here = await truth.true_page(self.stores, self.name, reader)
            whose = f"{self.name}'s page for {user_id(reader)}"
            truth.require_same(whose, truth.items_of(feed), expected)
            posts, pulled = posts + len(expected), pulled + pulled_here
        return pulled / posts

    async def _verify_cache(self, readers: Sequence[int]) -> None:
        request = admin_pb2.VerifyFeedsRequest(user_ids=map(user_id, readers))
        reply = await calls.answer(self.channel, (calls.VERIFY, request.SerializeToString()))
        for found in admin_pb2.VerifyFeedsResponse.FromString(reply).differences:
            raise truth.WrongPage(f"the {found.part} of {found.user_id}: {found.description}")

    async def _metered(self, some: Iterator[calls.Call], seconds: float, in_flight: int) -> Cost:
        meter = Meter(self.pid)
        if self.name != "floor":
            meter = await self.stores.meter(self.pid, self.name)
        before = meter.read()
        made = await calls.drive(self.channel, some, truth.require_full, seconds, in_flight)
        return meter.read().each(before, made)

    @asynccontextmanager
    async def _live_stream(self) -> AsyncIterator[None]:
        posts: list[asyncio.Task[bytes]] = []

        async def stream() -> None:
            for post in self.posts:
                posts.append(asyncio.create_task(calls.answer(self.channel, post)))
                await asyncio.sleep(1 / LIVE_POSTS_PER_SECOND)

        streaming = asyncio.create_task(stream())
        try:
            yield
        finally:
            streaming.cancel()
            await asyncio.wait([streaming, *posts])
        await asyncio.gather(*posts)


async def warm_fanfold(stores: Stores, depth: int | None = None) -> None:
    if "fanfold" not in stores.warmed:
        cast = stores.network.cast
        with stage(f"Warming {len(cast.readers):,} readers for Fanfold"):
            async with stores.caches() as caches:
                await Warmer(stores.network, caches, stores.settings).readers(
                    [*cast.readers, *cast.wide_readers], depth or stores.settings.timeline_cap
                )
                # An earlier measure's reposts and replies have changed these posts' counts.
                revised = await stores.postgres.fetchval(_REVISED_POSTS)
                await caches.redis.unlink(list(map(caches.keys.post, revised)))
        stores.warmed.add("fanfold")


def fanfold(stores: Stores, **settings: object) -> AbstractAsyncContextManager[Contender]:
    command = [str(launcher.FANFOLD), "serve", "--listen", "127.0.0.1:0"]
    return _serving("fanfold", stores, command, **settings)


def fanfold_worker(stores: Stores, **settings: object) -> AbstractAsyncContextManager[Child]:
    log = stores.plan.reports / "bench-worker.log"
    return child([launcher.FANFOLD, "worker"], log, _environment(stores, **settings))


@asynccontextmanager
async def baseline(stores: Stores) -> AsyncIterator[Contender]:
    if "baseline" not in stores.warmed:
        with stage(f"Warming {len(stores.network.cast.readers):,} readers for the baseline"):
            await baseline_data.warm(stores.redis, stores.network, SHORT_TIMELINE)
        stores.warmed.add("baseline")
    command = [sys.executable, "-m", "fanfold_loadtest.bench.rivals.baseline"]
    async with _serving("baseline", stores, command) as contender:
        yield contender


def floor(stores: Stores, reply: bytes) -> AbstractAsyncContextManager[Contender]:
    command = [sys.executable, "-m", "fanfold_loadtest.bench.rivals.floor", reply.hex()]
    return _serving("floor", stores, command)


@asynccontextmanager
async def _serving(
    name: str, stores: Stores, command: Sequence[str | Path], **settings: object
) -> AsyncIterator[Contender]:
    log = stores.plan.reports / f"bench-{name}.log"
    async with child(command, log, _environment(stores, **settings)) as server:
        address = (await server.read_line()).split()[-1]
        async with thin_channel(address, _KEY) as channel:
            yield Contender(name, stores, server.pid, address, channel)


def _environment(stores: Stores, **settings: object) -> dict[str, str]:
    usual = {
        "postgres_url": stores.postgres_url,
        "postgres_schema": DEFAULT_SCHEMA,
        "redis_url": stores.redis_url,
        "read_keys": _KEY,
        "write_keys": _KEY,
        "admin_keys": _KEY,
        "celebrity_threshold": CELEBRITY_THRESHOLD,
        "refresh_rate": 0,
        "overload_seconds": 0,
    }
    return launcher.environment(**(usual | settings))
