import pytest
from structlog.testing import capture_logs

from fanfold_server.infra.outside.breaker import Breaker, Permit


class Clock:
    now = 0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def breaker(clock):
    return Breaker("ranker", failures=3, pause_seconds=2, clock=clock)


def fail(breaker, times=1):
    for _ in range(times):
        breaker.failed(breaker.admit(), "UNAVAILABLE")


def test_only_failures_in_a_row_open_it(breaker):
    fail(breaker, 2)
    breaker.succeeded(breaker.admit())
    fail(breaker, 2)
    assert breaker.would_admit

    fail(breaker)
    assert not breaker.would_admit and breaker.admit() is None


def test_after_the_pause_there_is_one_trial_and_looking_does_not_spend_it(breaker, clock):
    fail(breaker, 3)
    clock.now = 2

    assert breaker.would_admit and breaker.would_admit
    assert breaker.admit() is Permit.TRIAL
    clock.now = 100
    assert breaker.admit() is None


def test_an_outage_is_logged_once_however_many_trials_fail(breaker, clock):
    with capture_logs() as logs:
        fail(breaker, 3)
        for clock.now in (2, 4, 6):
            fail(breaker)
            assert not breaker.would_admit
        clock.now = 8
        breaker.succeeded(breaker.admit())
        fail(breaker, 2)

    assert [entry["event"] for entry in logs] == ["circuit opened", "circuit closed"]
    assert breaker.admit() is Permit.ORDINARY


def test_calls_from_before_it_opened_neither_close_it_nor_move_the_trial(breaker, clock):
    stragglers = [breaker.admit() for _ in range(4)]
    fail(breaker, 3)
    clock.now = 1

    breaker.succeeded(stragglers.pop())
    for permit in stragglers:
        breaker.failed(permit, "DEADLINE_EXCEEDED")

    assert not breaker.would_admit
    clock.now = 2
    assert breaker.admit() is Permit.TRIAL
