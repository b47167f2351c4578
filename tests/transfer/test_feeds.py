"""Importing and exporting named feeds, audiences and muted keywords."""

import base64
import time

import grpc
import pytest

from tests.support.histories import export, replay, restore, snapshot, write
from tests.transfer.records import load, pair, post, tally

OVERWRITE, LENIENT = {"overwrite": True}, {"allow_missing_parents": True}
FOLLOWERS = "AUDIENCE_FOLLOWERS"
PUBLIC = {"visibility": "FEED_VISIBILITY_PUBLIC"}
LATER = {"seconds": int(time.time()) + 86_400}


def feed(feed_id, kind="GROUP", owner="bakery", **fields):
    return {"feed_id": feed_id, "owner_id": owner, "kind": f"FEED_KIND_{kind}"} | fields


def member(user, feed_id, **fields):
    return {"user_id": user, "feed_id": feed_id} | fields


async def test_a_private_groups_posts_load_for_its_members_and_those_whom_they_mention(api):
    # Both are cached as unknown.
    assert await api.scroll("guest") == await api.scroll("member") == []
    await load(api, feeds=[feed("club")])
    await load(api, follows=[member("member", "club"), member("asker", "club", requested=True)])

    recipe = post("recipe", feed_ids=["club"], mentioned_user_ids=["guest"], labels=["rye"])
    await load(api, posts=[recipe, post("open", second=2, feed_ids=["#Bread"])])
    await api.settle()

    assert await api.scroll("member", filter={"labels": ["rye"]}) == ["recipe"]
    assert await api.feed("club", "member") == ["recipe"]
    assert await api.feed("#bread") == ["open"]
    can_see = [await api.can_get("recipe", it) for it in ("guest", "asker", "")]
    assert can_see == [True, False, False]


async def test_a_record_that_names_an_unknown_feed_leaves_nothing_for_its_later_owner(api):
    await load(api, feeds=[feed("gone", deleted=True)])
    follows = [member("fan", "club"), member("fan", "gone"), member("fan", "#bread")]

    assert tally(await load(api, follows=follows)) == (
        1,
        0,
        {0: "FEED_NOT_FOUND", 1: "FEED_DELETED"},
    )

    await api.create_feed("bakery", "club", visibility="PRIVATE")
    assert not (await api.call("ListFollowers", feed_id="club")).follows
    assert [it.feed_id for it in await export(api, "follows")] == ["#bread"]


async def test_replies_to_a_refused_post_that_may_not_be_public_stay_hidden(api):
    refused = [
        post("unknown-group", feed_ids=["club"]),
        post("blank", text="", audience=FOLLOWERS),
        post("too-public", feed_ids=["secret"], audience="AUDIENCE_PUBLIC"),
    ]
    replies = [
        post(f"under-{it['post_id']}", "fan", 2, reply_to_post_id=it["post_id"]) for it in refused
    ]
    await load(api, feeds=[feed("secret")])

    reply = await load(api, LENIENT, posts=[*refused, *replies[:2]])
    await load(api, LENIENT, posts=replies[2:])
    await api.settle()

    assert tally(reply) == (2, 0, {0: "FEED_NOT_FOUND", 1: "INVALID_FIELD", 2: "INVALID_FIELD"})
    assert await api.profile("fan") == await api.profile("bakery") == []
    assert len(await api.profile("fan", viewer_id="fan")) == 3

    await load(api, feeds=[feed("club")])
    await load(api, follows=[member("member", "club")])
    await load(api, posts=refused[:1])
    await api.settle()
    assert await api.profile("fan", viewer_id="member") == ["under-unknown-group"]
    assert await api.profile("fan") == []


async def test_a_missing_parent_that_comes_with_an_audience_hides_its_replies(api):
    await load(api, follows=[pair("regular", "bakery")])
    await load(api, LENIENT, posts=[post("reply", "fan", 2, reply_to_post_id="first")])
    assert await api.can_get("reply")

    await load(api, posts=[post("first", audience=FOLLOWERS)])

    assert not await api.can_get("reply")
    assert await api.can_get("reply", "regular")


async def test_an_audience_never_changes_and_a_post_that_should_not_be_public_is_hidden(api):
    await load(api, follows=[pair("regular", "bakery")])
    await load(api, posts=[post("narrow", audience=FOLLOWERS), post("wide"), post("plain")])
    again = [post("narrow"), post("wide", audience=FOLLOWERS), post("plain", feed_ids=["#jam"])]

    reply = await load(api, OVERWRITE, posts=again)

    assert tally(reply) == (0, 0, dict.fromkeys(range(3), "CONFLICT"))
    await api.settle()
    assert await api.profile("bakery") == ["plain"]
    assert set(await api.profile("bakery", viewer_id="regular")) == {"narrow", "plain"}


async def test_overwriting_a_posts_mentions_changes_who_sees_its_thread(api):
    def thread(guest):
        first = post("first", audience=FOLLOWERS, mentioned_user_ids=[guest], labels=[guest])
        return [first, post("reply", "fan", 2, reply_to_post_id="first")]

    await load(api, posts=thread("ann"))
    assert [await api.can_get("reply", it) for it in ("ann", "bo")] == [True, False]

    assert tally(await load(api, posts=thread("bo"))) == (0, 1, {0: "CONFLICT"})
    assert tally(await load(api, OVERWRITE, posts=thread("bo"))) == (1, 1, {})

    assert [await api.can_get("reply", it) for it in ("ann", "bo")] == [False, True]
    assert (await api.call("GetPost", post_id="first", viewer_id="bo")).post.labels == ["bo"]


async def test_a_feeds_owner_kind_and_visibility_never_change(api):
    await load(api, feeds=[feed("club", payload=b"old")])
    others = [
        feed("club", owner="rival"),
        feed("club", "LIST"),
        feed("club", visibility="FEED_VISIBILITY_PUBLIC"),
        feed("club", owner="rival", deleted=True),
    ]

    assert tally(await load(api, OVERWRITE, feeds=others))[2] == dict.fromkeys(range(4), "CONFLICT")
    renamed = [feed("club"), feed("club", payload=b"new")]
    assert tally(await load(api, feeds=renamed)) == (0, 1, {1: "CONFLICT"})
    assert tally(await load(api, OVERWRITE, feeds=renamed)) == (1, 1, {})
    ending = [feed("club", deleted=True), feed("club")]
    assert tally(await load(api, OVERWRITE, feeds=ending)) == (1, 0, {1: "FEED_DELETED"})


async def test_an_old_export_undoes_no_live_write_even_on_another_server(site, api):
    await api.create_feed("bakery", "club", visibility="PRIVATE")
    await api.create_feed("bakery", "friends", "LIST")
    await api.create_feed("bakery", "saved", "COLLECTION")
    await api.join("club", "member")
    await api.post("member", "recipe", feed_ids=["club"])
    await api.on_feed("AddToFeed", "bakery", "friends", author_id="member")
    await api.on_feed("AddToFeed", "bakery", "saved", post_id="recipe")
    await api.on_feed("Mute", "bakery", "#jam")
    for keyword in "rye", "oats":
        await api.call("MuteKeyword", user_id="bakery", keyword=keyword)
    old = await snapshot(api)

    await api.on_feed("UpdateFeed", "bakery", "club", post_policy="POST_POLICY_OWNER")
    await api.on_feed("RemoveFollower", "bakery", "club", target_id="member")
    await api.on_feed("RemoveFromFeed", "bakery", "friends", author_id="member")
    for feed_id in "saved", "club":
        await api.on_feed("RemoveFromFeed", "bakery", feed_id, post_id="recipe")
    await api.on_feed("Mute", "bakery", "#jam", expire_time=LATER)
    await api.call("UnmuteKeyword", user_id="bakery", keyword="RYE")
    await api.call("MuteKeyword", user_id="bakery", keyword="oats", expire_time=LATER)
    now, moved = await snapshot(api), await site.start_another()
    assert await restore(moved, now) == []

    for server in api, moved:
        before = await snapshot(server)
        assert await restore(server, old) == ["NEWER_WRITE"] * 7
        assert await snapshot(server) == before

    assert await restore(api, old, overwrite=True) == []
    await api.settle()
    assert await api.feed("saved", "member") == ["recipe"]
    assert await api.feed("club", "member") == []


async def test_a_collection_keeps_its_order_and_its_feed_takes_only_posts(api):
    await load(api, feeds=[feed("saved", "COLLECTION"), feed("club")])
    await load(api, posts=[post(name) for name in "abcd"])
    assert await api.feed("saved", "bakery") == []
    items = [
        {"feed_id": "saved", "post_id": "c"},
        {"feed_id": "saved", "post_id": "a"},
        {"feed_id": "saved", "post_id": "b", "create_time": {"seconds": 9}, "sequence": 0},
        {"feed_id": "saved", "post_id": "d", "create_time": {"seconds": 9}, "sequence": 0},
        {"feed_id": "saved", "post_id": "a"},
        {"feed_id": "saved", "post_id": "none"},
        {"feed_id": "saved", "author_id": "bakery"},
        {"feed_id": "club", "post_id": "a"},
    ]

    refused = {5: "POST_NOT_FOUND", 6: "WRONG_KIND_OF_FEED", 7: "WRONG_KIND_OF_FEED"}
    assert tally(await load(api, feed_items=items)) == (4, 1, refused)
    assert await api.feed("saved", "bakery") == ["a", "c", "d", "b"]


async def test_a_timed_mute_loads_with_its_end_and_one_that_has_ended_does_not(api):
    mutes = [
        pair("fan", "bakery", expire_time=LATER),
        pair("fan", "mill", expire_time={"seconds": 9}),
    ]

    assert tally(await load(api, mutes=[*mutes, pair("fan", "bakery")])) == (1, 1, {2: "CONFLICT"})
    assert tally(await load(api, blocks=mutes[:1])) == (0, 0, {0: "INVALID_FIELD"})
    (mute,) = await export(api, "mutes")
    assert (mute.target_id, mute.expire_time.seconds) == ("bakery", LATER["seconds"])


async def test_one_users_export_has_their_feeds_and_nothing_of_others(api):
    for user, other in ("ann", "bo"), ("bo", "ann"):
        await api.create_feed(user, f"{user}-list", "LIST")
        await api.create_feed(user, f"{user}-saved", "COLLECTION")
        await api.create_feed(user, f"{user}-gone")
        await api.on_feed("DeleteFeed", user, f"{user}-gone")
        await api.on_feed("AddToFeed", user, f"{user}-list", author_id=other)
        await api.post(user, f"by-{user}", feed_ids=["#bread"])
        await api.on_feed("AddToFeed", user, f"{user}-saved", post_id=f"by-{user}")
        await api.call("MuteKeyword", user_id=user, keyword=other)
    await api.join("ann-list", "bo")

    async def anns(kind):
        return await export(api, kind, user_id="ann", page_size=1)

    assert [it.feed_id for it in await anns("feeds")] == ["ann-list", "ann-saved"]
    items = [(it.feed_id, it.author_id or it.post_id) for it in await anns("feed_items")]
    assert items == [("ann-list", "bo"), ("ann-saved", "by-ann")]
    assert [it.keyword for it in await anns("muted_keywords")] == ["bo"]
    assert await anns("follows") == []
    assert [it.user_id for it in await export(api, "users")] == ["ann", "bo"]
    assert len(await export(api, "feed_items", page_size=1)) == 4


async def test_deferred_writes_say_which_feed_they_wait_for_and_move_with_an_export(site, api):
    early = [
        write("create_post", 3, author_id="ann", post_id="recipe", text="Rye", feed_ids=["club"]),
        write("add_to_feed", 4, user_id="ann", feed_id="saved", post_id="recipe"),
    ]
    await replay(api, early)
    first = await api.call("ListDeferredWrites", page_size=1)
    (second,) = (await api.call("ListDeferredWrites", page_token=first.next_page_token)).writes
    assert [first.writes[0].write, second.write] == early
    assert (first.writes[0].awaited_feed_id, second.awaited_post_id) == ("club", "recipe")
    assert b"::::" not in base64.urlsafe_b64decode(first.next_page_token + "==")

    moved, batches = await site.start_another(), await snapshot(api)
    assert await restore(moved, batches) == []
    assert tally(await moved.call("ImportRecords", records=batches[-1])) == (0, 2, {})
    await load(moved, feeds=[feed("club", owner="ann"), feed("saved", "COLLECTION", "ann")])
    await moved.call("WaitForFanout")

    assert await moved.feed("saved", "ann") == await moved.feed("club", "ann") == ["recipe"]
    assert not await moved.can_get("recipe")


@pytest.mark.parametrize("size", [1, 3])
async def test_a_private_record_of_a_feed_wins_over_a_public_one_of_its_import(api, size):
    rows = [feed("club", **PUBLIC), feed("club"), feed("club", **PUBLIC)]
    for start in range(0, len(rows), size):
        await load(api, {"import_id": "feeds"}, feeds=rows[start : start + size])
        # This caches the feed as it stands.
        assert await api.feed("club", "bakery") == []

    await load(api, posts=[post("recipe", feed_ids=["club"])])
    await api.settle()

    assert await api.feed("club", "bakery") == ["recipe"]
    assert not await api.can_get("recipe")
    with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
        await api.feed("club", "stranger")


@pytest.mark.parametrize("import_id", ["first", "second"])
async def test_no_post_loads_into_a_public_group_that_should_be_private(api, import_id):
    public, posts = [feed("club", **PUBLIC)], [post("recipe", feed_ids=["club"])]
    await load(api, {"import_id": "first"}, feeds=public)
    await api.join("club", "stranger")

    reply = await load(api, {"import_id": import_id}, feeds=[feed("club")])
    await load(api, {"import_id": import_id}, feeds=public * 2)

    assert tally(reply) == tally(await load(api, posts=posts)) == (0, 0, {0: "CONFLICT"})
    await load(api, {"import_id": "third"}, feeds=public)
    assert tally(await load(api, posts=posts)) == (1, 0, {})


@pytest.mark.parametrize("size", [1, 7])
async def test_a_post_is_hidden_if_any_record_of_its_import_has_other_readers(api, size):
    await load(api, feeds=[feed("club")])
    await load(api, follows=[pair("regular", "bakery")])
    rows = [
        *(post("a"), post("a", audience=FOLLOWERS), post("a")),
        *(post("b", audience="AUDIENCE_FEEDS", feed_ids=["#jam"]), post("b", audience=FOLLOWERS)),
        *(post("c", audience=FOLLOWERS), post("c", feed_ids=["club"])),
    ]

    for start in range(0, len(rows), size):
        await load(api, {"import_id": "posts"}, posts=rows[start : start + size])

    assert [await api.can_get(it, "regular") for it in "abc"] == [False] * 3
    await load(api, posts=[post("a")])
    assert await api.can_get("a")
