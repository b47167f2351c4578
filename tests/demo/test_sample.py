"""The demo's sample network, and what the terminal shows of it."""

import json
import re

import pytest

from fanfold import AsyncClient
from fanfold.v1.feed_pb2 import FEED_KIND_GROUP, FOLLOW_STATE_NONE
from fanfold_server.cli.demo.seeding import seed
from fanfold_server.cli.demo.welcome import seed_and_show

PAGE = "http://127.0.0.1:8051"


@pytest.fixture
async def client(api):
    async with AsyncClient(api.parts.address) as client:
        yield client


async def home_texts(client):
    await client.wait_for_fanout()
    return [item.post.text async for item in client.iter_home_feed("reader") if item.post.text]


async def test_the_terminal_shows_each_kind_of_post_and_a_second_run_undoes_nothing(
    api, client, capsys
):
    await seed_and_show(api.parts.address, PAGE)
    _, group, topic, shown = re.split(r"^The .+:$", capsys.readouterr().out, flags=re.M)
    assert "a sea story" in group and "the rings" in topic
    assert "(via book-club)" in shown and "(via #nightsky)" in shown
    for part in ("(reposted by bakery)", "\n> observatory", "(reply to ", "(like 1, love 1)"):
        assert part in shown
    assert shown.endswith(f"{PAGE}\n")

    await client.unfollow("reader", feed_id="book-club")
    await client.unfollow("reader", "harbour")
    await client.delete_post("reader", "keep-one")
    before = await home_texts(client)
    await seed_and_show(api.parts.address, PAGE)
    again = capsys.readouterr().out
    assert (again.count("a sea story"), again.count("the rings")) == (0, 2)
    assert await home_texts(client) == before
    assert (await client.get_relationship("reader", "harbour")).following == FOLLOW_STATE_NONE


async def test_an_earlier_releases_sample_gains_the_rest_and_keeps_its_visitors_changes(client):
    await client.import_follows([("reader", "bakery"), ("reader", "library")])
    rye = (await client.create_post("bakery", "Rye loaves are out of the oven.")).post
    await client.create_post("reader", "Please keep one for me.", reply_to_post_id=rye.post_id)
    await client.create_feed("library", "book-club", FEED_KIND_GROUP)
    await client.unfollow("reader", "library")
    await client.update_user("bakery", payload=b"the visitor's own")
    await client.delete_user("harbour")

    await seed(client)

    texts = await home_texts(client)
    assert rye.text in texts and any("cardamom" in text for text in texts)
    assert len(texts) == len(set(texts))
    assert [feed.feed_id async for feed in client.iter_followed_feeds("reader")] == ["market-day"]
    assert (await client.get_relationship("reader", "library")).following == FOLLOW_STATE_NONE
    assert (await client.get_user("bakery")).user.payload == b"the visitor's own"
    assert json.loads((await client.get_user("library")).user.payload)["name"] == "Town Library"
