"""The model test can fail: it notices each mechanism being taken out of a copy of the server."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import fanfold_hotpath
import fanfold_server
from tests.support.processes import ROOT, environment

pytestmark = pytest.mark.extended

MODEL_TEST = "tests/model/test_model.py::test_the_service_agrees_with_the_model[packed]"

# A run ends at its first failure, so only one that misses pays for all of these.
MAX_STEPS_TO_NOTICE = 1_500
STEPS_ON_AN_UNCHANGED_COPY = 200


class Sabotage(NamedTuple):
    file: str
    old: str
    new: str
    # The steps that lean on the mechanism. Among all the others, only a lucky seed meets it soon.
    steps: str
    # What the model may be first to say.
    complaint: str


SABOTAGE = {
    "the floor check": Sabotage(
        "fanfold_hotpath/merge.pyx",
        "self.floor = max(self.floor, take_number(&entries, FLOOR_BYTES))",
        "take_number(&entries, FLOOR_BYTES)",
        "post_in_a_burst settle_and_read_everything",
        r"G[23]: \S+ was never given",
    ),
    "the exact follow check": Sabotage(
        "fanfold_hotpath/viewer.pyx",
        "self.followed[author] = author in followed",
        "self.followed[author] = True",
        "unfollow_a_recent_author_and_read_twice post_in_a_burst",
        r"G4: .* which is hidden",
    ),
    "push only if present": Sabotage(
        "fanfold_server/timelines/lua/add.lua",
        "    write(key)\n",
        "    if not header(key) then create(key, READY) end write(key)\n",
        "post_to_a_lost_timeline_and_read_it",
        r"G[23]: \S+ was never given",
    ),
    "the watermark's wait for jobs": Sabotage(
        "fanfold_server/infra/cluster/clock.py",
        "floor_ms, LIVE_QUEUES)",
        "floor_ms, [])",
        "refresh_while_a_post_is_late",
        r"G3: \S+ was never given",
    ),
    "the watermark's wait for commits": Sabotage(
        "fanfold_server/infra/postgres/migrations/0005_history.sql",
        "mode = 'ShareLock'",
        "false",
        "refresh_while_a_post_is_late",
        r"G3: \S+ was never given",
    ),
    "the fill lease on values": Sabotage(
        "fanfold_server/infra/redis/lua/lease_store.lua",
        "redis.call('GET', key) == ARGV[1]",
        "true",
        "overtake_a_fill_with_a_write",
        "G[2-5]: ",
    ),
    "the fill lease on viewer records": Sabotage(
        "fanfold_server/graph/lua/viewer_store.lua",
        "redis.call('GET', KEYS[1]) ~= ARGV[1]",
        "false",
        "overtake_a_fill_with_a_write",
        "G[2349]: ",
    ),
    "the rule on blocks": Sabotage(
        "fanfold_hotpath/rules.pyx",
        "viewer.has_block_with(case.post.author)",
        "False",
        "block get_posts read_a_profile",
        r"G4: .* which is hidden",
    ),
    "the rule on private accounts": Sabotage(
        "fanfold_hotpath/rules.pyx",
        "case.post.author_is_private",
        "False",
        "go_private_or_public",
        r"G4: .* (which is hidden|the original of)",
    ),
    "the collapse of reposts": Sabotage(
        "fanfold_hotpath/page.pyx",
        "item.post.subject in self.reposts",
        "False",
        "repost_a_few_posts_and_read_past_them",
        r"G[24]: .* (came after a repost of the same|was reposted by)",
    ),
}


@pytest.fixture
def server_copy(tmp_path):
    """Both packages, in the folder where setup.py looks for the page builder."""
    for package in (fanfold_hotpath, fanfold_server):
        source, skipped = Path(package.__file__).parent, shutil.ignore_patterns("__pycache__")
        shutil.copytree(source, tmp_path / "hotpath" / source.name, ignore=skipped)
    return tmp_path / "hotpath"


def compile_alone(module, server_copy):
    """The other modules stay as they were built. The checked build is the quicker to compile."""
    for other in set(module.parent.glob("*.pyx")) - {module}:
        other.unlink()
    subprocess.run(
        [sys.executable, ROOT / "setup.py", "--quiet", "build_ext", "--build-lib", server_copy],
        cwd=server_copy.parent,
        env=environment(checked_build=1),
        check=True,
    )


def run_the_model_test(server_copy, steps, count):
    # Any seed will do, so the developer's own is kept.
    env = os.environ | {"MODEL_ONLY": steps, "MODEL_STEPS": str(count), "MODEL_SHRINK": ""}
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", MODEL_TEST],
        cwd=ROOT,
        env=env | {"PYTHONPATH": str(server_copy)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def test_the_model_test_passes_on_an_unchanged_copy(server_copy):
    steps = " ".join(sabotage.steps for sabotage in SABOTAGE.values())
    run = run_the_model_test(server_copy, steps, STEPS_ON_AN_UNCHANGED_COPY)
    assert run.returncode == pytest.ExitCode.OK, run.stdout


@pytest.mark.parametrize("mechanism", SABOTAGE)
def test_the_model_test_fails_without(mechanism, server_copy):
    name, old, new, steps, complaint = SABOTAGE[mechanism]
    source = (server_copy / name).read_text()
    assert source.count(old) == 1, f"the patch no longer applies to {name}"
    (server_copy / name).write_text(source.replace(old, new))
    if name.endswith(".pyx"):
        compile_alone(server_copy / name, server_copy)

    run = run_the_model_test(server_copy, steps, MAX_STEPS_TO_NOTICE)

    assert run.returncode == pytest.ExitCode.TESTS_FAILED, run.stdout
    broken = re.search(rf"AssertionError: {complaint}.*", run.stdout)
    assert broken, run.stdout
    print(broken[0], *re.findall(r"^Seed .*", run.stdout, re.MULTILINE), sep="\n")
