import sys

import pytest

from fanfold import Client
from fanfold.v1.feed_pb2 import FEED_ORDER_RANKED
from tests.client.manuals import examples
from tests.client.test_manual import run


def test_the_manuals_example_ranks_a_close_friend_first_and_then_as_seen(served, tmp_path):
    with Client(served.address) as client:
        for author in ("florist", "tailor"):
            client.follow("walker", author)
            client.create_post(author, "Open today.")
    served.settle()
    command = [sys.executable, "-W", "error", "-c", examples("ranking.md", "python")[0]]

    assert run(command, served, tmp_path) == "florist 2\ntailor 0\n"
    assert run(command, served, tmp_path) == "florist -2\ntailor -4\n"


def test_impressions_and_features_come_back_in_the_export(served):
    with Client(served.address) as client:
        client.follow("rambler", "cobbler")
        posts = [client.create_post("cobbler", text).post.post_id for text in "abc"]
        client.set_features({"age": 30}, user_id="rambler")
        client.set_features({"length": 1}, post_id=posts[0])
        served.settle()
        ranked = client.iter_home_feed("rambler", order=FEED_ORDER_RANKED, page_size=2)
        assert [item.post.post_id for item in ranked] == posts[::-1]

        client.record_impressions("rambler", {posts[0]: 1.5})
        client.record_impressions("rambler", posts[1])

        logged = [it for it in client.iter_impressions(page_size=1) if it.user_id == "rambler"]
    by_post = {it.candidate.post_id: it for it in logged}
    assert set(by_post) == set(posts[:2])
    first = by_post[posts[0]]
    assert (first.user_features, first.candidate.post_features) == ({"age": 30}, {"length": 1})
    assert first.dwell.ToMilliseconds() == 1500


def test_features_are_for_a_user_or_a_post_and_not_both():
    with Client() as client, pytest.raises(ValueError, match="not both"):
        client.set_features({}, user_id="rambler", post_id="boots")
