import json
import subprocess
import sys

import pytest

from tests.support.processes import FANFOLD, environment


@pytest.mark.extended
def test_a_tiny_run_compares_a_batched_change_log_with_single_writes(tmp_path):
    command = [sys.executable, "-m", "fanfold_loadtest.writes", "--against", FANFOLD]
    options = ["--only", "batch_changes", "--scale", "0", "--rounds", "1", "--reports", tmp_path]

    subprocess.run([*command, *options], env=environment(), check=True)

    report = json.loads((tmp_path / "write-bench.json").read_text())
    assert report["ratios"]["batch_changes"].keys() == {"other", "other, singly", "this, singly"}
    for (cost,) in report["rounds_us"]["batch_changes"].values():
        assert all(cost[process] > 0 for process in ("server", "worker", "redis", "postgres"))
