"""ImportRecords and ExportRecords."""

import json

import pytest

from fanfold.v1 import admin_pb2 as pb
from fanfold_server.transfer.imports import jobs as imported
from tests.support.histories import KINDS, USERS, everything_seen, export, live_through
from tests.support.site import code_of, ids
from tests.transfer.records import load, pair, post, tally


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.extended) for n in (1, 2))]
)
async def test_an_export_imported_into_an_empty_server_gives_the_same_feeds(site, api, seed):
    await live_through(api, seed, range(250 if seed else 120))
    await api.follow("friend", "diarist", "troll")
    await api.set_private("diarist")
    await api.follow("troll", "diarist", "friend")
    await api.relate("Block", "friend", "troll")
    for author in ("diarist", "troll"):
        await api.post(author, f"by-{author}")
    everyone = [*USERS, "friend", "diarist", "troll"]
    expected = await everything_seen(api, everyone)

    empty = await site.start_another(celebrity_threshold=3)
    await everything_seen(empty, everyone)
    for kind in KINDS:
        records = await export(api, kind, page_size=7)
        assert tally(await load(empty, **{kind: records})) == (len(records), 0, {})
        assert tally(await load(empty, **{kind: records})) == (0, len(records), {})

    assert await everything_seen(empty, everyone) == expected
    assert await empty.scroll("friend") == ["by-diarist"]
    assert await empty.scroll("troll") == ["by-troll"]


async def test_one_users_export_holds_only_what_they_made(api):
    for user, other in (("reader", "bakery"), ("bakery", "reader")):
        await api.follow(user, other)
        await api.relate("Mute", user, other)
        await api.relate("Block", user, "troll")
        await api.react(user, await api.post(user, f"by-{user}"))

    for user in ("reader", "bakery"):
        for kind in {*KINDS} - {"moderations", "reply_hides"}:
            (record,) = await export(api, kind, user_id=user, page_size=1)
            assert (record.author_id if kind == "posts" else record.user_id) == user
    unknown = api.call("ExportRecords", kind=pb.RECORD_KIND_POSTS, user_id="nobody")
    assert await code_of(unknown) == "NOT_FOUND"


@pytest.mark.parametrize("few_keys", [0, 20_000], ids=["by followers", "by live timelines"])
async def test_live_feeds_take_in_an_import_which_fans_nothing_out(site, monkeypatch, few_keys):
    monkeypatch.setattr(imported, "_FEW_KEYS", few_keys)
    api = await site.start(celebrity_threshold=5, fanout_chunk=2)
    readers = [f"reader-{n}" for n in range(3)]
    await api.make_famous("star", fans=5)
    await api.import_follows((it, author) for it in readers for author in ("bakery", "star"))
    await api.post("star", "new")
    await api.call("WaitForFanout")
    for reader in [*readers, "bystander"]:
        await api.home(reader)
    assert await api.profile("bakery") == await api.replies("new") == []

    answer = post("answer", second=3, reply_to_post_id="new")
    async with site.redis_commands() as commands:
        await load(api, posts=[post("pushed", second=1), post("pulled", "star", 2), answer])
        await api.call("WaitForFanout")

    assert "setrange" not in {words[0].lower() for words in commands}
    assert await site.redis.exists(api.keys.timeline("bystander"))
    for reader in readers:
        assert await api.scroll(reader) == ["new", "answer", "pulled", "pushed"]
    assert await api.profile("bakery") == ["answer", "pushed"]
    assert await api.replies("new") == ["answer"]


async def test_imported_blocks_and_privacy_hold_when_the_call_returns(api):
    await api.follow("reader", "bakery", "troll")
    for author in ("bakery", "troll"):
        await api.post(author, author)
    await api.call("WaitForFanout")
    assert await api.scroll("reader") == ["troll", "bakery"] and await api.can_get("bakery")

    await load(api, blocks=[pair("troll", "reader")])
    await load(api, users=[{"user_id": "bakery", "private": True}])

    assert await api.scroll("reader") == ["bakery"] and not await api.can_get("bakery")


async def test_a_bad_record_is_refused_alone_with_its_reason(api):
    await api.post("rival", "taken")
    await api.call("DeleteUser", user_id="gone")
    await api.relate("Block", "reader", "troll")
    repost = {"text": "", "repost_of_post_id": "good"}

    posts = await load(
        api,
        posts=[
            post("above-its-parent", reply_to_post_id="good"),
            post("good"),
            post("good"),
            post("taken"),
            post("orphan", reply_to_post_id="absent"),
            post("future", second=2**32),
            post("shared", "fan", **repost),
            post("shared-again", "fan", **repost),
        ],
    )
    targets = "bakery", "reader", "troll", "gone", ""
    follows = await load(api, follows=[pair("reader", target) for target in targets])

    reasons = "POST_ID_TAKEN", "POST_NOT_FOUND", "INVALID_FIELD"
    assert tally(posts) == (3, 1, dict(enumerate(reasons, 3)) | {7: "ALREADY_REPOSTED"})
    reasons = "SAME_USER", "BLOCKED", "USER_DELETED", "INVALID_FIELD"
    assert tally(follows) == (1, 0, dict(enumerate(reasons, 1)))


async def test_a_deleted_users_post_is_stored_empty_so_that_its_replies_stand(api):
    await load(api, users=[{"user_id": "gone", "deleted": True}])

    await load(api, posts=[post("theirs", "gone"), post("re", second=2, reply_to_post_id="theirs")])

    stored = [(it.post_id, it.text, it.deleted) for it in await export(api, "posts")]
    assert stored == [("theirs", "", True), ("re", "Text", False)]


async def test_uploads_are_exported_as_what_they_serve(site, api):
    served = {"url": "https://cdn.example/v", "thumbnail_url": "https://cdn.example/t"}
    uploads = {
        "video": {"state": "ready", "duration_ms": 5_000, **served},
        "broken": {"state": "failed", "failure": "corrupt"},
    }
    for post_id, upload in uploads.items():
        await api.reply("fan", await api.post("bakery", post_id), f"re-{post_id}")
        stored = json.dumps([{"upload_id": post_id, "content_type": "video/mp4", **upload}])
        change = "UPDATE fanfold.posts SET text = '', attachments = $2 WHERE post_id = $1"
        await site.sql.execute(change, post_id, stored)

    empty = await site.start_another()
    assert tally(await load(empty, posts=await export(api, "posts"))) == (4, 0, {})

    (video,) = (await empty.call("GetPost", post_id="video")).post.attachments
    assert (video.url, video.thumbnail_url, video.duration.seconds) == (*served.values(), 5)
    assert await empty.profile("fan") == ["re-broken", "re-video"]


async def test_a_reactions_kind_may_be_in_any_case(api):
    await load(api, posts=[post("rye")])
    given = [{"user_id": kind, "post_id": "rye", "kind": kind} for kind in ("LOVE", "shrug")]

    assert tally(await load(api, reactions=given)) == (1, 0, {1: "INVALID_FIELD"})
    assert (await api.counts("rye")).reactions_by_kind == {"love": 1}


async def test_a_dry_run_stores_nothing(site, api):
    reply = await load(api, {"dry_run": True}, posts=[post("good"), post("blank", text="")])

    assert tally(reply) == (1, 0, {1: "INVALID_FIELD"})
    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.users") == 0


async def test_a_resumed_import_passes_over_its_batches_until_it_has_ended(site, api):
    follows, named = [pair("reader", "bakery"), pair("reader", "reader")], {"import_id": "move"}
    await load(api, named, follows=follows)

    async with site.tables_locked("follows"):
        assert tally(await load(api, named, follows=follows)) == (0, 1, {1: "SAME_USER"})
    await load(api, named | {"last": True})
    await site.sql.execute("DELETE FROM fanfold.follows")

    assert (await load(api, named, follows=follows)).loaded == 1


async def test_an_import_does_not_bring_back_what_versioned_writes_have_ended(api):
    await load(api, posts=[post("liked")])
    await api.unfollow("reader", "bakery", source_version=1)
    await api.relate("Unblock", "reader", "friend", source_version=2)
    await api.call("UpdateUser", user_id="diarist", private=True, source_version=3)
    await api.delete("bakery", "regret", source_version=4)
    await api.call("Unreact", user_id="reader", post_id="liked", source_version=5)

    await load(api, users=[{"user_id": "diarist", "private": False}])
    await load(api, follows=[pair("reader", "bakery")])
    await load(api, blocks=[pair("reader", "friend")])
    await load(api, posts=[post("regret")])
    await load(api, reactions=[{"user_id": "reader", "post_id": "liked"}])

    assert (await api.call("GetUser", user_id="diarist")).user.private
    assert [await export(api, kind) for kind in ("follows", "blocks", "reactions")] == [[], [], []]
    assert ids(await api.home("bakery")) == ["liked"]


async def test_versioned_writes_change_what_was_imported(api):
    await load(api, follows=[pair("reader", "bakery", affinity=5), pair("reader", "mill")])
    await load(api, posts=[post("kept"), post("regret", second=2), post("flour", "mill")])

    await api.relate("UpdateFollow", "reader", "bakery", close_friend=True, source_version=1)
    await api.unfollow("reader", "mill", source_version=2)
    await api.delete("bakery", "regret", source_version=3)
    await api.call("WaitForFanout")

    (follow,) = await export(api, "follows")
    assert (follow.target_id, follow.affinity, follow.close_friend) == ("bakery", 5, True)
    assert await api.scroll("reader") == ["kept"]


async def test_a_batch_of_two_kinds_or_past_the_limit_is_refused_whole(api):
    mixed = load(api, users=[{"user_id": "reader"}], posts=[post("rye")])
    too_many = load(api, users=[{"user_id": str(n)} for n in range(5_001)])

    assert [await code_of(mixed), await code_of(too_many)] == ["INVALID_ARGUMENT"] * 2
    assert await export(api, "users") == []
