import json
import subprocess
import sys
from random import Random

import pytest

from fanfold_loadtest.bench.data.named_feeds import KINDS
from fanfold_loadtest.bench.measures.writes import ROWS
from fanfold_loadtest.bench.threads import PLACES, SHAPES
from fanfold_loadtest.graph import generate_edges, write_edges
from fanfold_server.cli.capacity_costs import Layout, load_costs
from tests.gateways.toolchain import go_environment
from tests.support.processes import FANFOLD

pytestmark = [pytest.mark.long, pytest.mark.timeout(600)]

NAMED_FEED_TARGETS = {
    *(f"{name}_over_home" for name in (*KINDS, "muting", "batched_muting")),
    *("named_feed_queries", "filtered_full", "home_over_other", "batched_home_over_other"),
}
NOTIFICATION_TARGETS = {
    *("badge_over_home", "capped_badge_over_home", "badge_queries"),
    *("viral_over_modest", "viral_like_waits"),
}
SCREEN_TARGETS = {
    *("screen_over_home", "batched_screen_over_home", "screen_queries"),
    *(f"thread_{shape}_{place}_over_small" for shape in SHAPES for place in PLACES),
}
WRITE_TARGETS = {f"write_{row}_over_other" for row in ROWS}


def bench(reports, *flags):
    """The Go programs are built with the race detector."""
    tiny = ["--scale", "0", "--rounds", "1", "--reports", reports]
    done = subprocess.run(
        [sys.executable, "-m", "fanfold_loadtest.bench", *tiny, *flags],
        env=go_environment(),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((reports / "bench.json").read_text())["workloads"]


def unmeasured(results):
    return {name for name, verdict in results["verdicts"].items() if verdict == "not measured"}


def test_a_tiny_run_on_generated_data_gives_the_costs_that_capacity_reads(tmp_path):
    only = ["--only", "page,batch,cold,delivery", "--against", FANFOLD]
    results = bench(tmp_path, "--workload", "generated", *only)["generated"]

    for layout in Layout:
        costs, machine = load_costs(tmp_path / "bench.json", layout)
        assert costs.page_server_us > 0 and machine
    assert not unmeasured(results) & {"cold_read_over_other", "past_cap_page_over_other"}
    for share in ("repost_share", "reply_share"):
        assert results["figures"][share]["value"] > 0


def test_a_tiny_run_on_a_graph_takes_the_other_measures(tmp_path):
    graph = write_edges(generate_edges(300, 10, Random(0)), tmp_path / "edges.txt")
    only = ["--only", "clients,http,rate,ranked,wide,tenfold"]
    results = bench(tmp_path, "--workload", "graph", "--graph", graph, *only)["graph"]

    # On a busy machine, the Go service may hold no rate at all to compare with.
    assert {"fanfold_rate", "tuned_rate"} <= set(results["figures"])
    assert unmeasured(results) - {"rate_over_tuned"} == {
        *("batched_over_tuned", "page_over_floor"),
        *("cold_read_over_other", "past_cap_page_over_other"),
        *NAMED_FEED_TARGETS,
        *NOTIFICATION_TARGETS,
        *SCREEN_TARGETS,
        *WRITE_TARGETS,
    }


def test_a_tiny_run_measures_named_feeds_and_compares_two_versions(tmp_path):
    only = ["--only", "feeds,versions", "--against", FANFOLD]
    results = bench(tmp_path, "--workload", "generated", *only)["generated"]

    assert not unmeasured(results) & NAMED_FEED_TARGETS
    assert results["figures"]["muting_from_feeds"]["value"] > 0


def test_a_tiny_run_measures_notifications_and_every_kind_of_write(tmp_path):
    only = ["--only", "notifications,writes", "--against", FANFOLD]
    results = bench(tmp_path, "--workload", "generated", *only)["generated"]

    assert not unmeasured(results) & (NOTIFICATION_TARGETS | WRITE_TARGETS)
    assert results["figures"]["badge_queries"]["value"] == 0


def test_a_tiny_run_measures_includes_and_threads(tmp_path):
    results = bench(tmp_path, "--workload", "generated", "--only", "screens")["generated"]

    assert not unmeasured(results) & SCREEN_TARGETS
    assert results["figures"]["screen_queries"]["value"] == 0
    assert results["figures"]["screen_parents"]["value"] > 0
