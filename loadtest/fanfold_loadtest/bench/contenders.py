"""The gRPC servers under test: starting them, metering them, and checking their pages."""

import asyncio
import secrets
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, cast

import grpc

from fanfold.v1 import admin_pb2
from fanfold.v1.admin_pb2_grpc import AdminServiceStub
from fanfold.v1.feed_pb2 import CreatePostRequest, GetHomeFeedRequest, GetHomeFeedResponse
from fanfold.v1.feed_pb2_grpc import FeedServiceStub
from fanfold_loadtest import launcher
from fanfold_loadtest.bench import go_programs, truth
from fanfold_loadtest.bench.children import Child, child
from fanfold_loadtest.bench.cpu import Cost, Meter
from fanfold_loadtest.bench.data import new_posts, rival_keys
from fanfold_loadtest.bench.data.network import user_id
from fanfold_loadtest.bench.data.warming import Warmer
from fanfold_loadtest.bench.plan import (
    CELEBRITY_THRESHOLD,
    CHECKED_READERS,
    LIVE_POSTS_PER_SECOND,
    PAGE_SIZE,
)
from fanfold_loadtest.bench.services import Services
from fanfold_loadtest.bench.stores import Stores, stage
from fanfold_loadtest.errors import CannotRun
from fanfold_server.infra.settings import DEFAULT_SCHEMA

KEY = secrets.token_hex(32)
CALL_OPTIONS: dict[str, Any] = {"metadata": [("authorization", f"Bearer {KEY}")], "timeout": 90}
_SETTLE_SECONDS = 120
_POLL_SECONDS = 0.1
_AUDITED_READERS = 16

_Posts = Callable[[], Iterable[CreatePostRequest]]
FirstPages = Callable[[Sequence[int]], Awaitable[list[GetHomeFeedResponse]]]


async def make_calls(calls: Iterable[Callable[[], Awaitable[object]]], in_flight: int) -> None:
    """Starts the next call as soon as one is answered."""
    left = iter(calls)

    async def caller() -> None:
        for call in left:
            await call()

    await asyncio.gather(*(caller() for _ in range(in_flight)))


class Contender:
    def __init__(
        self, name: str, stores: Stores, pid: int, address: str, channel: grpc.aio.Channel
    ) -> None:
        """`name` is "fanfold", "floor", "plain" or "tuned", and names its Postgres connections."""
        self.name, self.stores, self.pid, self.address = name, stores, pid, address
        # Of its HTTP port, if it has one.
        self.url = ""
        # The generated stubs are typed as if their channel were not async.
        self._feeds: Any = FeedServiceStub(channel)
        self._admin: Any = AdminServiceStub(channel)
        self.create_post: Any = partial(self._feeds.CreatePost, **CALL_OPTIONS)
        self.live_posts: _Posts = partial(new_posts.random_posts, stores.network)

    def call(self, method: str, request: object) -> Any:
        return getattr(self._feeds, method)(request, **CALL_OPTIONS)

    async def feed(self, reader: int, size: int = PAGE_SIZE, **more: Any) -> GetHomeFeedResponse:
        request = GetHomeFeedRequest(user_id=user_id(reader), page_size=size, **more)
        return cast(GetHomeFeedResponse, await self._feeds.GetHomeFeed(request, **CALL_OPTIONS))

    async def first_pages(self, readers: Sequence[int]) -> list[GetHomeFeedResponse]:
        return [await self.feed(reader) for reader in readers]

    async def status(self) -> admin_pb2.GetStatusResponse:
        """The others have no work left once their calls are answered."""
        status = admin_pb2.GetStatusResponse()
        if self.name == "fanfold":
            status = await self._admin.GetStatus(admin_pb2.GetStatusRequest(), **CALL_OPTIONS)
        return status

    async def settle(self) -> None:
        for _ in range(int(_SETTLE_SECONDS / _POLL_SECONDS)):
            if not (await self.status()).pending_jobs:
                return
            await asyncio.sleep(_POLL_SECONDS)
        raise CannotRun(f"{self.name}'s fan-out did not settle in {_SETTLE_SECONDS} s")

    async def meter(self) -> Meter:
        if self.name == "floor":
            return Meter(self.pid)
        return await self.stores.meter(self.pid, self.name)

    async def cost(self, calls: Sequence[Callable[[], Awaitable[object]]], in_flight: int) -> Cost:
        """CPU for each of these calls."""
        meter = await self.meter()
        before = meter.read()
        await make_calls(calls, in_flight)
        return meter.read().each(before, len(calls))

    async def audit(self, readers: Sequence[int]) -> None:
        """Waits until every post shows, and has Fanfold audit its cache for some of the readers."""
        await self.settle()
        # A server may keep an outbox this long, and nothing tells when it has let go.
        await asyncio.sleep(self.stores.settings.outbox_cache_seconds)
        if self.name == "fanfold":
            audit = admin_pb2.VerifyFeedsRequest(user_ids=map(user_id, readers[:_AUDITED_READERS]))
            for found in (await self._admin.VerifyFeeds(audit, **CALL_OPTIONS)).differences:
                raise truth.WrongPage(f"the {found.part} of {found.user_id}: {found.description}")

    async def check(self, readers: Sequence[int], read: FirstPages | None = None) -> None:
        """Compares a sample of first pages with SQL, after an audit."""
        sample = Random().sample(readers, min(len(readers), CHECKED_READERS))
        await self.audit(sample)
        for reader, feed in zip(sample, await (read or self.first_pages)(sample), strict=True):
            expected = await truth.true_page(self.stores, reader, is_rival=self.name != "fanfold")
            whose = f"{self.name}'s page for {user_id(reader)}"
            truth.require_same(whose, truth.items_of(feed), expected)

    @asynccontextmanager
    async def live_stream(self) -> AsyncIterator[None]:
        sent: list[Awaitable[object]] = []

        async def stream() -> None:
            started = time.monotonic()
            for post in self.live_posts():
                sent.append(self.create_post(post))
                # By the clock, so that a busy machine does not thin the stream.
                await asyncio.sleep(started + len(sent) / LIVE_POSTS_PER_SECOND - time.monotonic())

        streaming = asyncio.create_task(stream())
        try:
            yield
        finally:
            if not streaming.cancel():
                streaming.result()
        await asyncio.gather(*sent)


async def warm_fanfold(stores: Stores, depth: int | None = None) -> None:
    readers = [*stores.network.cast.readers, *stores.network.cast.wide_readers]
    with stage(f"Warming {len(readers):,} readers for Fanfold"):
        async with stores.caches() as caches:
            warmer = Warmer(stores.network, caches, stores.settings)
            await warmer.readers(readers, depth or stores.settings.timeline_cap)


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
    if not stores.rival_is_warm:
        with stage(f"Warming {len(stores.network.cast.readers):,} readers for the Go service"):
            await rival_keys.warm(stores.redis, stores.network, stores.settings.max_outboxes)
        stores.rival_is_warm = True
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
        async with grpc.aio.insecure_channel(address) as channel:
            contender = Contender(name, stores, server.pid, address, channel)
            if "http_listen" in settings:
                contender.url = (await server.read_line()).split()[-1]
            yield contender


def environment(services: Services, **settings: object) -> dict[str, str]:
    usual = {
        "postgres_url": services.postgres_url,
        "postgres_schema": DEFAULT_SCHEMA,
        "redis_url": services.redis_url,
        "read_keys": KEY,
        "write_keys": KEY,
        "admin_keys": KEY,
        "metrics_listen": "127.0.0.1:0",
        "celebrity_threshold": CELEBRITY_THRESHOLD,
        "refresh_rate": 0,
        "overload_seconds": 0,
    }
    return launcher.environment(**(usual | settings))
