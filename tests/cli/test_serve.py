"""The long-running commands, as processes."""

import json
import re
import signal
import subprocess

import psutil
import pytest

from fanfold import Client
from tests.support.processes import FANFOLD, environment, has_ended, running, serving
from tests.support.waiting import until


def texts(client):
    return [item.post.text for item in client.iter_home_feed("reader")]


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -9)])
@pytest.mark.extended
def test_a_server_takes_its_children_with_it_and_starts_again_whole(tmp_path, stop, status):
    with serving(tmp_path, "--no-workers") as server, Client(server.address) as client:
        client.follow("reader", "bakery")
        client.create_post("bakery", "kept")
        children = psutil.Process(server.process.pid).children()
        server.process.send_signal(stop)
        assert server.process.wait(30) == status

    assert len(children) == 2
    until(lambda: all(map(has_ended, children)))
    with serving(tmp_path) as server, Client(server.address) as client:
        server.settle()
        assert texts(client) == ["kept"]


@pytest.mark.extended
def test_a_lone_worker_joins_a_server_on_its_data_directory(tmp_path):
    with serving(tmp_path, "--no-workers") as server, Client(server.address) as client:
        client.follow("reader", "bakery")
        assert texts(client) == []
        client.create_post("bakery", "pushed")

        with running(FANFOLD, "worker", "--data-dir", tmp_path, env=environment()) as (worker, _):
            server.settle()

        assert worker.returncode == 0
        assert texts(client) == ["pushed"]


@pytest.mark.extended
def test_the_demo_shows_a_feed_keeps_serving_and_can_be_repeated(tmp_path):
    command = [FANFOLD, "demo", "--data-dir", tmp_path, "--listen", "127.0.0.1:0"]
    feeds = []
    for _ in range(2):
        with running(*command, env=environment(), stderr=subprocess.STDOUT) as (demo, first_line):
            assert first_line.startswith("Fanfold is serving on ")
            shown = ""
            while "in your browser" not in shown:
                shown += (line := demo.stdout.readline())
                assert line
            with Client(first_line.split()[-1]) as client:
                feeds.append(texts(client))
            demo.terminate()
            shown += demo.stdout.read()

        assert len(feeds[-1]) > 20 and feeds[-1] == feeds[0]
        assert all(text in shown for text in feeds[-1][:7])
        assert re.search(r"in your browser: http://127\.0\.0\.1:\d+\n$", shown)
        assert "\\n" not in shown
        assert "{" not in shown and "embedded server" not in shown


@pytest.mark.extended
def test_a_server_logs_json_lines(tmp_path):
    command = [FANFOLD, "serve", "--data-dir", tmp_path, "--listen", "127.0.0.1:0"]
    with running(*command, env=environment(), stderr=subprocess.STDOUT) as (_, first_line):
        assert json.loads(first_line)["event"] == "embedded server is ready"
