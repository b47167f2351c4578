import json
import signal
import subprocess
from contextlib import closing

import pytest

from tests.client.proxy import Proxy, expire_cursor
from tests.support.processes import FANFOLD, running


def cursor_option(stderr):
    (line,) = stderr.splitlines()
    return line.removeprefix("To go on from here, add ")


def without_times(stdout):
    return [line.partition(" UTC  ")[2] for line in stdout.splitlines()]


@pytest.fixture
def now(fanfold, client):
    client.wait_for_fanout()
    done = fanfold("events", "--from-now")
    assert not done.stdout
    return cursor_option(done.stderr)


def test_each_run_goes_on_from_the_cursor_of_the_last(fanfold, client, named, now):
    ann, bakery = named("ann"), named("bakery")
    client.follow(ann, bakery)
    client.wait_for_fanout()
    first = fanfold("events", now, "--page-size=1")
    client.create_post(bakery, "Rye.", post_id=named("rye"))
    second = fanfold("events", cursor_option(first.stderr))

    assert without_times(first.stdout) == [
        f"followed  user_id={ann}  target_id={bakery}",
        f"notification_created  user_id={bakery}  target_id={ann}  notification_type=follow",
    ]
    assert without_times(second.stdout) == [
        f"post_created  user_id={bakery}  post_id={named('rye')}"
    ]


def test_each_line_of_json_has_events_of_the_types_and_a_cursor(fanfold, client, named, now):
    for write in (client.block, client.mute, client.unblock):
        write(named("ann"), "bakery")
    command = "events", "--type=blocked", "--type=EVENT_TYPE_UNBLOCKED"

    lines = fanfold(*command, now, "--json", "--page-size=1").stdout.splitlines()

    pages = [json.loads(line) for line in lines]
    types = [event["type"] for page in pages for event in page["events"]]
    assert types == ["EVENT_TYPE_BLOCKED", "EVENT_TYPE_UNBLOCKED"]
    (rest,) = without_times(fanfold(*command, f"--cursor={pages[0]['cursor']}").stdout)
    assert rest.startswith("unblocked  ")


def test_an_id_cannot_reorder_its_line(fanfold, client, named, now):
    client.block(named("ann"), "[red]\u202e")
    assert fanfold("events", now).stdout.endswith("target_id=[red]\\u202e\n")


def test_a_bad_type_or_cursor_is_explained(fanfold):
    assert "not one of post_created, " in fanfold("events", "--type=unspecified", exits=2).stderr
    assert fanfold("events", "--cursor=nonsense", exits=1).stderr.startswith("fanfold: cursor")


def test_a_failure_still_gives_the_cursor_that_was_reached(fanfold, served, now):
    with closing(Proxy(served.address)) as proxy:
        proxy.faults.append(expire_cursor)
        done = fanfold("events", now, "--follow", "--address", proxy.address, exits=1)

    reached, problem = done.stderr.splitlines()
    assert "--cursor=" in reached and "no longer kept; leave out --cursor" in problem


@pytest.mark.extended
def test_following_prints_events_as_they_come_until_ctrl_c(fanfold, served, client, named, now):
    client.block(named("ann"), "first")
    command = FANFOLD, "events", "--follow", now
    with running(*command, env=served.env, stderr=subprocess.PIPE) as (process, line):
        assert line.endswith("target_id=first")
        client.block(named("ann"), "second")
        assert process.stdout.readline().endswith("target_id=second\n")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
        resume = cursor_option(process.stderr.read())

    client.block(named("ann"), "third")
    targets = [it.rpartition("=")[2] for it in fanfold("events", resume).stdout.splitlines()]
    # Ctrl-C may come between printing an event and noting its cursor.
    assert targets in (["third"], ["second", "third"])


@pytest.mark.extended
def test_a_closed_pipe_ends_it_quietly(served, client, named):
    command = FANFOLD, "events", "--follow", "--from-now", "--json"
    with running(*command, env=served.env, stderr=subprocess.PIPE) as (process, _):
        process.stdout.close()
        client.block(named("ann"), "bakery")
        assert (process.wait(30), process.stderr.read()) == (0, "")
