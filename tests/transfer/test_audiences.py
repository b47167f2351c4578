"""Importing a post for its feeds' readers again, with other feeds."""

import pytest

from tests.transfer.records import load, post, tally

OVERWRITE = {"overwrite": True}


def in_feeds(feed_ids):
    return [post("recipe", audience="AUDIENCE_FEEDS", feed_ids=feed_ids.split())]


def group(feed_id, **fields):
    return {"feed_id": feed_id, "owner_id": "bakery", "kind": "FEED_KIND_GROUP"} | fields


@pytest.fixture
async def api(api):
    public = group("open", visibility="FEED_VISIBILITY_PUBLIC")
    await load(api, feeds=[group("club"), group("guild"), public])
    await load(api, follows=[{"user_id": "member", "feed_id": "club"}])
    return api


@pytest.mark.parametrize("options", [None, OVERWRITE])
@pytest.mark.parametrize(
    ("stored", "corrected"),
    [("#rye", "#rye guild"), ("club", "guild"), ("club guild", "guild"), ("open guild", "guild")],
)
async def test_a_post_with_readers_that_its_record_lacks_is_hidden(api, stored, corrected, options):
    await load(api, posts=in_feeds(stored))
    assert await api.can_get("recipe", "member")

    assert tally(await load(api, options, posts=in_feeds(corrected))) == (0, 0, {0: "CONFLICT"})
    assert not await api.can_get("recipe", "member")

    await load(api, posts=in_feeds(stored))
    assert await api.can_get("recipe", "member")


@pytest.mark.parametrize(
    ("stored", "again"),
    [("club #rye", "club"), ("club", "club #rye"), ("club", "club guild"), ("#rye #jam", "#jam")],
)
async def test_a_record_that_takes_no_reader_away_hides_nothing(api, stored, again):
    await load(api, posts=in_feeds(stored))

    await load(api, OVERWRITE, posts=in_feeds(again))

    assert await api.can_get("recipe", "member")


async def test_the_same_record_hides_nothing_after_one_of_its_groups_is_deleted(api):
    await load(api, posts=in_feeds("club guild"))
    await api.on_feed("DeleteFeed", "bakery", "guild")

    assert tally(await load(api, posts=in_feeds("club guild"))) == (0, 1, {})
    assert await api.can_get("recipe", "member")
