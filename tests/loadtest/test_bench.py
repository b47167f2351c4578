import json
import subprocess
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import replace
from random import Random
from unittest.mock import AsyncMock, Mock

import grpc
import numpy as np
import pytest

from fanfold.v1 import feed_pb2
from fanfold_loadtest.bench import report, truth
from fanfold_loadtest.bench.cpu import Cost, Meter
from fanfold_loadtest.bench.data.generate import network_for
from fanfold_loadtest.bench.measures.rate import Step, search, take_step
from fanfold_loadtest.bench.plan import PAGE_SIZE, Plan
from fanfold_loadtest.bench.results import Results, Run
from fanfold_loadtest.bench.run import recorded
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.graph import generate_edges, write_edges

PAGE = [truth.Item(f"post-{number}", "author", "text") for number in range(PAGE_SIZE)]


@pytest.fixture
def plan(tmp_path):
    return Plan(measures=(), scale=0.02, rounds=1, graph=None, work_dir=tmp_path, reports=tmp_path)


@pytest.fixture
def run():
    return Run({"graph": Results(), "generated": Results()})


def feed(items=PAGE_SIZE, **fields):
    return feed_pb2.GetHomeFeedResponse(items=[feed_pb2.FeedItem()] * items, **fields)


def written(plan):
    return json.loads((plan.reports / "bench.json").read_text())


@pytest.mark.parametrize(
    "got",
    [
        PAGE[:-1],
        PAGE[::-1],
        [PAGE[0], *PAGE[:-1]],
        [PAGE[0]._replace(original_id=PAGE[1].post_id), *PAGE[1:]],
    ],
    ids=["short", "reordered", "repeated", "altered"],
)
def test_a_page_that_differs_from_sql_fails_the_run(plan, run, got):
    with recorded("page", "graph", run, plan):
        truth.require_same("the page", got, PAGE)
    assert run.exit_status == 1
    assert "the page" in written(plan)["workloads"]["graph"]["wrong_pages"]["page"]


@pytest.mark.parametrize(
    "bad", [feed(PAGE_SIZE - 1), feed(degraded=[feed_pb2.DEGRADED_REASON_OUTBOX_UNAVAILABLE])]
)
def test_a_short_or_degraded_page_is_noticed_under_load(bad):
    truth.require_full(feed())
    with pytest.raises(truth.WrongPage):
        truth.require_full(bad)


def test_each_workload_has_its_own_verdicts_and_a_miss_does_not_fail_the_run(plan, run):
    graph, generated = run.workloads.values()
    graph.add("batched_over_tuned", "x", 1)
    generated.add("batched_over_tuned", "x", 0.9)
    graph.add("page_over_floor", "x", 2)
    graph.add("rate_over_tuned", "x", 0.9)
    graph.add("batched_over_tuned_batched", "x", 3)
    graph.add("named_feed_queries", "queries", 1)
    generated.add("named_feed_queries", "queries", 0)
    generated.add("filtered_full", "%", 99.5)
    report.write(run, plan)
    table = (plan.reports / "bench.md").read_text()
    assert "| Measure | Target | graph | generated |" in table
    assert "| under 1x | 1x, **missed** | 0.9x, met |" in table
    assert "| at most 2x | 2x, met | not measured |" in table
    assert "| at least 1x | 0.9x, **missed** | not measured |" in table
    assert "| at most 0 | 1 queries, **missed** | 0 queries, met |" in table
    assert "| at least 100 % | not measured | 99.5 %, **missed** |" in table
    assert "| none | 3x | not measured |" in table
    assert run.exit_status == 0


def test_a_measure_that_fails_leaves_the_earlier_figures(plan, run):
    with recorded("page", "generated", run, plan):
        run.workloads["generated"].add_cost("page", [Cost(500, 60, 5)])
    with recorded("rate", "generated", run, plan):
        raise CannotRun("the server went away")
    assert written(plan)["costs"] == {"page_server_us": 500, "page_redis_us": 60}
    assert run.exit_status == 2


def test_a_ratio_is_the_median_of_its_rounds():
    results = Results()
    results.add_ratio("ratio", [Cost(20), Cost(90), Cost(30, 10)], [Cost(10), Cost(30), Cost(4)])
    assert results.figures["ratio"][:3] == (3, 2, 10)


def test_a_rate_holds_only_if_reads_are_quick_none_fails_and_fan_out_keeps_up():
    assert Step(100, p99_ms=119).holds
    assert not Step(100, p99_ms=120).holds
    assert not Step(100, p99_ms=5, fault="DeadlineExceeded").holds
    assert not Step(100, p99_ms=5, lag_seconds=2).holds


async def test_a_dropped_post_fails_its_rate_and_not_the_whole_search():
    @asynccontextmanager
    async def live_stream():
        yield
        raise grpc.aio.AioRpcError(grpc.StatusCode.CANCELLED, None, None)

    driver = Mock(order=AsyncMock(), server=Mock(settle=AsyncMock(), live_stream=live_stream))

    step = await take_step(driver, 1_000)

    assert not step.holds and "CANCELLED" in step.fault


@pytest.mark.parametrize("first_rate", [500, 1_000, 3_000])
async def test_the_search_finds_the_highest_rate_despite_a_hiccup(first_rate):
    hiccups = [Step(first_rate, p99_ms=900)]

    async def take(rate):
        return hiccups.pop() if hiccups else Step(rate, p99_ms=10 if rate <= 1_000 else 500)

    steps = await search(take, first_rate, most_rates=8)
    assert 950 <= max(step.rate for step in steps if step.holds) <= 1_000


def test_the_meter_sees_work_that_is_shorter_than_a_clock_tick():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["cat"], bufsize=0, **pipes) as echo:
        meter, readings = Meter(echo.pid), []
        for _ in range(10):
            echo.stdin.write(b"line\n")
            assert echo.stdout.readline() == b"line\n"
            readings.append(meter.read().total)

    assert readings[-1] > readings[0]


def test_the_generated_readers_have_the_stated_follows_and_full_timelines(plan):
    network = network_for("generated", plan)
    for reader in network.cast.readers:
        assert len(set(network.follows_of(reader))) == 200
        assert len(network.celebrities_of(reader)) == 30
    assert np.mean([len(network.pushed_to(reader)) > 800 for reader in network.cast.readers]) > 0.99
    followers = Counter(network.followees.tolist())
    for broadcasters in network.cast.broadcasters.values():
        assert {followers[author] for author in broadcasters} == {200}


def test_a_graph_gains_wide_readers_and_grows_by_copies_of_itself(plan, tmp_path):
    edges = list(generate_edges(6_000, 10, Random(0)))
    plan = replace(plan, graph=write_edges(edges, tmp_path / "edges.txt"))
    for growth in (1, 10):
        network = network_for("graph", plan, growth)
        wide = network.cast.wide_readers
        assert {len(set(network.follows_of(reader))) for reader in wide} == {5_000}
        assert len(network.followers) - 5_000 * len(wide) == growth * len(edges)
