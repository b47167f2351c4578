"""The gRPC servers under test: starting them, metering them, and checking their pages."""

import asyncio
import secrets
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random

from fanfold.v1 import admin_pb2
from fanfold.v1.feed_pb2 import GetHomeFeedResponse
from fanfold_loadtest import launcher
from fanfold_loadtest.bench import calls, go_programs, truth
from fanfold_loadtest.bench.children import Child, child
from fanfold_loadtest.bench.cpu import Cost, Meter
from fanfold_loadtest.bench.data import rival_keys
from fanfold_loadtest.bench.data.network import user_id
from fanfold_loadtest.bench.data.warming import Warmer
from fanfold_loadtest.bench.plan import BATCH_SIZE, CELEBRITY_THRESHOLD, LIVE_POSTS_PER_SECOND
from fanfold_loadtest.bench.stores import Stores, stage
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.thin_channel import ThinChannel, thin_channel
from fanfold_server.config import DEFAULT_SCHEMA

KEY = secrets.token_hex(32)
_SETTLE_SECONDS = 120
_POLL_SECONDS = 0.1
_CHECKED_READERS = 3 * BATCH_SIZE
_REVISED_POSTS = "SELECT ARRAY(SELECT position FROM fanfold.posts WHERE revision > 0)"

FirstPages = Callable[[Sequence[int]], Awaitable[list[GetHomeFeedResponse]]]


@dataclass
class Contender:
    # "fanfold", "floor", "plain" or "tuned". It is also the name of its Postgres connections.
    name: str
    stores: Stores
    pid: int
    address: str
    channel: ThinChannel

    async def meter(self) -> Meter:
        if self.name == "floor":
            return Meter(self.pid)
        return await self.stores.meter(self.pid, self.name)

    async def cost(self, some: Sequence[calls.Call], in_flight: int) -> tuple[Cost, list[bytes]]:
        """CPU for each of these calls, and their replies."""
        meter = await self.meter()
        before = meter.read()
        replies = await calls.answer_all(self.channel, some, in_flight)
        return meter.read().each(before, len(some)), replies

    async def feed(self, read: calls.Call) -> GetHomeFeedResponse:
        return GetHomeFeedResponse.FromString(await calls.answer(self.channel, read))

    async def first_pages(self, readers: Sequence[int]) -> list[GetHomeFeedResponse]:
        return [await self.feed(calls.page(reader)) for reader in readers]

    async def status(self) -> admin_pb2.GetStatusResponse:
        reply = await calls.answer(self.channel, (calls.STATUS, b""))
        return admin_pb2.GetStatusResponse.FromString(reply)

    async def settle(self) -> None:
        for _ in range(int(_SETTLE_SECONDS / _POLL_SECONDS)):
            if not (await self.status()).pending_jobs:
                return
            await asyncio.sleep(_POLL_SECONDS)
        raise CannotRun(f"{self.name}'s fan-out did not settle in {_SETTLE_SECONDS} s")

    async def check(self, readers: Sequence[int], read: FirstPages | None = None) -> float:
        """Compares a sample of first pages with SQL, and returns the share that was pulled."""
        await self.settle()
        # A server may keep an outbox this long, and nothing tells when it has let go.
        await asyncio.sleep(self.stores.settings.outbox_cache_seconds)
        sample = Random().sample(readers, min(len(readers), _CHECKED_READERS))
        is_rival = self.name != "fanfold"
        if not is_rival:
            await self._verify_cache(sample[:BATCH_SIZE])
        posts = pulled = 0
        for reader, feed in zip(sample, await (read or self.first_pages)(sample), strict=True):
            expected, pulled_here = await truth.true_page(self.stores, reader, is_rival=is_rival)
            whose = f"{self.name}'s page for {user_id(reader)}"
            truth.require_same(whose, truth.items_of(feed), expected)
            posts, pulled = posts + len(expected), pulled + pulled_here
        return pulled / posts

    async def _verify_cache(self, readers: Sequence[int]) -> None:
        request = admin_pb2.VerifyFeedsRequest(user_ids=map(user_id, readers))
        reply = await calls.answer(self.channel, (calls.VERIFY, request.SerializeToString()))
        for found in admin_pb2.VerifyFeedsResponse.FromString(reply).differences:
            raise truth.WrongPage(f"the {found.part} of {found.user_id}: {found.description}")

    @cached_property
    def _posts(self) -> Iterator[calls.Call]:
        return calls.random_posts(self.stores.network)

    @asynccontextmanager
    async def live_stream(self) -> AsyncIterator[None]:
        sent: list[asyncio.Task[bytes]] = []

        async def stream() -> None:
            clock = asyncio.get_running_loop().time
            started = clock()
            for post in self._posts:
                sent.append(asyncio.create_task(calls.answer(self.channel, post)))
                # By the clock, so that a busy machine does not thin the stream.
                await asyncio.sleep(started + len(sent) / LIVE_POSTS_PER_SECOND - clock())

        streaming = asyncio.create_task(stream())
        try:
            yield
        finally:
            streaming.cancel()
            await asyncio.wait([streaming, *sent])
        await asyncio.gather(*sent)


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


def fanfold(
    stores: Stores, program: Path = launcher.FANFOLD, **settings: object
) -> AbstractAsyncContextManager[Contender]:
    return _serving("fanfold", stores, [program, "serve", "--listen", "127.0.0.1:0"], **settings)


def fanfold_worker(stores: Stores, **settings: object) -> AbstractAsyncContextManager[Child]:
    log = stores.plan.reports / "bench-worker.log"
    return child([launcher.FANFOLD, "worker"], log, environment(stores, **settings))


@asynccontextmanager
async def rival(stores: Stores, name: str) -> AsyncIterator[Contender]:
    """The Go service, "plain" or "tuned". The two share their keys and their posts."""
    if "rival" not in stores.warmed:
        with stage(f"Warming {len(stores.network.cast.readers):,} readers for the Go service"):
            await rival_keys.warm(stores.redis, stores.network, stores.settings.max_outboxes)
        stores.warmed.add("rival")
    program = go_programs.built(stores.plan.work_dir) / "rival"
    async with _serving(name, stores, [program, f"-tuned={name == 'tuned'}"]) as contender:
        yield contender


def floor(stores: Stores, reply: bytes) -> AbstractAsyncContextManager[Contender]:
    command = [sys.executable, "-m", "fanfold_loadtest.bench.floor", reply.hex()]
    return _serving("floor", stores, command)


@asynccontextmanager
async def _serving(
    name: str, stores: Stores, command: Sequence[str | Path], **settings: object
) -> AsyncIterator[Contender]:
    log = stores.plan.reports / f"bench-{name}.log"
    env = environment(stores, **settings) | {"PGAPPNAME": name}
    async with child(command, log, env) as server:
        address = (await server.read_line()).split()[-1]
        async with thin_channel(address, KEY) as channel:
            yield Contender(name, stores, server.pid, address, channel)


def environment(stores: Stores, **settings: object) -> dict[str, str]:
    usual = {
        "postgres_url": stores.postgres_url,
        "postgres_schema": DEFAULT_SCHEMA,
        "redis_url": stores.redis_url,
        "read_keys": KEY,
        "write_keys": KEY,
        "admin_keys": KEY,
        "metrics_listen": "127.0.0.1:0",
        "celebrity_threshold": CELEBRITY_THRESHOLD,
        "refresh_rate": 0,
        "overload_seconds": 0,
    }
    return launcher.environment(**(usual | settings))
