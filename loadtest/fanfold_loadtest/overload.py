"""`python -m fanfold_loadtest.overload`: what a server does with three times what it can serve."""

import asyncio
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Annotated, NamedTuple

import psutil
import typer
import uvloop
from grpc import StatusCode

from fanfold import AsyncClient
from fanfold.v1 import feed_pb2
from fanfold_loadtest import seeding, shipped_clients
from fanfold_loadtest.command import Reports, run_command
from fanfold_loadtest.content import post_text
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.launcher import own_server
from fanfold_loadtest.open_loop import offer
from fanfold_loadtest.thin_channel import ThinChannel, thin_channel

_READ = "/fanfold.v1.FeedService/GetHomeFeed"
_POST = "/fanfold.v1.FeedService/CreatePost"
_READERS = [f"reader-{number}" for number in range(1_000)]
_AUTHORS = [f"author-{number}" for number in range(1_000)]
_FOLLOWS_EACH = 50
_CONNECTIONS = 4
_WARM_UP_SECONDS = 2
# A server keeps shedding load until its queue has stayed short for this long.
_REST_SECONDS = 2.2
# Enough callers that there is always a queue, and too few for it to be shed or to overflow.
_LEAST_CALLERS, _MOST_CALLERS, _QUEUE_SHARE_OF_DEADLINE = 16, 900, 0.17
_LEAST_GOODPUT_SHARE = 0.9
_LEAST_SERVED_SHARE = 0.99
# A full queue alone grows the server's memory by about a tenth.
_MOST_MEMORY_GROWTH = 1.25

NextCall = Callable[[], tuple[str, bytes]]


class Round(NamedTuple):
    """Rates are per second. Goodput counts the calls that succeed within their deadline."""

    # Measured just before the overload, since a shared machine's speed drifts.
    best_goodput: float
    offered: float
    goodput: float
    refused_with_hint: float
    other_failures: dict[str, int]
    read_p99_ms: float | None
    server_mb: float

    def row(self) -> str:
        p99 = "" if self.read_p99_ms is None else f"read p99 {self.read_p99_ms:5.0f} ms  "
        return (
            f"best {self.best_goodput:5.0f}/s  offered {self.offered:6.0f}/s  "
            f"goodput {self.goodput:5.0f}/s  hinted {self.refused_with_hint:5.0f}/s  "
            f"{p99}{self.server_mb:4.0f} MB  {self.other_failures or ''}"
        )


def goodput_share(rounds: list[Round]) -> float:
    return fmean(it.goodput for it in rounds) / fmean(it.best_goodput for it in rounds)


def problems(rounds: list[Round], client_outcomes: Mapping[str, int]) -> list[str]:
    found = []
    if (share := goodput_share(rounds)) < _LEAST_GOODPUT_SHARE:
        found.append(f"goodput fell to {share:.0%} of its best")
    # A full queue that drains quickly is not shed, so drops alone can carry the excess.
    if not all(it.refused_with_hint or it.other_failures.get("CANCELLED") for it in rounds):
        found.append("a round had no refused or dropped call")
    if any("RESOURCE_EXHAUSTED" in it.other_failures for it in rounds):
        found.append("a call was refused with no hint")
    if rounds[-1].server_mb > max(it.server_mb for it in rounds[:3]) * _MOST_MEMORY_GROWTH:
        found.append("the server's memory grew")
    if "CANCELLED" in client_outcomes:
        found.append("the Python clients reported CANCELLED")
    elif shipped_clients.DROPPED not in client_outcomes and all(
        it.other_failures.get("CANCELLED") for it in rounds
    ):
        found.append("calls were dropped, but the Python clients met no drop")
    return found


async def _seed(address: str, rng: Random) -> None:
    async with AsyncClient(address) as client:
        follows = (
            (user, author) for user in _READERS for author in rng.sample(_AUTHORS, _FOLLOWS_EACH)
        )
        await seeding.add_follows(client, follows)
        await seeding.map_concurrently(
            lambda author: client.create_post(author, post_text(rng)), _AUTHORS
        )
        await seeding.settle(client)
        await seeding.warm(client, _READERS)


def _mix(rng: Random, reads_per_post: int) -> NextCall:
    reads = [
        (_READ, feed_pb2.GetHomeFeedRequest(user_id=user).SerializeToString()) for user in _READERS
    ]
    posts = [
        (
            _POST,
            feed_pb2.CreatePostRequest(author_id=author, text=post_text(rng)).SerializeToString(),
        )
        for author in _AUTHORS
    ]
    return lambda: rng.choice(reads if rng.randrange(reads_per_post + 1) else posts)


async def _best_goodput(
    channels: list[ThinChannel], mix: NextCall, about: float, seconds: float, deadline: float
) -> float:
    """Measures with callers who wait for replies, so the server is busy but refuses nothing."""
    await asyncio.sleep(_REST_SECONDS)
    counted_from = time.monotonic() + _WARM_UP_SECONDS / 2
    end, statuses = counted_from + seconds, Counter[StatusCode]()

    async def keep_calling(channel: ThinChannel) -> None:
        while time.monotonic() < end:
            # With this much time left, a short queue is not shed.
            reply = await channel.call(*mix(), 10 * deadline)
            statuses[reply.status] += counted_from <= time.monotonic() < end

    queued = round(about * deadline * _QUEUE_SHARE_OF_DEADLINE)
    callers = min(max(queued, _LEAST_CALLERS), _MOST_CALLERS)
    await asyncio.gather(*(keep_calling(channels[n % len(channels)]) for n in range(callers)))
    if statuses[StatusCode.OK] < _LEAST_SERVED_SHARE * statuses.total():
        raise CannotRun(f"the best goodput is not known, since calls failed: {dict(statuses)}")
    return statuses[StatusCode.OK] / seconds


async def _overload(
    channels: list[ThinChannel], mix: NextCall, best: float, seconds: float, deadline: float
) -> Round:
    outcome = await offer(channels, mix, 3 * best, seconds, _WARM_UP_SECONDS, deadline)
    outcome.failures["RESOURCE_EXHAUSTED"] -= outcome.hinted
    (server,) = psutil.Process().children()
    return Round(
        best,
        outcome.offered / seconds,
        outcome.delivered / seconds,
        outcome.hinted / seconds,
        {status: round(count / seconds) for status, count in (+outcome.failures).items()},
        outcome.percentile_ms(_READ, 0.99) if _READ in outcome.latencies else None,
        server.memory_info().rss / 2**20,
    )


async def _measure(
    address: str, round_count: int, seconds: float, deadline: float, reads_per_post: int
) -> tuple[list[Round], Mapping[str, int]]:
    rng = Random(0)
    await _seed(address, rng)
    # Real callers have machines of their own, so this one takes only the CPU that is left over.
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    async with AsyncExitStack() as stack:
        channels = [
            await stack.enter_async_context(thin_channel(address)) for _ in range(_CONNECTIONS)
        ]
        mix, rounds, clients = _mix(rng, reads_per_post), list[Round](), Counter[str]()
        best = await _best_goodput(channels, mix, 0, 1, deadline)
        for _ in range(round_count):
            best = await _best_goodput(channels, mix, best, seconds, deadline)
            async with shipped_clients.calling(address, "app", deadline) as outcomes:
                rounds.append(await _overload(channels, mix, best, seconds, deadline))
            clients += outcomes
            print(rounds[-1].row(), flush=True)
        return rounds, clients


def main(
    rounds: Annotated[int, typer.Option(min=1, max=100, help="Times to overload the server.")] = 15,
    seconds: Annotated[
        float, typer.Option(min=1, max=300, help="The length of each measurement.")
    ] = 3,
    deadline: Annotated[
        float, typer.Option(min=0.05, max=30, help="The seconds that each call may take.")
    ] = 2,
    reads_per_post: Annotated[int, typer.Option(min=0, help="0 offers posts alone.")] = 15,
    reports: Reports = Path("reports"),
) -> None:
    """Offer a server three times what it can serve, and check that it keeps its goodput."""
    reports.mkdir(parents=True, exist_ok=True)
    try:
        with (
            TemporaryDirectory() as folder,
            own_server(Path(folder), reports / "server.log") as address,
        ):
            done, clients = uvloop.run(_measure(address, rounds, seconds, deadline, reads_per_post))
    except CannotRun as error:
        typer.echo(f"The run stopped: {error}", err=True)
        raise typer.Exit(2) from None
    report = {"rounds": [it._asdict() for it in done], "clients": clients}
    (reports / "overload.json").write_text(json.dumps(report, indent=1))
    print(f"At three times its best, the server kept {goodput_share(done):.0%} of its goodput.")
    print(f"The Python clients, with no retries, got: {dict(clients)}")
    if found := problems(done, clients):
        sys.exit("FAILED: " + "; ".join(found))


if __name__ == "__main__":
    run_command(main, "fanfold_loadtest.overload")
