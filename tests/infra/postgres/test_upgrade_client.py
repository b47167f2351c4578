"""The Python client of release 9af8ffe, taken from git, against this server."""

import re
import subprocess
import sys
from pathlib import Path

from fanfold.testing import ephemeral_server
from fanfold_loadtest.media.seaweed import running_seaweed
from tests.media.support import NEEDS_SEAWEED, picture
from tests.support.processes import ROOT, environment

pytestmark = NEEDS_SEAWEED

RELEASE = "9af8ffe"
CALLS = Path(__file__).with_name("released") / "client_calls.py"


def git(*arguments):
    """It fails in a shallow clone, which lacks the release."""
    return subprocess.check_output(["git", *arguments], cwd=ROOT)


def test_every_call_works_but_import_follows(tmp_path, monkeypatch):
    archive = git("archive", RELEASE, "clients/python")
    subprocess.run(["tar", "-x"], input=archive, cwd=tmp_path, check=True)
    manual = git("show", f"{RELEASE}:docs/clients.md").decode()
    examples = "\n".join(re.findall(r"^```python\n(.*?)^```", manual, re.MULTILINE | re.DOTALL))
    (photo := tmp_path / "photo.jpg").write_bytes(picture())

    def run_with_released_client(address, *arguments):
        env = environment(address=address) | {"PYTHONPATH": str(tmp_path / "clients/python")}
        command = [sys.executable, *arguments]
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with running_seaweed(tmp_path) as seaweed:
        for name, value in seaweed.settings().items():
            monkeypatch.setenv(f"FANFOLD_{name.upper()}", value)
        with ephemeral_server() as address:
            run_with_released_client(address, CALLS, photo)
            assert "Rye is out of the oven." in run_with_released_client(address, "-c", examples)
