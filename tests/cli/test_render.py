import json
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from fanfold.v1.admin_pb2 import GetStatusResponse, ServiceLevel
from fanfold.v1.feed_pb2 import AUDIENCE_FOLLOWERS, Attachment, FeedItem, Post, PostCounts
from fanfold_server.cli.feed_text import print_feed
from fanfold_server.cli.render import print_json, printable


def test_a_post_is_shown_as_text_whatever_it_holds(capsys):
    post = Post(author_id="[red]a\nb", post_id="\x9b1", text="[/bold] :bread: \x1b[2J\u202e\r!\nb")
    print_feed([FeedItem(post=post, catch_up=True)])
    assert capsys.readouterr().out.splitlines() == [
        r"[red]a\nb  1970-01-01 00:00:00 UTC  \x9b1  (catching up)",
        r"  [/bold] :bread: \x1b[2J\u202e\r!",
        "  b",
        "",
    ]


def test_a_posts_feeds_labels_and_mentions_are_shown_as_text(capsys):
    post = Post(author_id="a", post_id="1", audience=AUDIENCE_FOLLOWERS, feed_ids=["#b", "c\n"])
    post.MergeFrom(Post(labels=["[red]\x1b"], mentioned_user_ids=["\u202e"]))
    print_feed([FeedItem(post=post, feed_id="c\n")])
    assert capsys.readouterr().out.splitlines() == [
        r"a  1970-01-01 00:00:00 UTC  1  (via c\n)",
        r"@ for followers; in #b, c\n; labelled [red]\x1b; mentions \u202e",
        "",
    ]


def test_a_repost_is_shown_as_its_original_with_all_that_it_has(capsys):
    original = Post(
        author_id="bakery",
        post_id="rye",
        reply_to_post_id="bread",
        payload=b"12",
        attachments=[Attachment(url="https://a/b", content_type="image/png", width=8, height=6)],
        edit_time={},
        counts=PostCounts(
            reactions=1_001, reactions_by_kind={"like": 1, "wow": 1_000}, replies=2, reposts=1
        ),
    )
    repost = Post(author_id="library", repost_of_post_id="rye")
    by = ["library", "harbour"]
    print_feed([FeedItem(post=repost, original=original, reposted_by=by, reaction="wow")])
    assert capsys.readouterr().out.splitlines() == [
        "bakery  1970-01-01 00:00:00 UTC  rye  "
        "(reposted by library, harbour; reply to bread; edited)",
        "+ image/png  8x6  https://a/b",
        "+ a payload of 2 bytes",
        "= 1,001 reactions (wow 1,000, like 1), 2 replies, 1 repost; your reaction: wow",
        "",
    ]


def test_a_quote_shows_its_original_or_says_that_it_cannot(capsys):
    quote = Post(author_id="library", post_id="q", text="> Yes.", repost_of_post_id="rye")
    original = Post(author_id="bakery", post_id="rye", text="Rye\nis out.")
    print_feed([FeedItem(post=quote, original=original), FeedItem(post=quote)])
    own_lines = ["library  1970-01-01 00:00:00 UTC  q", "  > Yes."]
    assert capsys.readouterr().out.splitlines() == [
        *own_lines,
        "> bakery  1970-01-01 00:00:00 UTC  rye",
        ">   Rye",
        ">   is out.",
        "",
        *own_lines,
        "> quotes rye, which is not shown",
        "",
    ]


def test_every_string_of_an_item_is_inert(capsys):
    bad = "[/]\x1b[2J\u202e"
    post = Post(
        **dict.fromkeys(["author_id", "post_id", "text"], bad),
        **dict.fromkeys(["reply_to_post_id", "repost_of_post_id"], bad),
        attachments=[Attachment(url=bad, content_type=bad, alt_text=bad)],
        counts=PostCounts(reactions=1, reactions_by_kind={bad: 1}),
    )
    quote = FeedItem(post=post, original=post, reaction=bad)
    print_feed([quote, FeedItem(post=post, original=post, reposted_by=[bad])])
    shown = capsys.readouterr().out
    assert shown.count("[/]") == shown.count(printable(bad)) == 26


def test_other_scripts_and_joined_emoji_are_left_alone():
    text = "パン屋 مخبز 🧑\u200d🍳"
    assert printable(text) == text


@given(st.text(st.characters()))
def test_no_control_character_gets_through(text):
    assert not {unicodedata.category(c) for c in printable(text)} & {"Cc", "Cs", "Zl", "Zp"}


def test_json_has_every_field_and_unquoted_integers(capsys):
    print_json(GetStatusResponse(pending_jobs=2**40, service_levels=[ServiceLevel(name="7")]))
    assert json.loads(capsys.readouterr().out) == {
        "pending_jobs": 2**40,
        "set_aside_jobs": 0,
        "watchers": 0,
        "held_writes": 0,
        "relief_threshold": 0,
        "post_lru_hits": 0,
        "post_lru_misses": 0,
        "service_levels": [{"name": "7", "unit": "", "value": None, "objective": 0}],
    }


def test_json_has_unquoted_integers_in_a_map_too(capsys):
    print_json(PostCounts(reactions_by_kind={"like": 3}))
    assert json.loads(capsys.readouterr().out)["reactions_by_kind"] == {"like": 3}
