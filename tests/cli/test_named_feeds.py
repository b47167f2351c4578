"""The commands for named feeds, audiences, filters and mutes."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from fanfold.v1.feed_pb2 import Attachment
from tests.support.processes import FANFOLD, running


@pytest.fixture
def ann(named):
    return named("ann")


@pytest.fixture
def bakery(named):
    return named("bakery")


@pytest.fixture
def read(fanfold, client):
    """The texts that `fanfold feed` gives, once every write shows."""

    def read(*arguments):
        client.wait_for_fanout()
        page = json.loads(fanfold("feed", *arguments, "--json").stdout)
        return [item["post"]["text"] for item in page["items"]]

    return read


def test_a_private_group_is_joined_read_and_left(fanfold, read, named, ann, bakery):
    club = named("club")
    on_club = "--feed", club
    fanfold("feeds", "create", bakery, club)
    fanfold("post", bakery, "Rye.", *on_club)
    assert "NOT_FOUND" in fanfold("feed", ann, *on_club, exits=1).stderr

    assert fanfold("follow", ann, *on_club).stdout == f"{ann} requested to follow the feed {club}\n"
    assert fanfold("followers", "requests", bakery, *on_club).stdout.endswith(f"UTC  {ann}\n")
    fanfold("followers", "approve", bakery, ann, *on_club)
    assert fanfold("followers", "list", *on_club).stdout.endswith(f"UTC  {ann}\n")
    assert fanfold("feeds", "list", ann, "--followed").stdout.startswith(f"{club}  private group")
    assert read(ann, *on_club) == read("--viewer", ann, *on_club) == ["Rye."]
    home = fanfold("feed", ann).stdout
    assert f"(via {club})\n  Rye.\n@ for its feeds' readers; in {club}\n" in home

    fanfold("followers", "remove", bakery, ann, *on_club)
    assert read(ann) == []


def test_a_feed_is_shown_changed_listed_and_deleted_with_consent(fanfold, named, bakery):
    news = named("news")
    fanfold("feeds", "create", bakery, news, "--public", "--payload", "Daily\x1b[2J")
    fanfold("feeds", "set", bakery, news, "--post-policy", "owner")
    line = f"{news}  public group of {bakery}; owner may post\n"
    assert fanfold("feeds", "show", news).stdout == line + "  Daily\\x1b[2J\n"
    fanfold("feeds", "set", bakery, news, "--payload", "")
    assert fanfold("feeds", "show", news).stdout == line
    assert fanfold("feeds", "list", bakery, "--kind", "list").stderr == "No feeds.\n"

    assert "--yes" in fanfold("feeds", "delete", bakery, news, exits=1).stderr
    assert fanfold("feeds", "list", bakery).stdout == line
    fanfold("feeds", "delete", bakery, news, stdin="y\n")
    assert fanfold("feeds", "list", bakery).stdout == ""


@pytest.mark.parametrize("kind", ["list", "collection"])
def test_an_item_is_added_and_removed(fanfold, client, read, named, ann, bakery, kind):
    rye, own = client.create_post(bakery, "Rye.").post.post_id, named("own")
    item = ("--author", bakery) if kind == "list" else ("--post", rye)
    fanfold("feeds", "create", ann, own, "--kind", kind)

    fanfold("feeds", "add", ann, own, *item)
    assert read(ann, "--feed", own) == ["Rye."]
    if kind == "list":
        assert fanfold("feeds", "authors", own).stdout == f"{bakery}\n"
    fanfold("feeds", "remove", ann, own, *item)
    assert read(ann, "--feed", own) == []


def test_a_topic_is_followed_muted_and_unfollowed(fanfold, read, named, ann, bakery):
    topic = "--feed", named("#rye")
    fanfold("post", bakery, "Rye.", *topic)
    assert read(*topic) == ["Rye."]
    assert fanfold("feeds", "show", topic[1]).stdout == f"{topic[1]}  topic\n"

    steps = {"follow": ["Rye."], "mute": [], "unmute": ["Rye."], "unfollow": []}
    for command, home in steps.items():
        fanfold(command, ann, *topic)
        assert read(ann) == home, command


def test_public_posts_and_a_topic_are_read_in_popular_order(fanfold, client, read, named, bakery):
    topic, label = ("--feed", named("#rye")), ("--label", named("bread"))
    for text in ("liked", "new"):
        fanfold("post", bakery, text, *topic, *label, "--post-id", named(text))
    fanfold("post", bakery, "secret", *label, "--audience", "followers")
    client.react(named("fan"), named("liked"))

    assert read("--public", *label, "--limit=2") == ["new", "liked"]
    assert read(*topic, "--popular") == ["liked", "new"]


def test_mentions_and_labels_are_posted_and_edited(fanfold, client, read, named, ann, bakery):
    rye, profile = named("rye"), (bakery, "--profile", "--viewer", ann)
    reach = "--audience", "followers", "--mention", ann, "--label", "a", "--label", "b"
    fanfold("post", bakery, "Rye.", "--post-id", rye, *reach)
    assert f"@ for followers; labelled a, b; mentions {ann}\n" in fanfold("feed", *profile).stdout
    assert read(bakery, "--profile") == []

    def after_edit(*options):
        post = json.loads(fanfold("edit", bakery, rye, *options, "--json").stdout)["post"]
        return post["text"], post["labels"], post["mentioned_user_ids"]

    assert after_edit("--label", "c") == ("Rye.", ["c"], [ann])
    assert after_edit("--unlabel", "--unmention") == ("Rye.", [], [])


def test_each_filter_and_a_start_post_narrow_a_feed(client, read, ann, bakery):
    photo = Attachment(url="https://cdn.example/rye.png", content_type="image/png")
    first = client.create_post(ann, "photo", attachments=[photo], labels=["a"]).post.post_id
    reply = client.create_post(ann, "reply", reply_to_post_id=first, labels=["b"]).post.post_id
    client.create_post(ann, repost_of_post_id=client.create_post(bakery, "Rye.").post.post_id)

    assert read(ann, "--label", "a", "--label", "b") == ["reply", "photo"]
    assert read(ann, "--exclude-label", "a") == ["", "reply"]
    assert read(ann, "--exclude-replies") == ["", "photo"]
    assert read(ann, "--exclude-reposts") == ["reply", "photo"]
    assert read(ann, "--profile", "--only-media") == ["photo"]
    assert read(ann, "--start-post", reply, "--all", "--page-size=1") == ["reply", "photo"]


@pytest.mark.extended
def test_a_watch_counts_only_what_passes_its_filter(served, client, read, ann):
    command = (FANFOLD, "watch", ann, "--label", "a")
    with running(*command, env=served.env, stderr=subprocess.PIPE) as (watch, _):
        token = watch.stderr.readline().partition("the same filter and ")[2].strip()
    for label in "ab":
        client.create_post(ann, label, labels=[label])

    assert read(ann, "--label", "a", token) == ["a"]
    with running(*command, token, env=served.env) as (_, count):
        assert count == "1 new post"


def test_keywords_and_reposts_are_hidden_and_shown_again(fanfold, client, read, named, ann, bakery):
    client.follow(ann, bakery)
    client.create_post(bakery, "Rye bread.")
    client.create_post(
        bakery, repost_of_post_id=client.create_post(named("mill"), "Flour.").post.post_id
    )

    fanfold("keywords", "mute", ann, "rye BREAD")
    assert fanfold("keywords", "list", ann).stdout.endswith("UTC  rye BREAD\n")
    assert read(ann) == [""]
    fanfold("keywords", "unmute", ann, "rye bread")
    fanfold("reposts", "hide", ann, bakery)
    assert read(ann) == ["Rye bread."]
    fanfold("reposts", "show", ann, bakery)
    assert read(ann) == ["", "Rye bread."]


def test_a_mute_lasts_for_a_span_or_until_a_time(fanfold, client, ann, bakery):
    fanfold("mute", ann, "--feed", "#rye", "--until", "2100-01-01T09:00+02:00")
    assert fanfold("mutes", ann).stdout.endswith("the feed #rye until 2100-01-01 07:00:00 UTC\n")

    fanfold("mute", ann, bakery, "--for", "2d")
    fanfold("keywords", "mute", ann, "rye", "--for", "48h")
    for mute in (next(client.iter_mutes(ann)), next(client.iter_muted_keywords(ann))):
        left = mute.expire_time.ToDatetime(UTC) - datetime.now(UTC)
        assert timedelta(hours=47) < left <= timedelta(hours=48)


def test_a_command_that_is_incomplete_or_contradicts_itself_says_so(fanfold):
    advice = {
        "feed": "--feed or --public",
        "feed --feed club --public": "cannot go with --public",
        "feed ann --profile --public": "cannot go with --feed",
        "feed ann --public --viewer bob": "the reader already",
        "feed ann --profile --popular": "never ranked",
        "feed ann --ranked --popular": "cannot go with --ranked",
        "feed ann --public --ranked --explain": "a home feed",
        "feed --public --start-post rye": "a home feed",
        "follow ann": "either it or --feed",
        "mute ann bob --feed club": "either it or --feed",
        "mute ann bob --for soon": "such as 30m",
        "mute ann bob --for 1h --until 2100-01-01T09:00Z": "cannot go with --until",
        "mute ann bob --for 1h --request-id 7": "give --until",
        "mute ann bob --until 2100-01-01": "with a zone",
        "followers list": "or --feed",
        "feeds add ann pins": "either it or --author",
        "feeds set ann club": "--post-policy",
    }
    for command, words in advice.items():
        assert words in fanfold(*command.split(), exits=2).stderr, command
