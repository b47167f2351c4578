import json
import signal
import subprocess

import pytest

from fanfold.v1.feed_pb2 import NotificationGroup, NotificationType
from fanfold_server.cli.notification_text import group_line, unread_line
from tests.support.processes import FANFOLD, running


@pytest.fixture
def bakery(named):
    return named("bakery")


def mention(client, user, *texts):
    for text in texts:
        client.create_post(f"fan-of-{user}", text, mentioned_user_ids=[user])
    client.wait_for_fanout()


def sentence(kind, actors=("ada",), count=None, **fields):
    kind = f"NOTIFICATION_TYPE_{kind}" if isinstance(kind, str) else kind
    group = NotificationGroup(
        type=kind, actor_ids=actors, actor_count=count or len(actors), **fields
    )
    return group_line(group).partition("UTC  ")[2]


def test_a_group_reads_as_a_sentence():
    mixed = {"post_id": "rye", "counts": {"reactions_by_kind": {"like": 12, "wow": 1}}}
    long = {"post_id": "oat", "text": "Oat\nloaves " + "x" * 100}

    assert sentence("REACTION", count=13, post=mixed) == (
        "ada and 12 others reacted to your post rye"
    )
    assert sentence("FOLLOW", ["ada", "bo"]) == "ada and bo followed you"
    assert sentence("FOLLOW_REQUEST", feed_id="club") == "ada asked to follow your feed club"
    assert sentence("REPLY", post=long) == f"ada replied to you in oat: Oat loaves {'x' * 49}..."
    assert unread_line(100) == "At least 100 unread notifications"


def test_only_a_type_from_a_newer_server_has_no_words():
    assert not any("(" in sentence(kind) for kind in NotificationType.values() if kind)
    assert sentence(99) == "ada (notification_type_99)"


def test_notifications_are_listed_and_marked_by_type(fanfold, client, named, bakery):
    assert fanfold("notifications", bakery).stderr == "No notifications.\n"
    rye = client.create_post(bakery, "Rye.").post.post_id
    client.follow(named("ferry"), bakery)
    for fan in ("cy", "bo", "ada"):
        client.react(named(fan), rye)
    client.wait_for_fanout()

    marked = fanfold("notifications", bakery, "--type", "follow", "--mark-read")
    count, likes, follows = fanfold("notifications", bakery).stdout.splitlines()

    assert marked.stdout.splitlines() == ["1 unread notification", f"*{follows[1:]}"]
    assert count == "1 unread notification"
    assert likes[0] == "*"
    assert likes.endswith(f"  {named('ada')} and 2 others liked your post {rye}: Rye.")
    assert follows[0] == " " and follows.endswith(f"  {named('ferry')} followed you")
    assert fanfold("notifications", bakery, "--count", "--json").stdout == '{"unread_count": 1}\n'


def test_a_list_goes_on_exactly_where_its_limit_stopped_it(fanfold, client, bakery):
    mention(client, bakery, *"12345")
    command = "notifications", bakery, "--json"

    first = json.loads(fanfold(*command, "--limit=3", "--page-size=2").stdout)
    rest = json.loads(fanfold(*command, "--all", f"--page-token={first['next_page_token']}").stdout)

    texts = [[group["post"]["text"] for group in page["groups"]] for page in (first, rest)]
    assert texts == [["5", "4", "3"], ["2", "1"]]
    assert (first["unread_count"], rest["next_page_token"]) == (5, "")
    assert "--page-token=" in fanfold("notifications", bakery, "--limit=1").stderr


def test_a_posts_text_cannot_control_the_terminal_or_add_a_line(fanfold, client, bakery):
    mention(client, bakery, "[red]\x1b[2J\u202e\n* forged")

    _, line = fanfold("notifications", bakery).stdout.splitlines()

    assert line.endswith(r": [red]\x1b[2J\u202e * forged")


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["--type=like"], "like is not one of follow, follow_request"),
        (["--count", "--mark-read"], "--count: it lists nothing"),
        (["--watch", "--limit=1"], "--watch: it lists nothing"),
    ],
)
def test_wrong_usage_is_explained(fanfold, options, problem):
    assert problem in fanfold("notifications", "bakery", *options, exits=2).stderr


@pytest.mark.extended
def test_the_badge_is_watched_until_ctrl_c(served, client, bakery):
    command = FANFOLD, "notifications", bakery, "--watch"
    with running(*command, env=served.env, stderr=subprocess.PIPE) as (watch, first_line):
        assert first_line == "0 unread notifications"
        mention(client, bakery, "Rye?")
        assert watch.stdout.readline() == "1 unread notification\n"
        watch.send_signal(signal.SIGINT)
        assert (watch.wait(30), watch.stderr.read()) == (0, "")
