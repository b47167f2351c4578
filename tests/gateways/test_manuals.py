"""Runs the Go and gateway examples of docs/clients.md."""

import json
import os
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.client.manuals import examples
from tests.gateways.toolchain import go_environment, run
from tests.support.processes import FANFOLD, ROOT

pytestmark = [pytest.mark.extended, pytest.mark.timeout(600)]


def test_the_go_examples_run_in_a_module_of_their_own(served, tmp_path):
    program, *snippets = examples("clients.md#go", "go")
    # They go on from the end of `main`, each in a scope of its own.
    program = program.replace("import (", 'import (\n"errors"', 1).rstrip()
    program = program.removesuffix("}") + "".join(f"{{\n{each}}}\n" for each in snippets) + "}\n"
    (tmp_path / "fanfold").symlink_to(ROOT)
    (app := tmp_path / "app").mkdir()
    (app / "main.go").write_text(program)
    (set_up_and_run,) = examples("clients.md#go", "sh")

    env = go_environment(address=served.address)
    printed = run("bash", "-euc", set_up_and_run, cwd=app, env=env).splitlines()

    assert {"Buoy 4 is adrift.", "INVALID_FIELD target_id", "1 new"} <= set(printed)
    assert "The pilot: Buoy 4 is adrift." in printed
    assert [line for line in printed if "failed" in line] == ["write 1 failed: INVALID_FIELD"]


def test_the_test_kits_go_example_passes_in_a_module_of_its_own(tmp_path):
    (tmp_path / "fanfold").symlink_to(ROOT)
    (app := tmp_path / "app").mkdir()
    (app / "app_test.go").write_text(*examples("clients.md#testing-your-app", "go"))
    (set_up_and_run,) = examples("clients.md#go", "sh")

    # Twice, so that the second run depends on the reset.
    script = set_up_and_run.replace("go run .", "go test -v -vet=off -count=2 .")

    assert run("bash", "-euc", script, cwd=app).count("--- PASS") == 2


def test_the_gateway_examples_run(served, tmp_path):
    start, calls = examples("clients.md#gateways", "sh")[:2]
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / ".venv").symlink_to(FANFOLD.parents[1])
    env = go_environment(address=served.address)
    # On a free port, and with its secret printed for the second shell.
    start = start.replace("go -C", 'echo "$GATEWAY_JWT_SECRET"; go -C')
    start = start.replace("127.0.0.1:8080", "127.0.0.1:0")

    with subprocess.Popen(
        ["bash", "-euc", start],
        cwd=tmp_path,
        env=env,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            env["GATEWAY_JWT_SECRET"] = shell.stdout.readline().strip()
            calls = calls.replace("http://127.0.0.1:8080", shell.stdout.readline().split()[-1])
            printed = run("bash", "-euc", calls, cwd=tmp_path, env=env).splitlines()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)

    home, status, profile = printed[-3:]
    assert json.loads(home)["items"] == json.loads(profile)["items"] != []
    assert status == "304"
