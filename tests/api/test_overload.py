"""A server with more than it can do refuses early, and says when to come back."""

import asyncio
import time
from collections import Counter
from contextlib import nullcontext, suppress
from functools import partial

import grpc
import pytest
from grpc import StatusCode
from prometheus_client import REGISTRY

from fanfold.v1 import feed_pb2
from fanfold_loadtest import overload, shipped_clients
from fanfold_loadtest.thin_channel import thin_channel
from fanfold_server.api.admission import Admission, Pace, Probed
from fanfold_server.infra.errors import Overloaded
from fanfold_server.infra.settings import Settings
from tests.support.processes import serving
from tests.support.site import refusal
from tests.support.waiting import PATIENCE_SECONDS, eventually

READ = "/fanfold.v1.FeedService/GetHomeFeed"


def assert_shed(error):
    assert error.code() == StatusCode.RESOURCE_EXHAUSTED
    assert int(error.trailing_metadata()["grpc-retry-pushback-ms"]) > 0


async def test_a_call_does_not_join_a_queue_for_postgres_that_would_outlast_it(site):
    api = await site.start(postgres_connections=1, run_workers=False)
    await api.post("author")

    async with site.tables_locked():
        patient = [asyncio.create_task(api.post("author"))]
        await site.someone_waits_for_a_lock()
        patient.append(asyncio.create_task(api.post("author")))
        first = await refusal(api.post("author", timeout=0.4))

        async def is_shed():
            error = await refusal(api.post("author", timeout=0.4))
            return error.code() == StatusCode.RESOURCE_EXHAUSTED

        await eventually(is_shed)

    await asyncio.gather(*patient)
    assert first.code() == StatusCode.DEADLINE_EXCEEDED
    assert len(await api.profile("author")) == 3


async def test_a_call_that_has_queued_away_the_time_that_it_needs_is_refused(site, monkeypatch):
    api = await site.start(overload_seconds=0, postgres_connections=32)
    async with site.tables_locked():
        await asyncio.gather(*(refusal(api.post("slow", timeout=2)) for _ in range(32)))
    monkeypatch.setattr(Admission, "queue_seconds", 600)

    assert_shed(await refusal(api.post("author", "too late", timeout=2)))
    await api.post("author", "in time")
    monkeypatch.undo()
    assert await api.scroll("author") == ["in time"]


@pytest.mark.parametrize(
    ("wait", "durations", "is_refused"),
    [
        (0.9, [0.2] * 50, True),
        (0.4, [0.2] * 50, False),
        (0.9, [0.1] * 50, False),
        (0.9, [0.002] * 50 + [60], False),
    ],
)
def test_half_a_second_is_too_little_only_for_a_slow_method_behind_a_longer_queue(
    wait, durations, is_refused
):
    admission, pace = Admission(Settings()), Pace()
    admission.observe(time.monotonic(), wait)
    for seconds in durations:
        pace.note(seconds)

    with pytest.raises(Overloaded) if is_refused else nullcontext():
        admission.enter(0.5, usual_seconds=pace.seconds, queued_seconds=admission.queue_seconds)


@pytest.mark.parametrize(
    ("waits", "seconds_left", "share"),
    [
        ([5], 0.5, 0),
        ([0.3, 0.3, 0.01, 0.3, 0.3], 0.5, 0),
        ([0.3, 0.3, 0.3], 0.5, 0.15),
        ([0.3, 0.3, 0.3], 10, 0),
        ([0.3, 0.3, 1.5], None, 0.15),
        ([0.3, 0.3, 0.3, 0.1], 0.5, 0.15),
        ([0.3, 0.3, 0.3, 0.01], 0.5, 0),
        ([0.3, 0.3, Probed.DROPPED, 0.3], 0.5, 0.01),
        ([Probed.DROPPED, 0.3, 0.3, 0.3, 0.3], 0.5, 0.15),
        ([0.3, Probed.TIMED_OUT, Probed.DROPPED], 0.5, 0.15),
    ],
)
def test_only_a_lasting_and_harmful_queue_is_shed_for_a_share_of_the_time(
    monkeypatch, waits, seconds_left, share
):
    now, refused, admission = 100.0, 0, Admission(Settings())
    monkeypatch.setattr(time, "monotonic", lambda: now)
    for wait in waits:
        now += 0.6
        admission.observe(now, *((0, wait) if isinstance(wait, Probed) else (wait,)))
        with suppress(Overloaded):
            admission.enter(seconds_left)

    for _ in range(10_000):
        now += 0.00004
        try:
            admission.enter(seconds_left)
        except Overloaded:
            refused += 1
        else:
            admission.leave()

    assert refused / 10_000 == pytest.approx(share, abs=0.003)


@pytest.mark.extended
async def test_a_flooded_server_sheds_with_a_hint_serves_on_and_recovers(tmp_path):
    request = feed_pb2.GetHomeFeedRequest(user_id="reader").SerializeToString()
    statuses, give_up_at = Counter(), time.monotonic() + 2 * PATIENCE_SECONDS
    reserves = iter(range(30_000))

    async def flood(channel, callers):
        while statuses["hinted"] < 100 and (sent_at := time.monotonic()) < give_up_at:
            reply = await channel.call(READ, request, timeout=4 * PATIENCE_SECONDS)
            statuses["hinted" if reply.has_retry_hint else reply.status] += 1
            # The flood grows to fit the machine, since grpcio cancels a call that queues for 30 s.
            if time.monotonic() - sent_at < 1.5 and next(reserves, None) is not None:
                callers.create_task(flood(channel, callers))

    with serving(tmp_path, max_queued_calls=40_000, max_calls=40_000, drain_seconds=0) as server:
        async with thin_channel(server.address) as channel:
            await channel.call(READ, request)
            async with asyncio.TaskGroup() as callers:
                callers.create_task(flood(channel, callers))

            async def serves_a_run_of_calls():
                return {(await channel.call(READ, request)).status for _ in range(100)} == {
                    StatusCode.OK
                }

            await eventually(serves_a_run_of_calls)

    assert statuses.keys() == {"hinted", StatusCode.OK}


@pytest.mark.extended
async def test_the_clients_report_what_a_full_queue_drops_as_unavailable(tmp_path):
    request = feed_pb2.GetHomeFeedRequest(user_id="reader").SerializeToString()

    async def flood(channel):
        while True:
            await channel.call(READ, request, timeout=PATIENCE_SECONDS)

    with serving(tmp_path, max_queued_calls=5, drain_seconds=0) as server:
        async with (
            shipped_clients.calling(server.address, "app", PATIENCE_SECONDS) as outcomes,
            thin_channel(server.address) as channel,
        ):
            flooding = asyncio.gather(*(flood(channel) for _ in range(200)))
            try:
                await eventually(lambda: outcomes[shipped_clients.DROPPED] >= 10)
            finally:
                flooding.cancel()
                await asyncio.wait([flooding])
                flooding.exception()

    assert "CANCELLED" not in outcomes


@pytest.mark.parametrize(
    ("goodput", "outcomes", "problem"),
    [
        (900, {shipped_clients.DROPPED: 5}, ""),
        (890, {shipped_clients.DROPPED: 5}, "goodput fell to 89% of its best"),
        (
            900,
            {shipped_clients.DROPPED: 5, "CANCELLED": 1},
            "the Python clients reported CANCELLED",
        ),
        (900, {"OK": 5}, "calls were dropped, but the Python clients met no drop"),
    ],
)
def test_the_overload_run_names_what_fell_short(goodput, outcomes, problem):
    step = overload.Round(1_000, 3_000, goodput, 20, {"CANCELLED": 2_080}, 700, 100)

    assert "".join(overload.problems([step] * 3, outcomes)) == problem


def test_the_overload_run_notices_memory_that_grows():
    rounds = [overload.Round(1_000, 3_000, 1_000, 20, {}, 700, mb) for mb in (100, 110, 100, 140)]

    assert overload.problems(rounds, {}) == ["the server's memory grew"]


async def test_a_wait_in_grpcs_queue_counts_in_the_latency_metric(site, monkeypatch):
    api = await site.start()
    monkeypatch.setattr(Admission, "_wait_seconds", property(lambda _: 600), raising=False)
    total = partial(REGISTRY.get_sample_value, "fanfold_rpc_seconds_sum", {"method": "GetStatus"})
    before = total()

    await api.call("GetStatus")

    assert total() - before >= 600


async def test_an_old_connection_is_closed_without_failing_a_call(site):
    api = await site.start(connection_age_seconds=0.3)
    await api.post("author", "post")

    await eventually(lambda: api.channel.get_state() == grpc.ChannelConnectivity.IDLE)

    assert await api.scroll("author") == ["post"]
