"""One unbroken stream of ranked first pages, while the ranker is stopped and started."""

import asyncio
import math
import signal
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TextIO

from grpc import StatusCode

from fanfold import AsyncClient
from fanfold.v1.feed_pb2 import FEED_ORDER_RANKED, GetHomeFeedRequest, GetHomeFeedResponse
from fanfold_loadtest import seeding
from fanfold_loadtest.chaos.installation import Command, installed
from fanfold_loadtest.content import post_text
from fanfold_loadtest.launcher import environment
from fanfold_loadtest.open_loop import offer
from fanfold_loadtest.ranker_faults.phases import OUTAGES, Phase, Read, split_into_phases
from fanfold_loadtest.thin_channel import Reply, thin_channel

_READ = "/fanfold.v1.FeedService/GetHomeFeed"
_PAGE_SIZE = 20
_AUTHORS = [f"author-{number}" for number in range(100)]
# Together, more than a ranked scroll's 500 candidates.
_FOLLOWS_EACH, _POSTS_EACH = 50, 12
_REACTIONS_PER_READER = 2
# How much longer a phase may last while no read shows its effect.
_PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class Options:
    model: Path
    rate: float
    phase_seconds: float
    readers: int
    deadline_seconds: float


async def run(options: Options, log: TextIO) -> tuple[list[Phase], int]:
    """Returns the phases, and how many reads had no answer at all."""
    async with AsyncExitStack() as stack:
        command = ["ranker", "--model", str(options.model), "--listen"]
        ranker = Command([*command, "127.0.0.1:0"], environment(), log)
        stack.push_async_callback(ranker.kill)
        ranker_address = (await ranker.start()).split()[-1]
        ranker.arguments = [*command, ranker_address]
        site = await stack.enter_async_context(installed({"ranker_address": ranker_address}, log))
        readers = [f"reader-{number}" for number in range(options.readers)]
        await _seed(site.address, readers)
        return await _measure(site.address, readers, ranker, options)


async def _seed(address: str, readers: list[str]) -> None:
    rng = Random(0)
    async with AsyncClient(address) as client:
        await seeding.add_follows(
            client,
            ((user, author) for user in readers for author in rng.sample(_AUTHORS, _FOLLOWS_EACH)),
        )
        posts = await seeding.map_concurrently(
            lambda author: client.create_post(author, post_text(rng)), _AUTHORS * _POSTS_EACH
        )
        await seeding.map_concurrently(
            lambda user: client.react(user, rng.choice(posts).post.post_id),
            readers * _REACTIONS_PER_READER,
        )
        await seeding.settle(client)
        await seeding.warm(client, readers)
        await seeding.map_concurrently(
            lambda user: client.get_home_feed(user, order=FEED_ORDER_RANKED), readers
        )


async def _measure(
    address: str, readers: list[str], ranker: Command, options: Options
) -> tuple[list[Phase], int]:
    rng, reads, faults = Random(0), list[Read](), _Faults(ranker, options.phase_seconds)

    def next_call() -> tuple[str, bytes]:
        user = rng.choice(readers)
        request = GetHomeFeedRequest(user_id=user, page_size=_PAGE_SIZE, order=FEED_ORDER_RANKED)
        return _READ, request.SerializeToString()

    def note(due: float, seconds: float, reply: Reply) -> None:
        page = GetHomeFeedResponse.FromString(
            reply.message if reply.status is StatusCode.OK else b""
        )
        failure = ""
        if reply.status is not StatusCode.OK:
            failure = reply.status.name
        elif len(page.items) < _PAGE_SIZE:
            failure = "a short page"
        elif seconds > options.deadline_seconds:
            failure = "too late"
        reads.append(Read(due, seconds, failure, bool(page.degraded)))
        faults.observe(reads[-1])

    async with thin_channel(address) as channel:
        injecting = asyncio.create_task(faults.inject())
        try:
            outcome = await offer(
                [channel],
                next_call,
                options.rate,
                seconds=math.inf,
                timeout=options.deadline_seconds,
                on_reply=note,
                until=injecting.done,
            )
            return split_into_phases(reads, await injecting), outcome.offered - len(reads)
        finally:
            injecting.cancel()


class _Faults:
    def __init__(self, ranker: Command, phase_seconds: float) -> None:
        self._ranker = ranker
        self._phase_seconds = phase_seconds
        self._starts: dict[str, float] = {}
        self._has_shown = asyncio.Event()

    def observe(self, read: Read) -> None:
        phase, start = next(reversed(self._starts.items()), ("", math.inf))
        if read.due >= start and not read.failure and read.degraded == (phase in OUTAGES):
            self._has_shown.set()

    async def inject(self) -> dict[str, float]:
        """Returns when each phase began."""
        async with self._phase("healthy"):
            pass
        async with self._phase("frozen"):
            self._ranker.send_signal(signal.SIGSTOP)
        async with self._phase("thawed"):
            self._ranker.send_signal(signal.SIGCONT)
        async with self._phase("killed"):
            await self._ranker.kill()
        async with self._phase("restarted"):
            await self._ranker.start()
        return self._starts

    @asynccontextmanager
    async def _phase(self, name: str) -> AsyncIterator[None]:
        self._starts[name] = start = time.monotonic()
        self._has_shown.clear()
        yield
        await asyncio.sleep(start + self._phase_seconds - time.monotonic())
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_shown.wait(), _PATIENCE_SECONDS)
