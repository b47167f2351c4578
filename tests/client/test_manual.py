"""Runs docs/clients.md#python."""

import os
import subprocess
import sys

import pytest

from tests.client.manuals import examples
from tests.support.processes import ROOT


def run(command, served, cwd, **variables):
    env = {**served.env, **variables}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_python_examples(python, served, cwd):
    script = "\n".join(examples("clients.md#python", "python"))
    assert "Rye is out of the oven." in run([python, "-W", "error", "-c", script], served, cwd)


def test_the_python_examples_run(served, tmp_path):
    run_python_examples(sys.executable, served, tmp_path)


@pytest.mark.extended
def test_the_client_installs_alone_and_works_on_its_oldest_dependencies(served, tmp_path):
    (install,) = examples("clients.md#python", "sh")
    run([sys.executable, "-m", "venv", "app"], served, tmp_path)
    (tmp_path / "oldest.txt").write_text("grpcio==1.71.0\nprotobuf==5.29.0\n")
    # A copy, since building leaves files beside the source.
    (tmp_path / "fanfold/clients").mkdir(parents=True)
    run(["cp", "-r", ROOT / "clients/python", "fanfold/clients"], served, tmp_path)
    binaries = tmp_path / "app/bin"
    run(
        ["bash", "-euc", install],
        served,
        tmp_path,
        PATH=f"{binaries}{os.pathsep}{os.environ['PATH']}",
        PIP_CONSTRAINT="oldest.txt",
        PIP_ONLY_BINARY=":all:",
        # A build that wanted a compiler would fail.
        CC="false",
        CXX="false",
    )
    assert not list((tmp_path / "app").glob("lib/*/site-packages/fanfold_server"))
    run_python_examples(binaries / "python", served, tmp_path)
