"""The costs here are made up, to keep the sums easy to check."""

import json
import sys

import pytest

from fanfold_server.cli import capacity_costs
from fanfold_server.cli.main import main

COSTS = {
    "page_server_us": 400,
    "page_redis_us": 40,
    "batched_page_server_us": 100,
    "batched_page_redis_us": 20,
    "post_server_us": 1_000,
    "post_postgres_us": 500,
    "cold_read_us": 10_000,
    "delivery_worker_us_zset": 3,
    "delivery_redis_us_zset": 5,
    "delivery_postgres_us_zset": 1,
    "entry_bytes_zset": 100,
    "delivery_worker_us_packed": 2,
    "delivery_redis_us_packed": 2.5,
    "delivery_postgres_us_packed": 0.5,
    "entry_bytes_packed": 20,
    "viewer_bytes": 1_000,
    "post_bytes": 250,
}
REPORT = {"machine": {"processor": "Test CPU", "cores": 2, "memory_gib": 4}, "costs": COSTS}
# At the peak: 10,000 reads, 1,000 posts and 100,000 deliveries a second.
ROUND = (
    "--readers 8640000 --follows 100 --reads-per-day 50 --posts-per-day 5 --peak-factor 2 "
    "--cold-percent 1 --timeline-cap 500 --utilisation 50 --layout zset --json"
)


@pytest.fixture
def capacity(monkeypatch, capsys, tmp_path):
    def run(options="", costs=REPORT, exits=0):
        arguments = ["fanfold", "capacity"]
        if costs is not None:
            path = tmp_path / "bench.json"
            path.write_bytes(costs if isinstance(costs, bytes) else json.dumps(costs).encode())
            arguments += ["--costs", str(path)]
        monkeypatch.setattr(sys, "argv", [*arguments, *options.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert (ended.value.code or 0) == exits, err
        return err if exits else out

    return run


def test_the_default_audience_is_fifty_million_daily_readers(capacity):
    needs = json.loads(capacity("--json"))
    average = {"reads": 17_400, "posts": 1_160, "deliveries": 232_000}
    peak = {"reads": 52_000, "posts": 3_500, "deliveries": 696_000}
    assert needs["average_per_second"] == pytest.approx(average, rel=0.01)
    assert needs["peak_per_second"] == pytest.approx(peak, rel=0.01)


def test_cores_are_the_peak_rate_times_the_cost_over_the_utilisation(capacity):
    needs = json.loads(capacity(ROUND))
    shared = {"workers": 0.6, "postgres": 1.2, "cold_reads": 2}
    per_call = {"servers": 10, "redis": 1.8, "total": 15.6}
    batched = {"servers": 4, "redis": 1.4, "total": 9.2}
    assert needs["cores_per_call"] == pytest.approx(shared | per_call)
    assert needs["cores_batched"] == pytest.approx(shared | batched)
    assert json.loads(capacity(f"{ROUND} --follows 700"))["worker_processes"] == 5


@pytest.mark.parametrize(
    ("layout", "timeline_bytes", "workers"), [("zset", 50_000, 0.6), ("packed", 10_000, 0.4)]
)
def test_each_layout_has_its_own_costs_and_a_quarter_of_memory_stays_free(
    capacity, layout, timeline_bytes, workers
):
    needs = json.loads(capacity(f"{ROUND} --layout {layout}"))
    used = 8_640_000 * (timeline_bytes + 1_000 + 2 * 5 * 250)
    assert (needs["redis_bytes"]["used"], needs["redis_bytes"]["to_provide"]) == (used, used / 0.75)
    assert needs["cores_per_call"]["workers"] == pytest.approx(workers)


@pytest.mark.parametrize("options", ["", "--json", "--readers 1 --posts-per-day 0"])
def test_the_output_names_the_machine_and_what_it_leaves_out(capacity, options):
    output = capacity(options)
    for words in ("extrapolation", "Test CPU", "cluster", "replicas", "network", "storage"):
        assert words in output


def test_bare_costs_are_read_and_said_to_name_no_machine(capacity):
    assert "does not name it" in capacity(costs=COSTS)


def test_the_packaged_costs_are_the_default(capacity):
    assert (
        capacity(costs=None) == capacity(costs=capacity_costs.PACKAGED.read_bytes()) != capacity()
    )


@pytest.mark.parametrize(
    ("costs", "complaint"),
    [
        (b"", "not valid JSON"),
        (b"\xff\xff\xff", "not valid JSON"),
        pytest.param(b"[" * 100_000, "not valid JSON", id="deep"),
        ([], "holds no costs"),
        ({"costs": None}, "holds no costs"),
        ({"costs": {"page_server_us": 1}}, "lacks page_redis_us, "),
        (COSTS | {"entry_bytes_packed": None}, "lacks entry_bytes_packed;"),
        *[
            (COSTS | {"post_bytes": value}, "post_bytes in")
            for value in (-1, "250", True, float("nan"), float("inf"), 10**400)
        ],
    ],
)
def test_a_malformed_or_partial_costs_file_is_explained(capacity, costs, complaint):
    assert complaint in capacity(costs=costs, exits=1)


def test_a_costs_file_that_cannot_be_read_is_named(capacity, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert "cannot read absent.json" in capacity("--costs absent.json", costs=None, exits=1)


@pytest.mark.parametrize(
    "option",
    [
        "--readers=0",
        "--readers=many",
        "--follows=-1",
        "--reads-per-day=nan",
        "--posts-per-day=inf",
        "--peak-factor=0.5",
        "--cold-percent=101",
        "--layout=list",
        "--utilisation=0",
        "--utilisation=0.6",
    ],
)
def test_a_silly_option_is_refused_by_name(capacity, option):
    assert option.partition("=")[0] in capacity(option, exits=2)
