import json
import re

import pytest

from fanfold.v1 import feed_pb2 as pb
from fanfold.v1.ads_pb2 import Ad
from fanfold_server.cli.explanation_text import explained
from fanfold_server.cli.feed import _posts_in
from fanfold_server.cli.feed_text import print_feed
from fanfold_server.cli.paging import pages_of


def test_a_ranked_feed_shows_why_each_post_has_its_place(fanfold, client, served, named):
    reader, friend, bakery = named("reader"), named("friend"), named("bakery")
    for author in (friend, bakery):
        client.follow(reader, author)
        client.create_post(author, f"By {author}.")
    client.update_follow(reader, friend, close_friend=True)
    served.settle()

    def authors(*flags):
        items = json.loads(fanfold("feed", reader, "--json", *flags).stdout)["items"]
        return [item["post"]["author_id"] for item in items]

    assert (authors(), authors("--ranked")) == ([bakery, friend], [friend, bakery])
    assert "score" not in fanfold("feed", reader, "--ranked").stdout
    shown = fanfold("feed", reader, "--ranked", "--explain", "--all", "--page-size", "1").stdout
    first, second = re.findall(r"^\? (.*)", shown, re.MULTILINE)
    assert re.fullmatch(r"pushed; score [\d.]+ \(recency .*, close friend \+2.00\)", first)
    assert "close friend" not in second


@pytest.mark.parametrize("flags", [["--explain"], ["--ranked", "--profile"]])
def test_flags_that_do_not_go_together_are_refused(fanfold, flags):
    assert flags[0] in fanfold("feed", "reader", *flags, exits=2).stderr


@pytest.mark.parametrize(
    ("fields", "line"),
    [
        ({"stage": pb.RANKING_STAGE_CHRONOLOGICAL}, "pulled; not ranked"),
        (
            {"stage": pb.RANKING_STAGE_CANDIDATE, "score": -1, "recency": -1, "put_off": True},
            "pulled; score -1.00 (recency -1.00); not on the shortlist; "
            "put off, so that its author does not flood the page",
        ),
        (
            {
                "stage": pb.RANKING_STAGE_RANKER,
                "score": -5,
                "seen": -4,
                "prediction": {"like": 0.5},
            },
            "pulled; score -5.00 (the ranker's chances: like 50.0%, reply 0.0%, dwell 0.0%, "
            "seen -4.00)",
        ),
    ],
)
def test_each_stage_is_explained_in_its_own_terms(fields, line):
    assert explained(pb.Explanation(source=pb.ITEM_SOURCE_PULLED, **fields)) == line


def test_an_ad_is_marked_and_cannot_write_to_the_terminal(capsys):
    ad = Ad(ad_id="7", advertiser="mill", text="Flour.\x1b[2J", link_url="https://mill.example")

    print_feed([pb.FeedItem(ad=ad)])

    assert capsys.readouterr().out == "[ad] mill  7\n  Flour.\\x1b[2J\n+ https://mill.example\n\n"


def test_ads_do_not_count_towards_the_limit():
    def fetch(page_size, page_token):
        items = [*[{"post": {"text": "."}}] * page_size, {"ad": {"ad_id": "7"}}]
        return pb.GetHomeFeedResponse(items=items, next_page_token="more")

    pages = list(pages_of(fetch, _posts_in, limit=4, page_size=2, token=""))

    assert sum(item.HasField("post") for page in pages for item in page.items) == 4
