import json
import re
import subprocess
import sys

import psutil
import pytest

from fanfold_loadtest.schedule import Kind
from tests.support.processes import environment

pytestmark = pytest.mark.extended

TINY = (
    "--users 400 --threshold 20 --posts 600 --readers 100 --checked 20 "
    "--seconds 5 --read-rate 60 --viral-rate 20"
)
# On a busy machine the server is slow, and must not refuse calls or give up on Redis for that.
PATIENT = {
    "overload_seconds": 0,
    "redis_timeout_seconds": 30,
    "rebuild_wait_seconds": 10,
    "refresh_rate": 0,
}
# A call that needs an earlier one's reply is not made if that is late, so rates depend on speed.
SHORTFALL = re.compile(r".+ achieved \S+ of the \S+ offered")


def command(reports, *flags):
    return [sys.executable, "-m", "fanfold_loadtest", *TINY.split(), "--reports", reports, *flags]


def load_test(reports, *flags):
    done = subprocess.run(
        command(reports, *flags), env=environment(**PATIENT), capture_output=True, text=True
    )
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
    return done, json.loads((reports / "loadtest.json").read_text())


def test_a_short_run_makes_every_kind_of_call_and_writes_its_reports(tmp_path):
    done, outcome = load_test(tmp_path, "--objective-ms", "1000000")
    assert all(map(SHORTFALL.fullmatch, outcome["problems"])), done.stdout
    assert done.returncode == (1 if outcome["problems"] else 0), done.stdout
    assert outcome["check"]["readers"] == 20 and outcome["check"]["catch_up_items"] > 0
    assert outcome["run"]["fanout_lag_seconds"] is not None
    html = (tmp_path / "loadtest.html").read_text()
    for kind in Kind:
        assert outcome["run"]["calls"][kind]["achieved_rate"] > 0, kind
        assert f'"{kind}"' in html


def test_a_missed_objective_makes_the_command_fail(tmp_path):
    done, outcome = load_test(tmp_path, "--objective-ms", "0", "--seconds", "3")
    assert done.returncode == 1
    assert "home-feed p99" in outcome["problems"][0]


def test_a_run_that_is_terminated_stops_its_server(tmp_path):
    with subprocess.Popen(
        command(tmp_path), env=environment(), stdout=subprocess.PIPE, text=True
    ) as process:
        assert any(line.startswith("Running") for line in process.stdout)
        children = psutil.Process(process.pid).children()
        assert any("serve" in child.cmdline() for child in children)
        process.terminate()
        assert process.wait() != 0
    assert not any("serve" in child.cmdline() for child in children if child.is_running())
