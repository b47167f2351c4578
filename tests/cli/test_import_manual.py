import os
import re
import subprocess

import pytest

from fanfold.testing import ephemeral_server
from fanfold_server.cli.importing.kinds import KINDS
from fanfold_server.cli.importing.pairs import ACTORS, DESTINATIONS, PEOPLE, SOURCES, TARGETS
from fanfold_server.cli.importing.state_names import FLAGS, STATUSES
from tests.client.manuals import examples
from tests.support.processes import FANFOLD, ROOT, environment


@pytest.mark.extended
def test_the_examples_in_the_manual_run(tmp_path):
    path = f"{FANFOLD.parent}{os.pathsep}{os.environ['PATH']}"
    script = "\n".join(examples("import-formats.md", "sh"))
    with ephemeral_server() as address:
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            env=environment(address=address) | {"PATH": path},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    assert "choir  2024-03-04 17:00:00 UTC  concert\n  Tonight, at eight.\n= 1 react" in done.stdout
    assert "Checked 21 records" in done.stdout
    assert '{"record": "post", "post_id": "concert"' in done.stdout


def test_the_manual_lists_every_name_that_a_column_may_have():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/import-formats.md").read_text()))
    for kind in KINDS:
        assert {*kind.aliases, *" ".join(kind.aliases.values()).split()} <= listed
    names = *FLAGS.values(), STATUSES, *ACTORS.values(), *TARGETS.values()
    assert set(" ".join([*names, SOURCES, DESTINATIONS, PEOPLE]).split()) <= listed
