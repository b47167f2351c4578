"""How far a mute reaches, and where it stops."""

import pytest

from tests.support.site import ids

# What a stranger makes of the account's post, and how a friend can pass that on.
LINKS = {"quote": "repost_of_post_id", "reply": "reply_to_post_id"}


@pytest.fixture(params=[256, 0], ids=["listed in the record", "searched in Redis"])
async def api(site, request):
    api = await site.start(exact_follows=request.param)
    await api.follow("reader", "friend")
    await api.post("a", "by-a")
    return api


async def originals(api, method, **fields):
    await api.settle()
    page = await api.call(method, **fields)
    return {item.post.post_id: item.original.post_id for item in page.items}


async def test_a_mute_reaches_as_far_as_a_block_through_reposts_quotes_and_replies(api):
    for kind, field in LINKS.items():
        await api.post("b", kind, **{field: "by-a"})
    await api.reply("c", "reply", "deeper")
    await api.reply("b", "reply", "part-2")
    shared = ["quote", "reply", "deeper", "part-2"]
    for post_id in shared:
        await api.repost("friend", post_id, f"repost-of-{post_id}")
        await api.post("friend", f"quote-of-{post_id}", repost_of_post_id=post_id)

    async def shown():
        home = await originals(api, "GetHomeFeed", user_id="reader")
        profile = await originals(api, "GetProfileFeed", author_id="friend", viewer_id="reader")
        assert home == profile
        return home

    everything = await shown()
    assert sorted(everything.values()) == sorted(shared * 2)
    for hide, lift in [("Mute", "Unmute"), ("Block", "Unblock")]:
        await api.relate(hide, "reader", "a")
        assert await shown() == {f"quote-of-{post_id}": "" for post_id in shared}, hide
        await api.relate(lift, "reader", "a")
        assert await shown() == everything


async def test_a_mute_hides_nothing_that_the_reader_wrote(api):
    await api.relate("Mute", "reader", "a")

    await api.repost("reader", "by-a", "repost")
    await api.post("reader", "quote", repost_of_post_id="by-a")
    await api.reply("reader", "by-a", "reply")

    own = {"repost": "by-a", "quote": "by-a", "reply": ""}
    assert await originals(api, "GetHomeFeed", user_id="reader") == own
    assert await originals(api, "GetHomeFeed", user_id="reader", order="FEED_ORDER_RANKED") == own
    assert await originals(api, "GetProfileFeed", author_id="reader", viewer_id="reader") == own


async def test_a_mute_hides_nothing_that_the_reader_asks_for_by_name(api):
    await api.post("friend", "quote", repost_of_post_id="by-a")
    await api.repost("friend", "by-a", "repost")
    await api.reply("friend", "by-a", "reply")
    await api.reply("b", "quote", "under-quote")
    await api.reply("b", "reply", "under-reply")
    await api.repost("a", "quote", "a-reposts-quote")
    await api.relate("Mute", "reader", "a")

    for post_id, original in {"quote": "by-a", "repost": "by-a", "reply": "", "by-a": ""}.items():
        got = await api.call("GetPost", post_id=post_id, viewer_id="reader")
        assert (got.post.post_id, got.original.post_id) == (post_id, original)
    for parent, reply in {"by-a": "reply", "quote": "under-quote", "reply": "under-reply"}.items():
        assert await api.replies(parent, viewer_id="reader") == [reply]
    assert await api.profile("a", viewer_id="reader") == ["a-reposts-quote", "by-a"]
    await api.settle()
    assert ids(await api.home("reader")) == []
