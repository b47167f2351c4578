import pytest

from tests.support.site import code_of, ids


@pytest.mark.parametrize("exact_follows", [256, 0], ids=["exact", "bloom"])
@pytest.mark.parametrize("route", ["pushed", "pulled", "overflow", "rebuilt", "archived"])
async def test_the_home_feed_shows_only_replies_within_the_readers_circle(
    site, route, exact_follows
):
    api = await site.start(
        celebrity_threshold=1 if route in ("pulled", "overflow") else 100,
        max_outboxes=1 if route == "overflow" else 30,
        timeline_cap=2 if route == "archived" else 800,
        exact_follows=exact_follows,
        bloom_error_rate=0.9,
    )
    await api.follow("reader", "friend", "other")
    await api.home("reader")
    for author in ("reader", "friend", "other", "stranger"):
        await api.post(author, f"by-{author}")
        await api.reply("friend", f"by-{author}", f"to-{author}")
    await api.reply("stranger", "by-reader", "from-stranger")
    await api.reply("reader", "by-stranger", "own")
    await api.settle()
    if route == "rebuilt":
        await site.redis.flushall()
    circle = {f"{kind}-{who}" for kind in ("by", "to") for who in ("reader", "friend", "other")}

    for _ in ("cold", "warm"):
        assert sorted(await api.scroll("reader", page_size=3)) == sorted({*circle, "own"})

    await api.follow("reader", "stranger")
    await api.settle()
    assert {"to-stranger", "from-stranger"} < set(await api.scroll("reader"))


async def test_a_reply_to_a_stranger_is_no_news_and_is_never_hydrated(api):
    await api.follow("reader", "friend")
    await api.post("stranger", "topic")
    await api.settle()
    token = (await api.home("reader")).refresh_token
    await api.reply("friend", "topic")
    await api.settle()

    assert (await api.home("reader", refresh_token=token)).not_modified


async def test_a_page_is_full_behind_a_timeline_of_replies_to_strangers_and_rebuilds_nothing(site):
    api = await site.start(timeline_cap=100)
    await api.follow("reader", "friend")
    older = await api.post_many("friend", 3)
    await api.post("stranger", "topic")
    await site.sql.execute(
        """INSERT INTO fanfold.posts (position, author, pulled, post_id, text, reply_to, answers)
           SELECT position + n, $1, false, n, 'text', position, author
           FROM fanfold.posts, generate_series(1, 1500) AS n WHERE post_id = 'topic'""",
        await site.number("friend"),
    )
    await api.settle()
    await api.home("reader")

    async with site.redis_commands() as commands:
        page = await api.home("reader", page_size=3)

    assert ids(page) == older
    assert "UNLINK" not in [command[0] for command in commands]


async def test_replies_are_paged_newest_first_past_what_is_cached(site):
    api = await site.start(outbox_cap=4)
    await api.post("a", "topic")
    assert await api.replies("topic") == []
    made = [await api.reply(f"user{n}", "topic") for n in range(11)][::-1]
    await api.reply("b", made[0], "nested")
    await api.delete("user7", made.pop(3))

    assert await api.replies("topic", page_size=3) == made
    assert (await api.counts("topic")).replies == 10


async def test_a_warm_post_and_its_replies_are_read_with_no_postgres_query(api, site):
    await api.post("a", "topic")
    await api.reply("b", "topic", "reply")
    await api.react("reader", "reply")
    await api.settle()
    await api.replies("topic", viewer_id="reader")

    async with site.tables_locked():
        page = await api.call("ListReplies", post_id="topic", viewer_id="reader", timeout=5)
        got = await api.call("GetPost", post_id="topic", viewer_id="reader", timeout=5)

    assert [(item.post.reply_to_post_id, item.reaction) for item in page.items] == [
        ("topic", "like")
    ]
    assert got.post.counts.replies == 1


async def test_an_unknown_or_deleted_post_takes_and_lists_no_replies(api):
    await api.post("a", "topic")
    await api.reply("b", "topic", "reply")
    await api.delete("a", "topic")

    for post_id in ("topic", "unknown"):
        assert await code_of(api.reply("b", post_id)) == "NOT_FOUND"
        assert await code_of(api.call("ListReplies", post_id=post_id)) == "NOT_FOUND"
    assert await api.profile("b") == ["reply"]
