import json
import signal
import subprocess

import pytest

from fanfold import FanfoldError
from fanfold.v1.feed_pb2 import FOLLOW_STATE_FOLLOWING, FOLLOW_STATE_NONE, Attachment
from tests.support.processes import FANFOLD, running


@pytest.fixture
def reader(named):
    return named("reader")


@pytest.fixture
def bakery(named):
    return named("bakery")


@pytest.fixture
def rye(client, bakery):
    return client.create_post(bakery, "Rye.").post.post_id


def test_a_reply_a_quote_and_a_repost_are_posted_and_shown(fanfold, served, reader, rye):
    fanfold("post", reader, "Keep one.", "--reply-to", rye)
    fanfold("post", reader, "Look.", "--repost", rye)
    fanfold("post", reader, "--repost", rye)
    served.settle()

    profile = fanfold("feed", reader, "--profile").stdout
    assert f"(reposted by {reader})\n  Rye.\n" in profile
    assert "\n>   Rye.\n" in profile
    assert f"(reply to {rye})\n  Keep one.\n" in fanfold("replies", rye).stdout

    fanfold("delete", reader, rye, "--repost")
    items = json.loads(fanfold("feed", reader, "--profile", "--json").stdout)["items"]
    assert [item["post"]["text"] for item in items] == ["Look.", "Keep one."]
    assert (items[0]["original"]["text"], items[1]["original"]) == ("Rye.", None)


def test_followers_and_follows_are_listed_for_a_viewer_who_may_see_them(fanfold, client, bakery):
    fan, stranger = f"{bakery}-fan", f"{bakery}-stranger"
    client.follow(fan, bakery)
    client.update_user(bakery, private=True)

    assert fan in fanfold("followers", "list", bakery, "--viewer", fan).stdout
    assert fanfold("follows", fan).stdout.split()[-1] == bakery
    assert "hidden" in fanfold("follows", bakery, "--viewer", stranger, exits=1).stderr


def test_an_edit_replaces_only_what_it_is_given(fanfold, client, bakery, rye):
    def content():
        post = client.get_post(rye).post
        return post.text, list(post.attachments)

    photo, film = "https://cdn.example/rye.jpg?v=2", "https://cdn.example/7"
    attach = ["--attach", f"{photo} Rye/spelt loaves", "--attach", f"{film} video/mp4 8x6"]
    files = [
        Attachment(url=photo, content_type="image/jpeg", alt_text="Rye/spelt loaves"),
        Attachment(url=film, content_type="video/mp4", width=8, height=6),
    ]
    fanfold("edit", bakery, rye, *attach)
    assert content() == ("Rye.", files)
    fanfold("edit", bakery, rye, "Spelt.")
    assert content() == ("Spelt.", files)
    fanfold("edit", bakery, rye, "--detach")
    assert content() == ("Spelt.", [])


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["post", "bakery"], "--attach, --upload or --repost"),
        (["post", "bakery", "--attach", "https://cdn.example/7"], "put a media type"),
        (["post", "bakery", "--attach", " "], "expected 'URL"),
        (["edit", "bakery", "rye"], "--attach or --detach"),
        (["feed", "bakery", "--viewer", "reader"], "needs --profile"),
        (["account", "set", "bakery"], "--private"),
        (["thread", "rye", "--show-hidden"], "needs --viewer"),
    ],
)
def test_an_incomplete_command_says_what_it_needs(fanfold, arguments, advice):
    assert advice in fanfold(*arguments, exits=2).stderr


def test_a_reaction_shows_to_its_reader_until_it_is_taken_back(fanfold, reader, bakery, rye):
    profile = ("feed", bakery, "--profile", "--viewer", reader)
    fanfold("react", reader, rye, "love")
    assert "your reaction: love" in fanfold(*profile).stdout
    assert fanfold("reactions", rye).stdout.endswith(f"UTC  love  {reader}\n")
    assert fanfold("reactions", rye, "--kind=like").stderr == "No reactions.\n"
    fanfold("unreact", reader, rye)
    assert "your reaction" not in fanfold(*profile).stdout


@pytest.mark.parametrize(("verb", "field"), [("block", "blocking"), ("mute", "muting")])
def test_an_account_is_hidden_and_shown_again(fanfold, client, reader, bakery, verb, field):
    assert fanfold(verb, reader, bakery).stdout == f"{reader} {verb}s {bakery}\n"
    assert getattr(client.get_relationship(reader, bakery), field)
    fanfold(f"un{verb}", reader, bakery)
    assert not getattr(client.get_relationship(reader, bakery), field)


def test_a_private_account_chooses_its_followers(fanfold, client, reader, bakery):
    def state_after(answer):
        fanfold("followers", answer, bakery, reader)
        return client.get_relationship(reader, bakery).following

    assert fanfold("account", "set", bakery, "--private").stdout == f"{bakery} is private\n"
    assert fanfold("follow", reader, bakery).stdout == f"{reader} requested to follow {bakery}\n"
    assert fanfold("followers", "requests", bakery).stdout.endswith(f"UTC  {reader}\n")
    assert state_after("reject") == FOLLOW_STATE_NONE

    client.follow(reader, bakery)
    assert state_after("approve") == FOLLOW_STATE_FOLLOWING
    assert state_after("remove") == FOLLOW_STATE_NONE
    assert fanfold("follow", reader, bakery, "--approved").stdout == f"{reader} follows {bakery}\n"
    assert fanfold("account", "set", bakery, "--public").stdout == f"{bakery} is public\n"


@pytest.mark.parametrize(("flags", "answer"), [([], "y\n"), (["--yes"], "")])
def test_a_user_is_deleted_only_with_consent(fanfold, client, bakery, flags, answer):
    client.create_post(bakery, "Rye.")
    for refusal in ("", "\n", "no\n"):
        assert "--yes" in fanfold("account", "delete", bakery, stdin=refusal, exits=1).stderr
    assert fanfold("account", "show", bakery).stdout.startswith(f"{bakery} is public\n")

    fanfold("account", "delete", bakery, *flags, stdin=answer)
    assert f"{bakery} is deleted" in fanfold("account", "show", bakery).stdout


def test_an_account_is_shown_with_its_payload_and_counts(fanfold, client, reader, bakery, rye):
    client.follow(reader, bakery)
    fanfold("account", "set", bakery, "--private")
    assert (
        fanfold("account", "set", bakery, "--payload", "Ann\n").stdout == f"{bakery} is private\n"
    )
    client.wait_for_fanout()

    assert fanfold("account", "show", bakery, "--viewer", reader).stdout.splitlines() == [
        f"{bakery} is private",
        r"  Ann\n",
        "= 1 follower, 0 follows, 1 post; you follow it",
    ]
    client.block(bakery, reader)
    assert fanfold("account", "show", bakery, "--viewer", reader).stdout == f"{bakery} is private\n"


def test_a_repost_of_a_quote_shows_the_quoted_post_and_its_end(fanfold, reader, bakery, rye):
    quote = "post", bakery, "Still warm.", "--repost", rye, "--until", "2999-01-01T09:00Z"
    quote += "--post-id", reader, "--request-id", "once"
    assert fanfold(*quote).stdout == f"Posted {reader} until 2999-01-01 09:00:00 UTC\n"
    fanfold("post", reader, "--repost", reader)

    profile = fanfold("feed", reader, "--profile").stdout
    assert "; until 2999-01-01 09:00:00 UTC)\n  Still warm.\n" in profile
    assert "\n>   Rye.\n" in profile

    fanfold("take-down", reader)
    assert fanfold(*quote).stdout == f"Posted {reader}, but it is gone now\n"


def test_a_post_is_taken_down(fanfold, client, rye):
    fanfold("take-down", rye)
    with pytest.raises(FanfoldError, match="NOT_FOUND"):
        client.get_post(rye)


def test_a_watch_prints_each_count_as_it_comes_until_it_is_interrupted(served, client, reader):
    client.create_post(reader, "Old.")
    served.settle()
    command = (FANFOLD, "watch", reader)
    with running(*command, env=served.env, stderr=subprocess.PIPE) as (watch, first_line):
        client.create_post(reader, "New.")
        assert (first_line, watch.stdout.readline()) == ("0 new posts", "1 new post\n")
        watch.send_signal(signal.SIGINT)
        assert watch.wait() == 0
        token = watch.stderr.read().partition("--refresh-token=")[2].strip()

    news = client.iter_home_feed(reader, refresh_token=token)
    assert [item.post.text for item in news] == ["New."]
