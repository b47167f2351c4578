"""Runs docs/syncing.md."""

import subprocess
import sys

from fanfold import Client
from tests.client.manuals import examples


def test_the_example_replays_its_log(served):
    (example,) = examples("syncing.md", "python")

    subprocess.run([sys.executable, "-W", "error", "-c", example], env=served.env, check=True)

    with Client(served.address) as client:
        assert client.get_post("pears").post.text == "The pears are ripe."
