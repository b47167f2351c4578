"""Imported posts that name other posts: their order, and parents that are missing."""

import asyncio

import pytest
from grpc import StatusCode

from fanfold_server.events.touches import Refresher
from tests.support.histories import export, restore, snapshot
from tests.support.site import refusal
from tests.support.waiting import eventually
from tests.transfer.records import load, pair, post, tally

pytestmark = pytest.mark.extended
LENIENT = {"allow_missing_parents": True}


def reply(post_id, parent, author="fan", second=5):
    return post(post_id, author, second, reply_to_post_id=parent)


def repost(post_id, original, author="fan", second=5):
    return post(post_id, author, second, text="", repost_of_post_id=original)


@pytest.mark.parametrize("way", ["one batch", "two batches", "versioned", "dated before"])
async def test_twenty_posts_and_their_reposts_with_one_timestamp_give_twenty_items(api, way):
    await load(api, follows=[pair("reader", "bakery"), pair("reader", "fan")])
    posts = [post(f"post-{n}", second=5) for n in range(20)]
    second = 1 if way == "dated before" else 5
    reposts = [repost(f"repost-{n}", f"post-{n}", second=second) for n in range(20)]

    if way == "versioned":
        writes = [{"create_post": it | {"source_version": 1}} for it in posts + reposts]
        await api.call("BatchWrite", requests=writes)
    else:
        batches = [reposts + posts] if way == "one batch" else [posts, reposts]
        assert await restore(api, [{"posts": it} for it in batches]) == []
    await api.call("WaitForFanout")

    assert sorted(await api.scroll("reader", page_size=7)) == sorted(
        it["post_id"] for it in reposts
    )
    assert tally(await load(api, posts=posts + reposts)) == (0, 40, {})


async def test_a_reply_sorts_after_its_parent_and_keeps_its_time(api):
    names = [f"part-{n}" for n in range(150)]
    thread = [reply(name, parent) for name, parent in zip(names, ["", *names], strict=False)]
    crowd = [reply(f"crowd-{n}", names[-1], "crowd") for n in range(300)]

    assert (await load(api, posts=thread[::-1] + crowd)).loaded == 450

    stored = await export(api, "posts")
    assert [it.post_id for it in stored[:150]] == names
    assert {it.create_time.ToMilliseconds() for it in stored[:150]} == {1_700_000_005_000}


async def test_a_reply_in_whole_seconds_sorts_after_a_parent_of_that_second(api):
    exact = {"create_time": {"seconds": 1_700_000_005, "nanos": 900_000_000}}

    await load(api, posts=[post("rye", "fan") | exact, reply("re", "rye")])

    assert await api.profile("fan") == ["re", "rye"]


async def test_posts_that_name_a_missing_post_load_and_are_counted(site, api):
    quote = post("quote", "fan", 7, repost_of_post_id="absent")
    records = [
        reply("re-re", "re", second=6),
        reply("re", "absent"),
        quote,
        repost("shared", "absent"),
    ]
    assert set(tally(await load(api, posts=records))[2].values()) == {"POST_NOT_FOUND"}

    loaded = await load(api, LENIENT, posts=records)

    assert (tally(loaded), loaded.missing_parents) == ((4, 0, {}), 3)
    assert await api.profile("fan") == ["quote", "re-re", "re"] and not await api.can_get("absent")
    assert (await api.call("GetPost", post_id="re")).post.reply_to_post_id == "absent"
    assert tally(await load(api, posts=records)) == (0, 4, {})
    moved = await site.start_another()
    assert await restore(moved, await snapshot(api), **LENIENT) == []
    assert await snapshot(moved) == await snapshot(api)


@pytest.mark.parametrize("way", ["import", "version"])
async def test_a_missing_parent_that_comes_later_takes_its_replies_and_hides_them(api, way):
    await load(api, users=[{"user_id": "diarist", "private": True}])
    await load(api, follows=[pair("friend", "diarist"), pair("friend", "fan")])
    middle = reply("middle", "late", "other") | {"deleted": True}
    records = [reply("re", "late"), middle, reply("deep", "middle", second=6)]
    await load(api, LENIENT, posts=records)
    await api.react("friend", "late", source_version=2)
    await api.call("WaitForFanout")
    assert await api.profile("fan") == ["deep", "re"] and not await api.can_get("late", "friend")
    assert await api.scroll("friend") == []

    parent = post("late", "diarist", 5)
    if way == "import":
        assert tally(await load(api, posts=[parent])) == (1, 0, {})
    else:
        await api.call("CreatePost", **parent, source_version=1)

    assert await api.profile("fan") == []
    await api.call("WaitForFanout")
    assert await api.scroll("friend") == ["re", "late"]
    assert await api.replies("late", viewer_id="friend") == ["re"]
    counts = (await api.call("GetPost", post_id="late", viewer_id="friend")).post.counts
    assert (counts.replies, counts.reactions) == (1, 1)


async def test_a_missing_post_that_turns_out_to_be_a_repost_stands_for_its_original(api):
    early = [post("rye"), repost("direct", "rye"), repost("twice", "late"), reply("re", "late")]
    await load(api, LENIENT, posts=[*early, repost("once", "late", "other")])

    assert (await load(api, posts=[repost("late", "rye", "mill", 2)])).loaded == 1

    counts = await api.counts("rye")
    assert (counts.reposts, counts.replies) == (3, 1) and not await api.can_get("twice")


async def test_posts_that_reply_to_each_other_in_a_ring_are_refused(api):
    ring = [reply("one", "two"), reply("two", "one")]
    assert len(tally(await load(api, LENIENT, posts=ring))[2]) == 2
    await load(api, LENIENT, posts=[reply("under-a", "a"), reply("under-b", "b")])

    closing = await load(api, posts=[reply("a", "under-b"), reply("b", "under-a")])
    write = {"create_post": reply("b", "under-a") | {"source_version": 1}}
    (result,) = (await api.call("BatchWrite", requests=[write])).results

    assert tally(closing) == (1, 0, {1: "INVALID_FIELD"})
    assert "begins the thread" in result.error.message


@pytest.mark.parametrize("doubt_comes_first", [True, False])
async def test_what_is_below_a_post_in_doubt_is_hidden_until_it_loads(site, api, doubt_comes_first):
    quote = post("quote", "fan", 7, repost_of_post_id="secret")
    below = [reply("re", "secret"), quote, repost("shared", "secret", "other")]
    batches = [[{"post_id": "secret", "in_doubt": True}], below]
    for batch in batches if doubt_comes_first else batches[::-1]:
        assert (await load(api, LENIENT, posts=batch)).loaded == len(batch)
        await api.can_get("re")
    await load(api, posts=[reply("deep", "re", second=8), reply("on-quote", "quote", second=9)])
    moved = await site.start_another()
    assert await restore(moved, await snapshot(api), **LENIENT) == []
    assert await snapshot(moved) == await snapshot(api)

    everything = ["on-quote", "deep", "quote", "re"]
    for server in api, moved:
        assert await server.profile("fan") == await server.profile("other") == []
        assert [await server.can_get(it, "other") for it in everything] == [False] * 4
        assert [await server.can_get(it, "fan") for it in everything] == [True] * 4

    await load(api, posts=[post("secret")])
    assert await api.profile("fan") == everything and await api.can_get("shared")


async def test_a_doubt_takes_no_id_and_hides_no_stored_post(api):
    await load(api, posts=[post("rye"), reply("re", "rye")])
    await load(api, posts=[{"post_id": it, "in_doubt": True} for it in ("rye", "draft")])
    await api.post("bakery", "draft")

    assert await api.profile("bakery") == ["draft", "rye"] and await api.can_get("re")
    assert not any(it.in_doubt for it in await export(api, "posts"))


def hiding(post_id, author="bakery"):
    return {"post_id": post_id, "author_id": author, "in_doubt": True, "author_only": True}


async def test_a_stored_post_is_hidden_with_its_thread_until_it_comes_as_public(site, api):
    below = [reply("re", "rye"), reply("deep", "re", second=6), repost("shared", "rye", "other")]
    await load(api, follows=[pair("reader", "bakery"), pair("reader", "other")])
    await load(api, posts=[post("rye"), *below])
    await api.settle()
    before = await api.scroll("reader")

    assert tally(await load(api, posts=[hiding("rye"), hiding("rye")])) == (1, 1, {})
    await api.call(
        "CreatePost", author_id="bakery", post_id="ps", text="PS", reply_to_post_id="rye"
    )
    moved = await site.start_another()
    assert await restore(moved, await snapshot(api)) == []
    assert await export(moved, "posts") == await export(api, "posts")

    for server in api, moved:
        assert before and await server.scroll("reader") == []
        for name in "rye", "ps", "re", "deep", "shared":
            assert not await server.can_get(name, "reader")
        assert await server.can_get("rye", "bakery") and await server.can_get("deep", "fan")

        assert tally(await load(server, posts=[post("rye")])) == (1, 0, {})
        await server.settle()
        assert await server.scroll("reader") == ["ps", *before] and await server.can_get("deep")


async def test_showing_a_post_again_shows_nothing_that_is_hidden_for_another_reason(api):
    await load(api, users=[{"user_id": "diarist", "private": True}])
    threads = [post("rye"), reply("re", "rye"), reply("deep", "re", second=6)]
    threads += [post("diary", "diarist"), reply("note", "diary"), repost("shared", "rye", "other")]
    await load(api, posts=threads)
    hides = hiding("rye"), hiding("re", "fan"), hiding("note", "fan"), hiding("shared", "other")
    await load(api, posts=hides)

    assert (await load(api, posts=[post("rye"), reply("note", "diary")])).loaded == 2

    shown = [it["post_id"] for it in threads if await api.can_get(it["post_id"])]
    assert shown == ["rye", "deep"] and await api.can_get("note", "diarist")


async def test_a_hidden_reply_stays_hidden_when_its_missing_parent_comes(api):
    await load(api, LENIENT, posts=[reply("re", "late") | {"author_only": True}])
    await load(api, posts=[post("late")])

    assert await api.can_get("late") and not await api.can_get("re")


@pytest.mark.parametrize(
    "later", [post("rye") | {"deleted": True}, post("rye", text="Another text"), post("rye", "fan")]
)
async def test_a_record_that_deletes_or_is_refused_shows_no_hidden_thread(api, later):
    await load(api, posts=[post("rye"), reply("re", "rye"), hiding("rye")])
    await load(api, posts=[later])

    assert not await api.can_get("rye") and not await api.can_get("re")


@pytest.mark.parametrize("batches", [[[0, 1]], [[1, 0]], [[0], [1]], [[1], [0]]])
@pytest.mark.parametrize("is_stored", [True, False])
async def test_of_two_records_in_one_import_the_one_that_hides_wins(api, batches, is_stored):
    records = post("rye"), hiding("rye")
    await load(api, posts=[post("rye" if is_stored else "other")])
    for batch in batches:
        await load(api, {"import_id": "one"}, posts=[records[at] for at in batch])

    assert not await api.can_get("rye") and await api.can_get("rye", "bakery")


@pytest.mark.parametrize("hides", [True, False])
async def test_a_reply_that_commits_as_its_thread_is_hidden_or_shown_goes_with_it(site, api, hides):
    await load(api, posts=[post("rye") | {"author_only": not hides}])
    live = await site.connect()
    async with live.transaction():
        await live.execute(
            """INSERT INTO fanfold.posts (position, author, pulled, post_id, text, reply_to)
               SELECT position + 1, author, false, 'live', 'Text', position FROM fanfold.posts"""
        )
        assert (await load(api, posts=[post("rye") | {"author_only": hides}])).loaded == 1

    assert await api.can_get("live") is not hides and await api.can_get("live", "bakery")


async def test_the_job_hides_a_cached_thread_if_the_call_got_no_further(api, monkeypatch):
    async def nothing(*_):
        pass

    await load(api, posts=[post("rye"), reply("re", "rye")])
    await api.settle()
    assert await api.can_get("re")
    monkeypatch.setattr(Refresher, "before_reply", nothing)
    await load(api, posts=[hiding("rye")])

    async def is_hidden():
        return not await api.can_get("re")

    await eventually(is_hidden)


async def test_nobody_else_can_reply_or_react_in_a_hidden_thread(api):
    await load(api, posts=[post("rye"), reply("re", "rye"), hiding("rye")])

    for name in "rye", "re":
        for method, fields in (
            ("CreatePost", {"author_id": "other", "text": "Text", "reply_to_post_id": name}),
            ("React", {"user_id": "other", "post_id": name}),
        ):
            assert (await refusal(api.call(method, **fields))).code() is StatusCode.NOT_FOUND


async def test_a_hidden_post_is_shown_again_with_its_later_edit(api):
    await load(api, posts=[post("rye"), hiding("rye")])
    await api.call("EditPost", author_id="bakery", post_id="rye", text="Edited")

    assert tally(await load(api, posts=[post("rye")])) == (0, 0, {0: "NEWER_WRITE"})
    assert (await api.call("GetPost", viewer_id="other", post_id="rye")).post.text == "Edited"


@pytest.mark.parametrize("version", [0, 2])
async def test_the_thread_of_a_hidden_post_stays_hidden_once_that_is_deleted(api, version):
    await load(api, posts=[post("rye"), reply("re", "rye"), hiding("rye")])
    await api.call("DeletePost", author_id="bakery", post_id="rye", source_version=version)

    assert (await load(api, posts=[post("rye")])).loaded == 0
    assert not await api.can_get("re")


async def test_another_authors_record_hides_nothing(api):
    await load(api, posts=[post("rye")])

    assert tally(await load(api, posts=[hiding("rye", "fan")])) == (0, 0, {0: "POST_ID_TAKEN"})
    assert await api.can_get("rye")
    assert [it.user_id for it in await export(api, "users")] == ["bakery"]


@pytest.mark.parametrize("state", [{"deleted": True}, {"in_doubt": True, "author_only": True}])
async def test_a_comment_does_not_delete_or_hide_the_post_with_its_number(api, state):
    await load(api, posts=[post("1"), post("2")])
    comment = reply("2", "1", "bakery") | state

    assert tally(await load(api, posts=[comment])) == (0, 0, {0: "CONFLICT"})
    assert await api.can_get("2")


@pytest.mark.parametrize("first", [post("late", "diarist"), {"post_id": "late", "in_doubt": True}])
async def test_a_reply_that_commits_as_its_first_post_arrives_is_hidden_too(site, api, first):
    await load(api, users=[{"user_id": "diarist", "private": True}])
    await load(api, LENIENT, posts=[reply("re", "late")])
    live = await site.connect()
    async with live.transaction():
        await live.execute(
            """INSERT INTO fanfold.posts (position, author, pulled, post_id, text, reply_to)
               SELECT position + 1, author, false, 'live', 'Text', position
               FROM fanfold.posts WHERE post_id = 're'"""
        )
        # Replies do not wait for each other.
        await api.call("CreatePost", author_id="other", text="Text", reply_to_post_id="re")
        arriving = asyncio.ensure_future(load(api, posts=[first]))
        waiting = "SELECT true FROM pg_locks WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))"
        await eventually(lambda: arriving.done() or live.fetchval(waiting))

    assert (await arriving).loaded == 1
    assert not await api.can_get("live") and await api.can_get("live", "fan")
