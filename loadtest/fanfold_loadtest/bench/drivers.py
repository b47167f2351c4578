"""Sends first-page reads to a server: from Go, or through the async Python client."""

import asyncio
import base64
import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from random import Random
from typing import Any, NamedTuple

from fanfold import AsyncClient
from fanfold.v1.feed_pb2 import GetHomeFeedResponse
from fanfold_loadtest.bench import contenders, go_programs, truth
from fanfold_loadtest.bench.children import Child, child
from fanfold_loadtest.bench.contenders import Contender
from fanfold_loadtest.bench.cpu import Cost
from fanfold_loadtest.bench.data.network import user_id
from fanfold_loadtest.bench.plan import CALLS_IN_FLIGHT, PAGE_SIZE
from fanfold_loadtest.errors import CannotRun

# A whole lifetime of a post cache, so that its hit rate does not depend on what ran before.
_TURN_SECONDS = 5
_UNCACHED_TURN_SECONDS = 2
# Within the rebuild budget, past which a read that needs Postgres is degraded instead.
POSTGRES_CALLERS = 8


class Load(NamedTuple):
    """A way of reading first pages. Each call is for readers drawn at random."""

    driver: "GoDriver | PythonDriver"
    readers: Sequence[int]
    callers: int = CALLS_IN_FLIGHT
    # 0 for GetHomeFeed, and otherwise the size of a BatchGetHomeFeeds.
    batch_size: int = 0
    ranked: bool = False
    # The rest are for the Go driver. With `feeds`, each reader reads theirs by GetFeed.
    feeds: Sequence[str] = ()
    popular: bool = False
    # Filters the home feed.
    label: str = ""
    # If not 0, each reader reads their badge instead, which must show this count.
    unread: int = 0
    # Values of Include, for the home feed.
    include: Sequence[int] = ()

    def only(self, places: Sequence[int]) -> "Load":
        """With the readers, and their feeds, at these places."""
        return self._replace(
            readers=[self.readers[at] for at in places],
            feeds=[self.feeds[at] for at in places if self.feeds],
        )

    async def page_cost(self) -> Cost:
        """One turn: CPU for each page, with the live stream's cost included."""
        server = self.driver.server
        seconds = _TURN_SECONDS if server.name in ("fanfold", "tuned") else _UNCACHED_TURN_SECONDS
        meter = await server.meter()
        before = meter.read()
        async with server.live_stream():
            pages = await self.driver.closed_loop(self, server.stores.plan.seconds(seconds))
        cost = meter.read().each(before, pages)
        # Or the last fan-outs would run in the next contender's turn.
        await server.settle()
        return cost

    async def check(self) -> None:
        """The checked pages are read in the same way as the measured ones."""
        await self.driver.server.check(self.readers, partial(self.driver.first_pages, self))


@dataclass
class GoDriver:
    """The program in go/driver."""

    server: Contender
    process: Child
    # For each closed loop with a filter, the share of its pages that were full.
    full_shares: list[float] = field(default_factory=list)

    async def closed_loop(self, load: Load, seconds: float) -> int:
        """Returns how many pages were read."""
        outcome = _faultless(await self.order(load, seconds=seconds))
        pages = int(outcome["Pages"] + outcome["ShortPages"])
        if load.label:
            self.full_shares.append(outcome["Pages"] / pages)
        return pages

    async def each_page(self, load: Load) -> list[GetHomeFeedResponse]:
        """Every reader's page, a few at a time, so that the server can fill its caches."""
        places, pages = range(len(load.readers)), list[GetHomeFeedResponse]()
        step = load.batch_size or POSTGRES_CALLERS
        for start in places[::step]:
            some = load.only(places[start : start + step])
            pages += await self.first_pages(some, some.readers)
        return pages

    async def first_pages(self, load: Load, readers: Sequence[int]) -> list[GetHomeFeedResponse]:
        outcome = _faultless(await self.order(load._replace(readers=readers, callers=0)))
        return [GetHomeFeedResponse.FromString(base64.b64decode(it)) for it in outcome["Feeds"]]

    async def order(self, load: Load, **more: float) -> dict[str, Any]:
        order = {"readers": list(map(user_id, load.readers)), "callers": load.callers, **more}
        order |= {"pageSize": PAGE_SIZE, "batchSize": load.batch_size, "ranked": load.ranked}
        order |= {"feeds": load.feeds, "popular": load.popular, "label": load.label}
        order |= {"unread": load.unread, "include": load.include}
        self.process.write_line(json.dumps(order))
        return dict(json.loads(await self.process.read_line()))


def _faultless(outcome: dict[str, Any]) -> dict[str, Any]:
    if outcome["WrongPage"]:
        raise truth.WrongPage(outcome["WrongPage"])
    if outcome["Failure"]:
        raise CannotRun(f"a read failed: {outcome['Failure']}")
    return outcome


@dataclass
class PythonDriver:
    """Single chronological reads through the async client, from the benchmark's own process."""

    server: Contender
    client: AsyncClient

    async def closed_loop(self, load: Load, seconds: float) -> int:
        end, rng = time.monotonic() + seconds, Random()

        async def caller() -> int:
            pages = 0
            while time.monotonic() < end:
                truth.require_full(await self._read(rng.choice(load.readers)))
                pages += 1
            return pages

        return sum(await asyncio.gather(*(caller() for _ in range(load.callers))))

    async def first_pages(self, load: Load, readers: Sequence[int]) -> list[GetHomeFeedResponse]:
        return await asyncio.gather(*map(self._read, readers))

    async def _read(self, reader: int) -> GetHomeFeedResponse:
        return await self.client.get_home_feed(user_id(reader), page_size=PAGE_SIZE)


@asynccontextmanager
async def go_driver(
    server: Contender, client: bool = False, http_encoding: str = ""
) -> AsyncIterator[GoDriver]:
    """It calls through a generated stub or, with `client`, through Fanfold's Go client.

    With `http_encoding`, "proto" or "json", the stub's calls go over HTTP.
    """
    plan = server.stores.plan
    program = go_programs.built(plan.work_dir) / "driver"
    address = server.url if http_encoding else server.address
    command = [str(program), f"-address={address}", f"-client={client}", f"-http={http_encoding}"]
    env = contenders.environment(server.stores)
    async with child(command, plan.reports / "bench-driver.log", env) as process:
        yield GoDriver(server, process)
