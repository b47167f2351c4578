import pytest

from fanfold_loadtest.overload import Round, problems
from fanfold_loadtest.shipped_clients import DROPPED

GOOD = Round(
    best_goodput=1_000,
    offered=3_000,
    goodput=950,
    refused_with_hint=50,
    other_failures={"CANCELLED": 2_000},
    read_p99_ms=500,
    server_mb=100,
)
CLIENTS = {"OK": 10, DROPPED: 10}


@pytest.mark.parametrize("change", [{}, {"refused_with_hint": 0}, {"other_failures": {}}])
def test_the_excess_may_be_refused_or_dropped(change):
    assert problems([GOOD._replace(**change)], CLIENTS) == []


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"goodput": 710}, "goodput fell to 89% of its best"),
        (
            {"refused_with_hint": 0, "other_failures": {"DEADLINE_EXCEEDED": 2_000}},
            "a round had no refused or dropped call",
        ),
        ({"other_failures": {"RESOURCE_EXHAUSTED": 0}}, "a call was refused with no hint"),
        ({"server_mb": 126}, "the server's memory grew"),
    ],
)
def test_one_bad_round_fails_the_run(change, problem):
    assert problems([GOOD, GOOD, GOOD, GOOD._replace(**change)], CLIENTS) == [problem]


@pytest.mark.parametrize(
    ("clients", "problem"),
    [
        (CLIENTS | {"CANCELLED": 1}, "the Python clients reported CANCELLED"),
        ({"OK": 10}, "calls were dropped, but the Python clients met no drop"),
    ],
)
def test_the_clients_must_meet_drops_and_report_them_as_such(clients, problem):
    assert problems([GOOD], clients) == [problem]
