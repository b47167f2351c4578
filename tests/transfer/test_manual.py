"""Runs the examples of versions and of an export in docs/moving.md."""

import os
import subprocess
import sys

import pytest

from fanfold import Client
from tests.client.manuals import examples
from tests.support.processes import FANFOLD


def test_the_example_replays_its_log(served):
    (example,) = examples("moving.md#versions", "python")

    subprocess.run([sys.executable, "-W", "error", "-c", example], env=served.env, check=True)

    with Client(served.address) as client:
        assert client.get_post("pears").post.text == "The pears are ripe."


@pytest.mark.extended
def test_the_export_example_writes_a_file_that_imports(served, tmp_path):
    (example,) = examples("moving.md#exporting", "sh")
    path = f"{FANFOLD.parent}{os.pathsep}{os.environ['PATH']}"

    command, env = ["bash", "-euc", example], served.env | {"PATH": path}
    done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert '"text": "Tonight, at eight."' in done.stdout
