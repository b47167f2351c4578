import asyncio

import pytest

from fanfold.v1 import feed_pb2 as pb
from tests.support.site import code_of, ids


async def own_reactions(api, reader):
    return [item.reaction for page in await api.pages(reader) for item in page.items]


async def affinity(api, user, target):
    return (await api.relate("GetRelationship", user, target)).affinity


async def test_only_the_one_who_liked_a_post_sees_it_as_liked(site):
    api, other = [await site.start(run_workers=False) for _ in range(2)]
    await api.import_follows([("x", "a"), ("y", "a")])
    await api.post("a", "post")
    await site.run_jobs(api)
    assert await own_reactions(api, "x") == [""]

    await other.react("x", "post")

    for _ in ("cold", "warm"):
        assert (await own_reactions(api, "x"), await own_reactions(api, "y")) == (["like"], [""])
    for viewer, reaction in [("x", "like"), ("y", ""), ("", "")]:
        (item,) = (await api.call("GetProfileFeed", author_id="a", viewer_id=viewer)).items
        got = await api.call("GetPost", post_id="post", viewer_id=viewer)
        assert item.reaction == got.reaction == reaction


async def test_a_user_has_one_reaction_however_often_they_react(api):
    await api.post("a", "post")

    await asyncio.gather(*(api.react("x", "post") for _ in range(5)))
    await api.react("y", "post", request_id="1")
    await api.react("y", "post", kind="wow")
    await api.react("y", "post", request_id="1")
    by_kind = {"like": 1, "wow": 1}
    assert await api.counts("post") == pb.PostCounts(reactions=2, reactions_by_kind=by_kind)

    for _ in range(2):
        await api.call("Unreact", user_id="x", post_id="post")
    assert await api.counts("post") == pb.PostCounts(reactions=1, reactions_by_kind={"wow": 1})
    assert await code_of(api.react("x", "post", kind="shrug")) == "INVALID_ARGUMENT"
    assert await code_of(api.react("x", "unknown")) == "NOT_FOUND"


async def test_reactions_to_a_viral_post_wait_for_no_row_of_it_and_are_all_counted(site):
    api, _ = [await site.start() for _ in range(2)]
    await api.post("a", "viral")
    await api.settle()
    holder = await site.connect()

    async with holder.transaction():
        await holder.execute("SELECT FROM fanfold.posts FOR UPDATE")
        await holder.execute("SELECT FROM fanfold.users FOR UPDATE")
        await asyncio.gather(*(api.react(f"fan{n}", "viral", timeout=10) for n in range(40)))
    await asyncio.gather(*(api.react(f"fan{n}", "viral") for n in range(40, 100)))
    await api.settle()

    fresh = await site.start()
    assert (await fresh.counts("viral")).reactions == 100
    assert await site.sql.fetchval("SELECT revision FROM fanfold.posts") < 100


async def test_a_reaction_shows_on_a_repost_and_below_the_end_of_the_cached_list(site):
    api = await site.start(reaction_cap=50)
    await api.follow("reader", "a")
    await api.post("b", "old")
    await api.react("reader", "old", kind="sad")
    for post_id in await api.post_many("a", 55):
        await api.react("reader", post_id)
    await api.repost("a", "old")
    await api.settle()

    assert await own_reactions(api, "reader") == ["sad", *["like"] * 55]


async def test_a_warm_page_with_reactions_makes_no_postgres_query(api, site):
    await api.post("reader", "post")
    await api.home("reader")
    await api.react("reader", "post")
    await api.settle()

    async with site.tables_locked():
        (item,) = (await api.home("reader", timeout=5)).items

    assert (item.reaction, item.post.counts.reactions) == ("like", 1)


async def test_a_page_says_when_the_readers_reactions_are_unknown_and_loses_no_post(site):
    postgres = await site.proxy("postgres_url")
    api = await site.start(postgres_url=postgres.url)
    await api.post("reader", "post")
    await api.settle()
    await api.home("reader")
    await site.redis.delete(api.keys.reactions("reader"))

    await postgres.cut()
    page = await api.home("reader")

    assert ids(page) == ["post"] and page.degraded == [pb.DEGRADED_REASON_REACTIONS_UNKNOWN]
    assert (await api.home("reader", refresh_token=page.refresh_token)).not_modified


async def test_reactions_change_which_30_outboxes_are_read(site):
    api = await site.start(celebrity_threshold=1, outbox_cache_seconds=0)
    stars = [f"star{n:02}" for n in range(32)]
    await api.import_follows(("reader", star) for star in stars)
    for star in stars:
        await api.post(star, f"by-{star}")
    keys = {api.keys.outbox(await site.number(star)).decode(): star for star in stars}

    async def left_out():
        await api.settle()
        await api.home("reader")
        async with site.redis_commands() as commands:
            page = await api.home("reader", page_size=100)
        read = {keys[word] for command in commands for word in command if word in keys}
        assert {item.post.author_id for item in page.items} == read
        return sorted(set(stars) - read)

    assert await left_out() == ["star00", "star01"]
    await api.react("reader", "by-star00")
    assert await left_out() == ["star01", "star02"]
    await api.call("Unreact", user_id="reader", post_id="by-star00")
    assert await left_out() == ["star00", "star01"]

    await api.relate("UpdateFollow", "reader", "star31", affinity=-1)
    assert await left_out() == ["star00", "star31"]
    await api.relate("UpdateFollow", "reader", "star31", close_friend=True)
    await api.relate("Mute", "reader", "star05")
    assert await left_out() == ["star00", "star05"]


async def test_earned_affinity_halves_and_the_apps_own_does_not(site):
    api = await site.start(celebrity_threshold=1, max_outboxes=1)
    await api.follow("reader", "old-love", "new-love")
    first, second = await api.post_many("old-love", 2)
    await api.react("reader", first)
    await api.reply("reader", second)
    await api.repost("reader", second)
    await api.react("reader", await api.post("new-love", "fresh"))
    await api.settle()
    assert await affinity(api, "reader", "old-love") == pytest.approx(3, rel=0.01)
    assert "fresh" not in ids(await api.home("reader"))

    await site.sql.execute(
        "UPDATE fanfold.follows SET earn_time = now() - interval '28 days' WHERE earned > 2"
    )
    await api.relate("UpdateFollow", "reader", "old-love", affinity=0.125)

    assert await affinity(api, "reader", "old-love") == pytest.approx(0.875, rel=0.01)
    assert "fresh" in ids(await api.home("reader"))
    await site.sql.execute("UPDATE fanfold.follows SET earn_time = '1970-01-01'")
    assert await affinity(api, "reader", "old-love") == 0.125
    unfollowed = api.relate("UpdateFollow", "reader", "stranger", affinity=1)
    assert await code_of(unfollowed) == "FAILED_PRECONDITION"


async def test_what_is_taken_back_leaves_no_affinity(api):
    await api.follow("reader", "a")
    await api.post("a", "post")

    for _ in range(50):
        await api.repost("reader", "post")
        await api.call("UndoRepost", user_id="reader", post_id="post")
    assert await affinity(api, "reader", "a") == 0

    reply, quote = {"reply_to_post_id": "post"}, {"repost_of_post_id": "post"}
    logged = {**reply, "create_time": {"seconds": 1_700_000_000}}
    for number, (fields, method, removal) in enumerate(
        [
            (reply, "DeletePost", {"author_id": "reader"}),
            (quote, "TakeDownPost", {}),
            (
                {**logged, "source_version": 1},
                "DeletePost",
                {"author_id": "reader", "source_version": 2},
            ),
        ]
    ):
        await api.post("reader", str(number), **fields)
        assert await affinity(api, "reader", "a") == pytest.approx(1, abs=1e-3)
        await api.call(method, post_id=str(number), **removal)
        assert await affinity(api, "reader", "a") == 0
    await api.post("reader", "2", **logged, source_version=3)
    assert await affinity(api, "reader", "a") == pytest.approx(1, abs=1e-3)


async def test_what_was_done_before_a_follow_takes_none_of_its_affinity_back(api):
    earlier, later = await api.post_many("a", 2)
    await api.react("reader", earlier)
    reply = await api.reply("reader", earlier)
    await api.settle()
    await api.follow("reader", "a")
    await api.react("reader", later)

    await api.call("Unreact", user_id="reader", post_id=earlier)
    await api.delete("reader", reply)

    assert await affinity(api, "reader", "a") == pytest.approx(1, abs=1e-3)
