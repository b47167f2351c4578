import csv
import subprocess
import sys

import pytest

from fanfold_loadtest.imports.files import Tables
from tests.support.processes import environment


def test_the_generated_follows_are_distinct_and_none_is_a_self_follow(tmp_path):
    tables = Tables(tmp_path, follows=20_000)

    with tables.files["follows"].open() as file:
        pairs = {(row["follower_id"], row["followee_id"]) for row in csv.DictReader(file)}

    assert len(pairs) == tables.rows["follows"] == 20_000
    assert all(follower != followee for follower, followee in pairs)


@pytest.mark.extended
def test_imports_that_are_killed_halfway_end_whole(tmp_path):
    command = [sys.executable, "-m", "fanfold_loadtest.imports", "--follows", "200000"]

    printed = subprocess.check_output(
        [*command, "--work-dir", tmp_path], env=environment(), text=True
    )

    (line,) = (it for it in printed.splitlines() if it.startswith("200,000 follows"))
    stored_at_kill = int(line.split("killed with ")[1].split()[0].replace(",", ""))
    assert 0 < stored_at_kill < 200_000
