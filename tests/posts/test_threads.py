"""A reply goes with its thread."""

import pytest

from tests.support.histories import restore, snapshot
from tests.support.site import code_of

THREAD = ["reply", "part-2", "deeper"]
AUTHORS = {"reply": "friend", "part-2": "friend", "deeper": "other"}


async def start_a_thread(api):
    await api.follow("fan", "owl")
    await api.follow("friend", "owl")
    await api.follow("other", "owl")
    await api.post("owl", "root")
    for parent, post_id in zip(["root", *THREAD], THREAD, strict=False):
        await api.reply(AUTHORS[post_id], parent, post_id)


async def seen_by(api, viewer):
    """Every way to read the replies must agree."""
    by_id = [post_id for post_id in THREAD if await api.can_get(post_id, viewer)]
    profiles = [await api.profile(author, viewer_id=viewer) for author in ("other", "friend")]
    assert [post_id for profile in profiles for post_id in profile][::-1] == by_id
    return by_id


@pytest.mark.parametrize("threshold", [1, 100], ids=["pulled", "pushed"])
async def test_every_part_of_a_reply_to_a_stranger_stays_out_of_the_home_feed(site, threshold):
    api = await site.start(celebrity_threshold=threshold)
    await api.follow("reader", "friend")
    await api.home("reader")
    await api.post("stranger", "topic")
    await api.post("friend", "own-1")
    for parent, post_id in [("topic", "1"), ("1", "2"), ("2", "3"), ("own-1", "own-2")]:
        await api.reply("friend", parent, post_id)
    await api.settle()

    assert await api.scroll("reader") == ["own-2", "own-1"]
    await site.redis.flushall()
    assert await api.scroll("reader") == ["own-2", "own-1"]
    await api.follow("reader", "stranger")
    await api.settle()
    assert await api.scroll("reader") == ["own-2", "3", "2", "1", "own-1", "topic"]


@pytest.mark.parametrize("exact_follows", [256, 0], ids=["exact", "bloom"])
async def test_a_reply_is_no_more_public_than_its_threads_first_post(site, exact_follows):
    api = await site.start(exact_follows=exact_follows)
    await api.set_private("owl", False)
    await start_a_thread(api)
    await api.set_private("owl")
    await api.follow("stranger", "sharer", "friend", "other")
    await api.follow("sharer", "owl", approved=True)
    await api.repost("sharer", "deeper", "repost")
    await api.post("sharer", "quote", repost_of_post_id="reply")

    for _ in ("with the first post", "without it"):
        await api.settle()
        assert await seen_by(api, "stranger") == await seen_by(api, "") == []
        assert await seen_by(api, "fan") == await seen_by(api, "owl") == THREAD
        (item,) = (await api.home("stranger")).items
        assert item.post.post_id == "quote" and not item.HasField("original")
        for write in (api.reply, api.repost, api.react, api.delete):
            assert await code_of(write("stranger", "deeper")) == "NOT_FOUND"
        assert await code_of(api.replies("reply", viewer_id="stranger")) == "NOT_FOUND"
        await api.delete("owl", "root")

    await api.relate("RemoveFollower", "owl", "friend")
    assert await seen_by(api, "friend") == ["reply", "part-2"]


async def test_cached_replies_follow_a_change_of_privacy_before_its_job_and_after_it(site):
    api = await site.start(run_workers=False, post_lru_seconds=0, fanout_chunk=2)
    await start_a_thread(api)
    await api.delete("owl", "root")
    await site.run_jobs(api)
    assert await seen_by(api, "") == THREAD

    for private, expected in [(True, []), (False, THREAD)]:
        await api.set_private("owl", private)
        assert await seen_by(api, "") == expected
        await site.run_jobs(api)
        await site.sql.execute("DELETE FROM fanfold.changed_accounts")
        await api.parts.caches.cluster.poll()
        assert await seen_by(api, "") == expected


async def test_a_private_thread_stays_hidden_once_its_author_is_erased_and_in_an_export(site, api):
    await start_a_thread(api)
    await api.set_private("owl")

    await api.call("DeleteUser", user_id="owl")
    await api.call("WaitForFanout")
    await site.redis.flushall()

    assert (await api.call("GetUser", user_id="owl")).user.erased
    elsewhere = await site.start_another()
    assert await restore(elsewhere, await snapshot(api)) == []
    for server in (api, elsewhere):
        assert await seen_by(server, "") == []
        assert await seen_by(server, "other") == ["deeper"]


async def test_an_import_that_makes_an_account_private_hides_its_cached_threads(api):
    await start_a_thread(api)
    await api.delete("owl", "root")
    assert await seen_by(api, "") == THREAD

    await api.call("ImportRecords", records={"users": [{"user_id": "owl", "private": True}]})

    assert await seen_by(api, "") == []


async def test_a_block_hides_the_whole_of_the_others_threads(api):
    await start_a_thread(api)

    await api.relate("Block", "owl", "fan")

    assert await seen_by(api, "fan") == []
    assert await code_of(api.react("fan", "deeper")) == "NOT_FOUND"


@pytest.mark.parametrize("order", ["ASC", "DESC"])
async def test_replies_that_are_stored_with_their_parents_get_their_roots(site, api, order):
    await api.import_follows([("a", "b")])
    a, b = await site.number("a"), await site.number("b")

    # Post 1 is a's, and deleted. Each later one replies to the one before; b wrote the third on.
    await site.sql.execute(
        f"""INSERT INTO fanfold.posts (position, author, pulled, post_id, text, deleted, reply_to)
            SELECT n, CASE WHEN n < 3 THEN {a} ELSE {b} END, false, n, '', n = 1, nullif(n - 1, 0)
            FROM generate_series(1, 500) AS n ORDER BY n {order}"""
    )

    rows = await site.sql.fetch(
        "SELECT root, root_author, answers FROM fanfold.posts ORDER BY position"
    )
    assert list(map(tuple, rows)) == [(None, 0, 0), (1, 0, 0), *[(1, a, a)] * 498]
