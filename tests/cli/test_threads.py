import json
import re

from fanfold.v1.feed_pb2 import FeedItem, GetThreadResponse, Post
from fanfold_server.cli.threads import _print_page


def without_headings(stdout):
    return [line for line in stdout.splitlines() if line and " UTC " not in line]


def test_a_thread_is_drawn_by_depth_and_a_reply_is_hidden_from_it(fanfold, client, named):
    bakery, reader = named("bakery"), named("reader")
    client.create_post(bakery, "root", post_id=named("root"))
    for post, parent in [("focus", "root"), ("gone", "focus"), ("kept", "gone"), ("rude", "focus")]:
        client.create_post(reader, post, post_id=named(post), reply_to_post_id=named(parent))
    client.delete_post(reader, named("gone"))

    def drawn(*options):
        lines = without_headings(fanfold("thread", named("focus"), *options).stdout)
        return [line for line in lines if not re.match(r"[|^ ]*=", line)]

    whole = [
        "^   root",
        "  focus",
        "| (a post that is deleted or hidden)",
        "| |   kept",
        "|   rude",
    ]
    assert drawn() == drawn("--all", "--page-size=1") == whole
    page = json.loads(fanfold("thread", named("focus"), "--all", "--page-size=1", "--json").stdout)
    assert (len(page["ancestors"]), [it["depth"] for it in page["items"]]) == (1, [1, 2, 1])
    token = fanfold("thread", named("focus"), "--limit=2").stderr.split()[-1]
    assert drawn(token) == whole[-1:]

    assert "PERMISSION_DENIED" in fanfold("hide-reply", reader, named("rude"), exits=1).stderr
    fanfold("hide-reply", bakery, named("rude"))
    assert drawn() == whole[:-1]
    own = fanfold("thread", named("focus"), "--viewer", bakery, "--show-hidden").stdout
    assert own.count("you hid this reply") == 1
    fanfold("unhide-reply", bakery, named("rude"))
    assert drawn() == whole


def test_a_very_deep_reply_keeps_a_narrow_margin_and_a_gap_above_is_noted(capsys):
    item = FeedItem(post=Post(text="\x1b[2J"), depth=20_000)
    above = [FeedItem(placeholder=True)] * 2

    _print_page(GetThreadResponse(ancestors=above, more_ancestors=True, items=[item]))

    shown = capsys.readouterr()
    assert without_headings(shown.out)[-1] == "| " * 10 + r"20,000|   \x1b[2J"
    assert shown.err.count("left out") == 1
