"""`fanfold serve --ephemeral`, as a process."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from fanfold import Client
from tests.support.processes import FANFOLD, environment, has_ended, running

pytestmark = pytest.mark.extended
COMMAND = FANFOLD, "serve", "--ephemeral", "--listen", "127.0.0.1:0"
_LINKS = Path(f"/tmp/fanfold-{os.geteuid()}")


@pytest.fixture
def folder(tmp_path):
    """The servers' TMPDIR. It is too long for a socket's address, so they also make a link."""
    (folder := tmp_path / ("long" * 20)).mkdir()
    return folder


@contextmanager
def ephemeral(folder, *flags, **settings):
    env = environment(**settings) | {"TMPDIR": str(folder)}
    with running(*COMMAND, *flags, env=env, stdin=subprocess.PIPE) as (process, line):
        (address,) = re.findall(r"^Fanfold is serving on (127\.0\.0\.1:[1-9]\d*)$", line)
        with Client(address) as client:
            yield process, client


def files_left(folder):
    links = [link for link in _LINKS.glob("*") if os.path.realpath(link).startswith(str(folder))]
    return [*folder.iterdir(), *links]


def children_of(process):
    children = psutil.Process(process.pid).children(recursive=True)
    assert len(children) >= 2
    return children


def feed(client):
    return [item.post.post_id for item in client.get_home_feed("ann").items]


def test_it_ignores_real_databases_deletes_at_once_and_ends_with_its_input(folder, tmp_path):
    elsewhere = {
        "postgres_url": f"postgresql:///app?host={tmp_path}",
        "redis_url": f"unix://{tmp_path}/redis",
        "post_redis_url": f"unix://{tmp_path}/redis",
        "data_dir": tmp_path / "data",
        "embedded": False,
        "run_workers": False,
        "worker_lanes": "large",
        "processes": 2,
        "post_lru_seconds": 60,
    }
    with ephemeral(folder, "--until-stdin-closes", **elsewhere) as (process, client):
        client.follow("ann", "bakery")
        for post_id in ("rye", "spelt", "oat"):
            client.create_post("bakery", "Bread", post_id=post_id)
        client.wait_for_fanout()
        assert feed(client) == ["oat", "spelt", "rye"]
        client.delete_post("bakery", "oat")
        assert feed(client) == ["spelt", "rye"]
        client.take_down_post("spelt")
        assert feed(client) == ["rye"]
        client.delete_user("bakery")
        assert feed(client) == []
        client.reset()
        children = children_of(process)
        assert len(files_left(folder)) == 2

        process.stdin.close()

        assert process.wait(30) == 0
    assert all(map(has_ended, children))
    assert files_left(folder) == []
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=lambda it: it.name)
def test_a_signal_leaves_nothing_behind(folder, stop):
    with ephemeral(folder) as (process, client):
        # With no flag, a closed input means nothing.
        process.stdin.close()
        client.create_post("bakery", "Bread")
        client.wait_for_fanout()
        children = children_of(process)

        process.send_signal(stop)

        assert process.wait(30) == 0
    assert all(map(has_ended, children))
    assert files_left(folder) == []


def test_a_stop_during_the_start_leaves_nothing_behind(folder):
    env = environment() | {"TMPDIR": str(folder)}

    done = subprocess.run([*COMMAND, "--until-stdin-closes"], env=env, input="", timeout=60)

    assert done.returncode == 0
    assert files_left(folder) == []


def test_the_next_server_sweeps_up_after_a_killed_one_and_spares_a_live_one(folder):
    with ephemeral(folder) as (_, live):
        live.create_post("ann", "Still here", post_id="mine")
        with ephemeral(folder) as (killed, _):
            children = children_of(killed)
            killed.kill()
        assert len(files_left(folder)) == 4

        with ephemeral(folder) as (_, client):
            assert all(map(has_ended, children))
            assert feed(client) == []

        assert len(files_left(folder)) == 2
        assert feed(live) == ["mine"]
    assert files_left(folder) == []


@pytest.mark.parametrize("flag", ["--data-dir=data", "--no-workers", "--processes=2"])
def test_a_flag_that_it_cannot_honour_is_refused(flag, tmp_path):
    done = subprocess.run(
        [*COMMAND, flag], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )

    assert done.returncode == 2
    assert "--ephemeral" in done.stderr and flag.partition("=")[0] in done.stderr
