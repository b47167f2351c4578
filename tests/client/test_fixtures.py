"""The pytest examples of docs/clients.md, as an app's own test files."""

import subprocess
import sys

import pytest

from fanfold.testing import ephemeral_server
from tests.client.manuals import examples
from tests.support.processes import environment

pytestmark = pytest.mark.extended

_FORKING = """
import multiprocessing, signal

def test_a_fork_outlives_the_session(fanfold_address):
    multiprocessing.get_context("fork").Process(target=signal.pause, daemon=True).start()
"""


def run_pytest(app, **variables):
    (temporary := app / "tmp").mkdir()
    env = environment() | {"TMPDIR": str(temporary)} | variables
    command = [sys.executable, "-m", "pytest", "-q"]
    done = subprocess.run(command, cwd=app, env=env, capture_output=True, text=True, timeout=150)
    assert done.returncode == 0, done.stdout + done.stderr
    assert list(temporary.iterdir()) == []
    return done.stdout


def test_the_examples_pass_beside_the_variables_of_a_real_server(tmp_path):
    for number, example in enumerate(examples("clients.md#testing-your-app", "python")):
        (tmp_path / f"test_example_{number}.py").write_text(example)
    (tmp_path / "test_forking.py").write_text(_FORKING)
    real = {"FANFOLD_ADDRESS": f"unix:{tmp_path}/real", "FANFOLD_TOKEN": "a" * 32}

    assert "5 passed" in run_pytest(tmp_path, **real)


def test_the_client_fixture_ignores_the_tls_of_a_real_server(tmp_path):
    (tmp_path / "test_app.py").write_text(examples("clients.md#testing-your-app", "python")[0])

    assert "2 passed" in run_pytest(tmp_path, FANFOLD_USE_TLS="true")


def test_a_run_that_asks_for_no_fixture_needs_no_server_and_loads_no_grpc(tmp_path):
    unrelated = "import sys\ndef test_it():\n    assert 'grpc' not in sys.modules\n"
    (tmp_path / "test_app.py").write_text(unrelated)

    assert "1 passed" in run_pytest(tmp_path, FANFOLD_BIN=str(tmp_path / "missing"))


def test_a_failed_start_gives_the_servers_reason():
    with (
        pytest.raises(RuntimeError, match="bad setting celebrity_threshold"),
        ephemeral_server("--celebrity-threshold", "0"),
    ):
        pass
