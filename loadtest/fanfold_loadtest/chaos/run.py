"""Seeds an installation, and then for each fault: load, break, recover, audit."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import TextIO

from fanfold import AsyncClient, FanfoldError
from fanfold_loadtest import seeding
from fanfold_loadtest.chaos.audit import audit
from fanfold_loadtest.chaos.calls import DEADLINE_SECONDS, Tally
from fanfold_loadtest.chaos.consumer import Consumer, consuming
from fanfold_loadtest.chaos.faults import FAULTS
from fanfold_loadtest.chaos.fleet_faults import FLEET_FAULTS
from fanfold_loadtest.chaos.installation import installed
from fanfold_loadtest.chaos.ledger import Ledger
from fanfold_loadtest.chaos.load import Load
from fanfold_loadtest.chaos.recovery import CALM_SECONDS, recovered_at
from fanfold_loadtest.chaos.report import HEADING, Outcome, Round
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.fleet_installation import running_fleet
from fanfold_loadtest.graph import Graph, generate_edges
from fanfold_loadtest.report import say

_USERS = 120
_THRESHOLD = 24
_SEEDED_POSTS = 200
# Limits scaled down to the graph, so that readers meet floors, deferred outboxes and Bloom filters.
_SETTINGS = {
    "celebrity_threshold": _THRESHOLD,
    "timeline_cap": 100,
    "max_outboxes": 20,
    "exact_follows": 30,
}
_CHECK_SECONDS = 120
_CATCH_UP_SECONDS = 30

# Causes a fault. Its last argument is the length of the outage, in seconds.
Cause = Callable[[Load, float], Awaitable[None]]


@dataclass(frozen=True)
class Options:
    seed: int
    lead_seconds: float
    outage_seconds: float
    recovery_limit_seconds: float
    fleet: bool
    load_share: float


async def run(options: Options, log: TextIO) -> Outcome:
    rng = Random(options.seed)
    edges = list(generate_edges(_USERS, _THRESHOLD, rng))
    users, ledger, rounds = Graph(edges).users(), Ledger(edges), []
    async with (
        (_on_a_fleet if options.fleet else _on_one_machine)(log) as (address, faults),
        AsyncClient(address, timeout=DEADLINE_SECONDS, max_attempts=1) as client,
        AsyncExitStack() as stack,
    ):
        load = Load(client, ledger, users, rng, options.load_share)
        consumer = await stack.enter_async_context(consuming(address, load.events))
        await _seed(address, load, edges, users)
        say(HEADING)
        for fault, cause in faults.items():
            rounds.append(result := Round(fault))
            await _endure(result, cause, client, load, options)
            if result.recovered_seconds is not None:
                await _check(result, client, ledger, users, load, consumer)
            say(result.row())
            # Stop here, since a later fault's damage could not be told apart from this one's.
            if result.problems:
                break
    sizes = len(users), len(edges), len(ledger.posts)
    return Outcome(options.seed, *sizes, rounds, load.events.counts(), consumer.resumes)


@asynccontextmanager
async def _on_one_machine(log: TextIO) -> AsyncIterator[tuple[str, dict[str, Cause]]]:
    async with installed(_SETTINGS, log) as it:
        yield it.address, {name: partial(fault, it) for name, fault in FAULTS.items()}


@asynccontextmanager
async def _on_a_fleet(log: TextIO) -> AsyncIterator[tuple[str, dict[str, Cause]]]:
    with TemporaryDirectory(prefix="fanfold-chaos-") as folder:
        # The ledger makes no allowance for a deleted post in the other server's LRU.
        settings = _SETTINGS | {"post_lru_seconds": 0}
        async with running_fleet(Path(folder), Path(log.name).parent, **settings) as it:

            def cause(name: str, _: Load, outage_seconds: float) -> Awaitable[None]:
                return asyncio.to_thread(FLEET_FAULTS[name], it, outage_seconds)

            yield it.address, {name: partial(cause, name) for name in FLEET_FAULTS}


async def _seed(address: str, load: Load, edges: list[tuple[str, str]], users: list[str]) -> None:
    tally = Tally()
    try:
        async with asyncio.timeout(_CHECK_SECONDS), AsyncClient(address) as client:
            await seeding.add_follows(client, edges)
            await seeding.map_concurrently(load.post, [tally] * _SEEDED_POSTS)
            await seeding.settle(client)
            await seeding.warm(client, users)
            await seeding.map_concurrently(lambda reader: reader.refresh(tally), load.refreshers)
    except TimeoutError:
        raise CannotRun(f"seeding took over {_CHECK_SECONDS} s") from None
    if problems := tally.problems + tally.leaks:
        raise CannotRun(f"before any fault, {problems[0]}")


async def _endure(
    result: Round, cause: Cause, client: AsyncClient, load: Load, options: Options
) -> None:
    tally, stop = Tally(), asyncio.Event()
    flowing = asyncio.create_task(load.run(tally, stop))
    limit = options.recovery_limit_seconds
    try:
        await asyncio.sleep(options.lead_seconds)
        began = time.monotonic()
        async with asyncio.timeout(options.outage_seconds + limit + _CHECK_SECONDS):
            await cause(load, options.outage_seconds)
            result.down_seconds = time.monotonic() - began
            async with asyncio.timeout(limit + CALM_SECONDS):
                recovered = await recovered_at(client, tally)
            stop.set()
            await flowing
        result.recovered_seconds = recovered - began
    except TimeoutError:
        result.problems.append(f"no recovery within {limit:g} s, from {tally.last_kind}")
    finally:
        flowing.cancel()
        await asyncio.wait([flowing])
    result.calls, result.errors, result.degraded = tally.calls, dict(tally.errors), tally.degraded
    result.problems += dict.fromkeys(tally.problems + tally.leaks)


async def _check(
    result: Round,
    client: AsyncClient,
    ledger: Ledger,
    users: list[str],
    load: Load,
    consumer: Consumer,
) -> None:
    try:
        async with asyncio.timeout(_CHECK_SECONDS):
            await seeding.settle(client)
            result.items_checked, problems = await audit(client, ledger, users, load.refreshers)
            last = await load.sign_up(Tally())
            problems += await consumer.verdict(last, _CATCH_UP_SECONDS)
    except TimeoutError:
        problems = [f"the check did not end within {_CHECK_SECONDS} s"]
    except (CannotRun, FanfoldError) as error:
        problems = [f"the check stopped: {error}"]
    result.problems += problems
