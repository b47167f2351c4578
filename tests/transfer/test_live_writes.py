"""An import corrects an earlier import, and undoes no live write."""

import asyncio
from itertools import product

import pytest

from fanfold.v1 import feed_pb2 as pb
from tests.infra.postgres.test_upgrade import store_as_released
from tests.support.histories import export, restore, snapshot
from tests.transfer.records import load, pair, post, tally

OVERWRITE = {"overwrite": True}


async def standing(api, user, target):
    state = (await api.relate("GetRelationship", user, target)).following
    return pb.FollowState.Name(state).removeprefix("FOLLOW_STATE_")


async def is_private(api, user):
    return (await api.call("GetUser", user_id=user)).user.private


async def test_an_old_export_undoes_no_later_write_unless_told_to_overwrite(site, api):
    for fan in ("removed", "leaver", "blocked", "friend"):
        await api.follow(fan, "diarist")
    await api.set_private("club")
    for asker in ("rejected", "approved"):
        await api.follow(asker, "club")
    await api.relate("UpdateFollow", "friend", "diarist", close_friend=True)
    await api.relate("Block", "diarist", "forgiven")
    await api.relate("Mute", "friend", "diarist")
    for post_id in ("deleted", "edited", "taken-down", "liked"):
        await api.post("diarist", post_id, "Secret")
    await api.post("gone", "by-gone")
    await api.repost("club", "liked", "undone")
    await api.react("friend", "liked")
    old = await snapshot(api)

    await api.call("UndoRepost", user_id="club", post_id="liked")
    await api.set_private("diarist")
    await api.relate("RemoveFollower", "diarist", "removed")
    await api.unfollow("leaver", "diarist")
    for method in ("Block", "Unblock"):
        await api.relate(method, "diarist", "blocked")
    await api.relate("RejectFollowRequest", "club", "rejected")
    await api.relate("ApproveFollowRequest", "club", "approved")
    await api.relate("UpdateFollow", "friend", "diarist", close_friend=False)
    await api.relate("Unblock", "diarist", "forgiven")
    await api.relate("Unmute", "friend", "diarist")
    await api.delete("diarist", "deleted")
    await api.call("EditPost", author_id="diarist", post_id="edited", text="Redacted")
    await api.call("TakeDownPost", post_id="taken-down")
    await api.call("Unreact", user_id="friend", post_id="liked")
    await api.call("DeleteUser", user_id="gone")
    await api.call("WaitForFanout")
    moved = await site.start_another()
    assert await restore(moved, await snapshot(api)) == []

    async def stored(server):
        follows = [
            (it.user_id, it.requested, it.close_friend) for it in await export(server, "follows")
        ]
        hides = [len(await export(server, kind)) for kind in ("blocks", "mutes", "reactions")]
        texts = {it.post_id: it.text for it in await export(server, "posts") if not it.deleted}
        return await is_private(server, "diarist"), sorted(follows), hides, texts

    for server in (api, moved):
        reasons = await restore(server, old)
        assert sorted(reasons) == ["NEWER_WRITE"] * 14 + ["USER_DELETED"]
        assert await stored(server) == (
            True,
            [("approved", False, False), ("friend", False, False)],
            [0, 0, 0],
            {"edited": "Redacted", "liked": "Secret"},
        )
        assert not await server.can_get("liked", "removed")

    assert await restore(api, old, **OVERWRITE) == ["USER_DELETED"]
    await api.call("WaitForFanout")
    empty = await site.start_another()
    await restore(empty, old)
    await empty.call("DeleteUser", user_id="gone")
    assert await stored(api) == await stored(empty)
    assert await api.scroll("removed") == ["liked", "taken-down", "edited", "deleted"]
    assert (await api.counts("liked")).reposts == 1


async def test_a_live_write_that_came_ahead_of_the_import_is_kept_too(api):
    await load(api, users=[{"user_id": "club", "private": True}])
    await api.set_private("club")
    await api.relate("RemoveFollower", "club", "removed")
    await api.follow("removed", "club")
    await api.follow("member", "club", approved=True)

    users = await load(api, users=[{"user_id": "club", "private": False}])
    follows = await load(
        api, follows=[pair("removed", "club"), pair("member", "club", requested=True)]
    )

    assert tally(users) == (0, 0, {0: "NEWER_WRITE"}) and tally(follows)[2] == dict.fromkeys(
        (0, 1), "NEWER_WRITE"
    )
    assert [await standing(api, it, "club") for it in ("removed", "member")] == [
        "REQUESTED",
        "FOLLOWING",
    ]


async def test_a_record_that_is_dated_after_the_live_write_loads(site, api):
    await api.unfollow("reader", "bakery")
    await api.relate("Unblock", "reader", "troll")
    await site.sql.execute("UPDATE fanfold.live_writes SET write_time = to_timestamp(1000)")

    for kind, target in (("follows", "bakery"), ("blocks", "troll")):
        dated = [pair("reader", target, create_time={"seconds": it}) for it in (999, 1001)]
        assert tally(await load(api, **{kind: dated})) == (1, 0, {0: "NEWER_WRITE"})


async def test_a_corrected_file_corrects_what_an_earlier_import_stored(api):
    async def load_file(name, bakery_is_private, is_pending):
        named = {"import_id": name}
        users = [
            {"user_id": "bakery", "private": bakery_is_private},
            {"user_id": "club", "private": True},
        ]
        await load(api, named, users=users)
        await load(api, named, follows=[pair("reader", "club", requested=is_pending)])
        await load(api, named, posts=[post("rye"), post("minutes", "club")])
        await api.call("WaitForFanout")
        return (
            await api.can_get("rye"),
            await api.scroll("reader"),
            await standing(api, "reader", "club"),
        )

    assert await load_file("wrong", True, False) == (False, ["minutes"], "FOLLOWING")
    # Neither of these vouches for the follow.
    await api.relate("UpdateFollow", "reader", "club", affinity=1)
    await api.relate("RejectFollowRequest", "club", "reader")
    assert await load_file("corrected", False, True) == (True, [], "REQUESTED")
    assert await load_file("approved", False, False) == (True, ["minutes"], "FOLLOWING")


@pytest.mark.parametrize("overwrite", [False, True])
async def test_two_records_of_one_thing_give_one_result_however_the_batches_fall(api, overwrite):
    await load(api, posts=[post("liked")])
    cases = [
        ("users", lambda it: {"user_id": it}, {"private": True}, {"private": False}),
        ("users", lambda it: {"user_id": it}, {"deleted": True}, {"private": True}),
        ("follows", lambda it: pair(it, "club"), {"requested": True}, {}),
        (
            "follows",
            lambda it: pair(it, "club"),
            {"affinity": 0.1},
            {"affinity": 2, "close_friend": True},
        ),
        ("posts", lambda it: post(it, it), {"deleted": True}, {}),
        ("posts", lambda it: post(it, it), {"text": "One"}, {"text": "Other"}),
        (
            "reactions",
            lambda it: {"user_id": it, "post_id": "liked"},
            {"kind": "like"},
            {"kind": "wow"},
        ),
    ]
    shows_less = {0: "private", 1: "deleted", 2: "requested", 4: "deleted"}
    for (case, (kind, record, *changes)), step in product(enumerate(cases), (1, -1)):
        results = []
        for size in (1, 2):
            name = f"{case}:{step}:{size}"
            records = [record(name) | it for it in changes[::step]]
            batches = [{kind: records[at : at + size]} for at in range(0, 2, size)]
            reasons = await restore(api, batches, import_id=name, overwrite=overwrite)
            (stored,) = [it for it in await export(api, kind) if name in str(it)]
            assert case not in shows_less or getattr(stored, shows_less[case]), name
            fields = {field.name: value for field, value in stored.ListFields()}
            results.append((reasons, {it: fields.get(it) for change in changes for it in change}))
        assert results[0] == results[1], name


async def test_a_post_that_comes_again_as_deleted_is_deleted(site, api):
    await api.follow("reader", "bakery")
    rye, reply = post("rye"), post("re", second=2, reply_to_post_id="rye")
    await load(api, posts=[rye, reply])
    await api.call("WaitForFanout")
    assert await api.scroll("reader") == ["re", "rye"] and (await api.counts("rye")).replies == 1

    assert tally(await load(api, posts=[rye, reply | {"deleted": True}])) == (1, 1, {})

    assert await api.scroll("reader") == ["rye"] and not await api.can_get("re")
    await api.call("WaitForFanout")
    assert await site.sql.fetchval("SELECT sum((counts ->> 'reply')::int) FROM fanfold.posts") == 0


async def test_a_posts_id_again_with_anything_else_is_a_conflict(api):
    await load(api, posts=[post("rye"), post("other")])
    photo = {"url": "https://cdn.example/rye", "content_type": "image/png"}
    content = [{"text": "Other"}, {"payload": b"1"}, {"attachments": [photo]}]
    fixed = [{"second": 5}, {"reply_to_post_id": "other"}, {"repost_of_post_id": "absent"}]
    records = [post("rye", **it) for it in content + fixed]

    assert tally(await load(api, posts=records)) == (0, 0, dict.fromkeys(range(6), "CONFLICT"))
    assert (await api.call("GetPost", post_id="rye")).post.text == "Text"

    again = await load(api, OVERWRITE, posts=records)
    assert tally(again) == (3, 0, dict.fromkeys(range(3, 6), "CONFLICT"))
    assert (await api.call("GetPost", post_id="rye")).post.attachments[0].url == photo["url"]


async def test_overwriting_a_post_keeps_the_upload_that_its_export_names(site, api):
    await api.post("bakery", "rye", "First")
    await site.sql.execute(
        """UPDATE fanfold.posts SET attachments = '[{"upload_id": "photo", "state": "ready",
           "url": "https://cdn.example/rye", "content_type": "image/webp"}]'"""
    )
    (record,) = await export(api, "posts")
    assert tally(await load(api, posts=[record])) == (0, 1, {})

    record.text = "Second"
    await load(api, OVERWRITE, posts=[record])

    stored = (await api.call("GetPost", post_id="rye")).post
    assert (stored.text, stored.attachments[0].upload_id) == ("Second", "photo")


async def test_an_import_of_users_does_not_deadlock_with_a_follow(site, api):
    await load(api, users=[{"user_id": "early"}])
    await load(api, users=[{"user_id": "late"}])
    # A follow's two locks: the follower's row, and then a weaker one on the account followed.
    follow = await site.connect()
    async with follow.transaction():
        await follow.execute("SELECT FROM fanfold.users WHERE user_id = 'late' FOR NO KEY UPDATE")
        users = [{"user_id": it, "private": True} for it in ("early", "late")]
        importing = asyncio.ensure_future(load(api, users=users))
        await site.someone_waits_for_a_lock()
        await follow.execute("SELECT FROM fanfold.users WHERE user_id = 'early' FOR KEY SHARE")

    assert tally(await importing) == (2, 0, {})


@pytest.mark.extended
async def test_imports_of_every_kind_run_beside_live_writes_without_a_deadlock(site):
    api = await site.start(celebrity_threshold=2, can_reset=True)
    users = [f"user-{n}" for n in range(6)]
    ring = list(zip(users, users[1:] + users[:1], strict=True))

    async def importing(ring, name):
        for turn in range(6):
            own = {user: f"{name}-{turn}-{user}" for user, _ in ring}
            last = [post(f"{name}-{turn - 1}-{user}", user, deleted=True) for user, _ in ring]
            for records in (
                {"users": [{"user_id": user, "private": turn % 2 == 0} for user, _ in ring]},
                {"follows": [pair(*it, affinity=turn) for it in ring]},
                {
                    "posts": [
                        post(own[a], a, turn, reply_to_post_id=f"{name}-{turn + 1}-{b}")
                        for a, b in ring
                    ]
                },
                {"posts": last},
                {"reactions": [{"user_id": a, "post_id": own[b]} for a, b in ring]},
                {"features": [{"post_id": it, "features": {"a": 1}} for it in own.values()]},
                {"blocks": [pair(*ring[turn])]},
            ):
                await load(api, {"overwrite": True, "allow_missing_parents": True}, **records)

    async def writing(user, other):
        methods = "follow", "mute", "remove_follower", "block", "unblock", "unmute"
        writes = [{it: pair(user, other)} for it in methods]
        writes.append({"create_post": {"author_id": user, "text": "Live"}})
        while not imports.done():
            for result in (await api.call("BatchWrite", requests=writes)).results:
                assert result.error.code != 14, result.error

    imports = asyncio.gather(importing(ring, "up"), importing(ring[::-1], "down"))
    await asyncio.gather(imports, *(writing(other, user) for user, other in ring))


async def test_what_an_earlier_release_made_private_stays_closed_to_its_exports(site):
    await store_as_released(site.sql)
    api = await site.start(run_workers=False)

    users = await load(api, users=[{"user_id": "diary", "private": False}])
    old = {"create_time": {"seconds": 1_700_000_000}}
    follows = [
        pair("removed", "diary", **old),
        pair("new", "diary"),
        pair("removed", "star", **old),
    ]

    assert tally(users) == (0, 0, {0: "NEWER_WRITE"})
    assert tally(await load(api, follows=follows)) == (2, 0, {0: "NEWER_WRITE"})
