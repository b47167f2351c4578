"""Blocks and mutes, on every RPC that returns a post, and through a second server."""

import asyncio

import pytest

from tests.support.site import code_of, ids
from tests.support.waiting import eventually

EVERYTHING = {"by-x", "repost", "quote", "reply", "x-replies", "by-friend"}


@pytest.fixture(params=[256, 0], ids=["listed in the record", "searched in Redis"])
async def servers(site, request):
    """A reader who follows x and a friend, who has reposted, quoted and replied to x."""
    writer, reader = [await site.start(exact_follows=request.param) for _ in range(2)]
    await writer.follow("reader", "x", "friend")
    await writer.follow("x", "reader")
    await writer.post("friend", "by-friend")
    await writer.post("x", "by-x")
    await writer.post("friend", "quote", repost_of_post_id="by-x")
    await writer.reply("friend", "by-x", "reply")
    await writer.reply("x", "by-friend", "x-replies")
    await writer.post("x", "reposted")
    await writer.repost("friend", "reposted", "repost")
    await reader.settle()
    assert set(await reader.scroll("reader")) == EVERYTHING
    return writer, reader


async def gettable(api, viewer):
    return {post_id for post_id in EVERYTHING if await api.can_get(post_id, viewer)}


async def test_two_who_block_each_other_stay_hidden_until_both_unblock(servers):
    writer, api = servers

    await writer.relate("Block", "reader", "x")
    await writer.relate("Block", "x", "reader")

    for _ in ("from Postgres", "from Redis"):
        assert await api.scroll("reader") == ["by-friend"]
        assert await gettable(api, "reader") == {"by-friend"}
    await writer.relate("Unblock", "reader", "x")
    assert await gettable(api, "reader") == {"by-friend"}
    await writer.relate("Unblock", "x", "reader")
    assert await gettable(api, "reader") == EVERYTHING


@pytest.mark.parametrize("pair", [("reader", "x"), ("x", "reader")])
async def test_a_block_either_way_hides_all_that_touches_the_other_and_ends_follows(servers, pair):
    writer, api = servers

    await writer.relate("Block", *pair)

    assert await api.scroll("reader") == ["by-friend"]
    (result,) = (await api.call("BatchGetHomeFeeds", requests=[{"user_id": "reader"}])).results
    assert ids(result.feed) == ["by-friend"]
    assert await api.profile("friend", viewer_id="reader") == ["by-friend"]
    assert await api.replies("by-friend", viewer_id="reader") == []
    assert await gettable(api, "reader") == {"by-friend"}
    profile = await api.call("GetProfileFeed", author_id="x", viewer_id="reader", page_size=1)
    assert not (profile.items or profile.next_page_token)
    assert await code_of(api.replies("by-x", viewer_id="reader")) == "NOT_FOUND"
    assert await gettable(api, "friend") == await gettable(api, "") == EVERYTHING

    for write in (api.reply, api.repost, api.react):
        assert await code_of(write("reader", "by-x")) == "NOT_FOUND"
    assert await code_of(api.react("reader", "quote")) == "NOT_FOUND"
    assert await code_of(api.follow("reader", "x")) == "PERMISSION_DENIED"
    assert len((await api.import_follows([("x", "reader"), ("x", "friend")])).refused) == 1

    await writer.relate("Unblock", *pair)

    assert await api.scroll("reader") == ["repost", "quote", "by-friend"]
    assert await gettable(api, "reader") == EVERYTHING


async def test_a_mute_hides_an_account_unless_it_is_asked_for_by_name(servers, site):
    writer, api = servers

    await writer.relate("Mute", "reader", "x")

    assert await api.scroll("reader") == ["by-friend"]
    assert await api.profile("friend", viewer_id="reader") == ["by-friend"]
    assert await api.replies("by-friend", viewer_id="reader") == []
    assert await api.profile("x", viewer_id="reader") == ["reposted", "x-replies", "by-x"]
    assert await api.replies("by-x", viewer_id="reader") == ["reply"]
    await api.post("reader", "unnoticed")
    await api.settle()
    assert "unnoticed" in await api.scroll("x")

    await site.redis.flushall()
    await api.home("reader")
    await writer.relate("Unmute", "reader", "x")
    await api.settle()

    assert set(await api.scroll("reader")) == EVERYTHING | {"unnoticed"}


async def test_own_posts_outlast_a_block_but_show_nothing_of_the_other(servers):
    writer, api = servers

    await writer.relate("Block", "x", "friend")

    page = await api.call("GetProfileFeed", author_id="friend", viewer_id="friend")
    assert ids(page) == await api.scroll("friend") == ["reply", "quote", "by-friend"]
    assert not any(item.HasField("original") for item in page.items)


async def test_a_repost_is_hidden_when_its_original_would_be(servers):
    writer, api = servers
    await api.follow("reader", "third")
    await api.repost("third", "reply")
    await api.repost("third", "quote")
    await api.settle()

    await writer.relate("Block", "reader", "x")

    assert await api.scroll("reader") == ["by-friend"]


async def test_a_follow_that_races_with_a_block_never_outlives_it(api, site):
    pairs = [(f"a{n}", f"b{n}") for n in range(30)]
    await api.import_follows((user, "someone") for pair in pairs for user in pair)

    await asyncio.gather(
        *(call for a, b in pairs for call in (api.follow(a, b), api.relate("Block", b, a))),
        return_exceptions=True,
    )

    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.hides") == 30
    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.follows") == 60


async def test_blocks_and_mutes_are_listed_apart_and_newest_first(api):
    for method, target in [("Block", "a"), ("Mute", "a"), ("Block", "b"), ("Block", "a")]:
        await api.relate(method, "user", target)
    await api.relate("Block", "c", "user")

    first = await api.call("ListBlocks", user_id="user", page_size=1)
    rest = await api.call("ListBlocks", user_id="user", page_token=first.next_page_token)
    mutes = await api.call("ListMutes", user_id="user")

    listed = [[it.target_id for it in page.accounts] for page in (first, rest, mutes)]
    assert listed == [["b"], ["a"], ["a"]]
    a, c = [await api.relate("GetRelationship", "user", other) for other in "ac"]
    assert (a.blocking, a.muting, a.blocked_by, c.blocking, c.blocked_by) == (1, 1, 0, 0, 1)


async def test_100000_blocks_add_one_small_command_to_a_read_and_survive_a_follow(api, site):
    await api.follow("reader", "friend")
    for author in ("blocked", "fine"):
        await api.repost("friend", await api.post(author), f"of-{author}")
    await site.sql.execute(
        """INSERT INTO fanfold.hides (owner, target, kind)
           SELECT $1, 1000 + n, 'block' FROM generate_series(1, 100000) AS n""",
        await site.number("reader"),
    )
    await api.relate("Block", "reader", "blocked")
    await api.settle()
    assert await api.scroll("reader") == ["of-fine"]
    key = api.keys.hidden("reader")

    async def is_filled():
        return await site.redis.strlen(key) > 400_000

    await eventually(is_filled)
    await api.follow("reader", "another")
    await api.settle()
    await api.home("reader")

    async with site.tables_locked(), site.redis_commands() as commands:
        assert ids(await api.home("reader", timeout=5)) == ["of-fine"]

    on_the_list = [command[0] for command in commands if key.decode() in command]
    assert on_the_list.count("EVALSHA") == 1 and "GET" not in on_the_list
    assert await site.redis.strlen(api.keys.viewer("reader")) < 100
