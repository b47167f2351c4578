import json
import os
import socket
import subprocess
import sys

import pytest

from tests.client.manuals import examples
from tests.support.processes import FANFOLD


def texts(output):
    return [item["post"]["text"] for item in output["items"]]


@pytest.mark.extended
def test_the_examples_in_the_manual_run(served, tmp_path):
    path = f"{FANFOLD.parent}{os.pathsep}{os.environ['PATH']}"
    parts = "tutorial.md", "reference.md", "runbooks.md#routine-tools", "production.md#sizing"
    script = "\n".join(block for part in parts for block in examples(part, "sh"))
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        env={**served.env, "PATH": path},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "  Rye is out of the oven.\n" in done.stdout
    assert "fanout_lag" in done.stdout
    assert "Watchers on this process: " in done.stdout
    assert "requested to follow" in done.stdout
    assert "reader does not follow bakery" in done.stdout

    command = [sys.executable, "-W", "error", "-c", *examples("tutorial.md", "python")]
    printed = subprocess.check_output(command, env=served.env, text=True)
    assert printed == "choir We sing at eight.\n"


def test_a_feed_goes_on_exactly_where_its_limit_stopped_it(fanfold, client, named):
    for text in "12345":
        client.create_post(named("bakery"), text)
    feed = ("feed", named("bakery"), "--json")

    first = json.loads(fanfold(*feed, "--limit=3", "--page-size=2").stdout)
    rest = json.loads(fanfold(*feed, "--all", "--page-token", first["next_page_token"]).stdout)

    assert (texts(first), texts(rest)) == (["5", "4", "3"], ["2", "1"])
    assert (rest["next_page_token"], rest["degraded"], rest["deferred_outboxes"]) == ("", [], 0)
    assert rest["items"][0]["catch_up"] is False


def test_status_waits_for_fanout_and_gives_numbers_as_numbers(fanfold, client, named):
    client.create_post(named("bakery"), "Open.")
    status = json.loads(fanfold("status", "--wait", "--json").stdout)
    assert status["pending_jobs"] == 0
    assert {"name", "unit", "value", "objective"} <= status["service_levels"][0].keys()


def test_a_refused_call_is_one_line_that_names_the_field(fanfold, named):
    done = fanfold("follow", named("reader"), "", exits=1)
    (line,) = done.stderr.splitlines()
    assert line.startswith("fanfold: target_id")
    assert not done.stdout


def test_an_unreachable_server_is_named_with_how_to_start_one(fanfold, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        config = tmp_path / "fanfold.toml"
        config.write_text(f'address = "{address}"')
        done = fanfold("status", "--config", config, exits=1, FANFOLD_ADDRESS="")
    (line,) = done.stderr.splitlines()
    assert f"cannot reach a server at {address}" in line
    assert "fanfold serve" in line


def test_an_argument_that_is_not_utf8_is_refused(fanfold):
    assert "is not UTF-8" in fanfold("post", "bakery", b"caf\xe9", exits=1).stderr


def test_a_usage_error_does_not_repeat_control_characters(fanfold):
    stderr = fanfold("feed", "--\x1b[2J\u202e", exits=2).stderr
    assert not {"\x1b", "\u202e"} & set(stderr)
    assert "fanfold feed --help" in stderr


def test_the_version_is_printed(fanfold):
    assert fanfold("--version").stdout.startswith("fanfold 0.")


def test_an_empty_list_says_so_outside_its_results(fanfold):
    done = fanfold("jobs", "list")

    assert (done.stdout, done.stderr) == ("", "No job is dead-lettered.\n")
    assert json.loads(fanfold("jobs", "list", "--json").stdout)["jobs"] == []
