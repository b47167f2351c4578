import json
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import pytest

from fanfold.v1.feed_pb2 import NOTIFICATION_TYPE_FOLLOW
from fanfold_loadtest.bench.measures.writes import ROWS
from fanfold_loadtest.bench.targets import TARGETS
from fanfold_loadtest.bench.writes.checks import WorkNotDone, require_events
from tests.support.processes import FANFOLD, environment


def test_every_row_has_a_target():
    targeted = {it.figure for it in TARGETS if it.figure.startswith("write_")}
    assert targeted == {f"write_{row}_over_other" for row in ROWS}


async def test_a_missing_event_or_notification_is_noticed(site):
    api = await site.start()
    await api.follow("ada", "bob")
    await api.settle()
    await site.sql.execute("SELECT fanfold.number_events(100)")
    version = SimpleNamespace(name="this", postgres=site.sql)
    notices = Counter([("bob", NOTIFICATION_TYPE_FOLLOW, "ada")])

    await require_events(version, 1, notices)
    with pytest.raises(WorkNotDone, match="2 writes have 1 events"):
        await require_events(version, 2, notices)
    with pytest.raises(WorkNotDone, match="1 notifications are missing"):
        await require_events(
            version, 1, notices + Counter([("cy", NOTIFICATION_TYPE_FOLLOW, "ada")])
        )


@pytest.mark.extended
def test_a_tiny_run_compares_writes_that_notify(tmp_path):
    command = [sys.executable, "-m", "fanfold_loadtest.bench", "--against", FANFOLD]
    rows = ["--only", "writes", "--write-rows", "batch_replies,batch_changes"]
    tiny = ["--scale", "0", "--rounds", "1", "--reports", tmp_path]

    subprocess.run([*command, *rows, *tiny], env=environment(), check=True)

    figures = json.loads((tmp_path / "bench.json").read_text())["workloads"]["generated"]["figures"]
    assert {name for name in figures if name.endswith("_over_other")} == {
        "write_batch_replies_over_other",
        "write_batch_changes_over_other",
    }
    for process in ("server", "worker", "redis", "postgres"):
        assert figures[f"write_batch_changes_this_{process}_us"]["value"] > 0
