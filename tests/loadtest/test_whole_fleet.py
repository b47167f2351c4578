import json
import subprocess
import sys

import pytest

from fanfold_loadtest.chaos.fleet_faults import FLEET_FAULTS
from tests.support.processes import environment


@pytest.mark.long
@pytest.mark.timeout(1_200)
def test_a_fleet_loses_nothing_to_failovers_a_reshard_or_a_dead_consumer_or_broker(tmp_path):
    flags = ["--fleet", "--lead-seconds", "1", "--outage-seconds", "1", "--reports", tmp_path]
    # The usual load takes two cores, and other tests run beside this one.
    patience = ["--recovery-limit-seconds", "180", "--load-share", "0.3"]

    done = subprocess.run(
        [sys.executable, "-m", "fanfold_loadtest.chaos", *flags, *patience],
        env=environment(),
        capture_output=True,
        text=True,
        check=False,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    rounds = json.loads((tmp_path / "chaos.json").read_text())["rounds"]
    assert [it["fault"] for it in rounds if it["items_checked"]] == list(FLEET_FAULTS)
