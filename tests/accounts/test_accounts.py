"""Private accounts, deleted users and take-downs."""

import asyncio

import pytest

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.accounts import writes as accounts
from fanfold_server.graph import follows
from tests.support.holds import Hold
from tests.support.site import code_of, ids
from tests.support.waiting import eventually


async def requests_to(api, user):
    return [it.user_id for it in (await api.call("ListFollowRequests", user_id=user)).follows]


async def trust_the_cached_posts_alone(api, site):
    """Expires the changed accounts, so that only cached posts say who is hidden."""
    await api.settle()
    await site.sql.execute(
        "UPDATE fanfold.changed_accounts SET forget_time = now() WHERE isfinite(forget_time)"
    )
    await eventually(lambda: not api.parts.cluster.new_privacy)


async def test_a_private_account_is_followed_only_with_approval(api):
    await api.set_private("owl")
    await api.post("owl", "secret")
    asked = await api.relate("Follow", "reader", "owl", request_id="1")
    await api.follow("pest", "owl")
    await api.follow("shy", "owl")
    await api.settle()
    assert asked.state == pb.FOLLOW_STATE_REQUESTED
    assert await requests_to(api, "owl") == ["shy", "pest", "reader"]
    assert await api.scroll("reader") == await api.profile("owl", viewer_id="reader") == []

    await api.relate("ApproveFollowRequest", "owl", "reader")
    await api.relate("RejectFollowRequest", "owl", "pest")
    await api.relate("RejectFollowRequest", "owl", "reader")
    await api.unfollow("shy", "owl")
    await api.settle()

    assert await requests_to(api, "owl") == []
    assert await api.scroll("reader") == await api.profile("owl", viewer_id="reader") == ["secret"]
    assert await code_of(api.relate("ApproveFollowRequest", "owl", "pest")) == "NOT_FOUND"
    assert await api.relate("Follow", "reader", "owl", request_id="1") == asked
    standing = await api.relate("GetRelationship", "owl", "reader")
    assert standing.followed_by == pb.FOLLOW_STATE_FOLLOWING
    assert standing.following == pb.FOLLOW_STATE_NONE


async def test_a_gateway_or_an_import_can_record_a_follow_as_approved(api):
    await api.set_private("owl")
    await api.follow("a", "owl")
    await api.follow("b", "owl")

    followed = await api.relate("Follow", "a", "owl", approved=True)
    await api.import_follows([("b", "owl")])

    assert followed.state == pb.FOLLOW_STATE_FOLLOWING and await requests_to(api, "owl") == []
    assert len((await api.call("ListFollowers", user_id="owl")).follows) == 2


async def test_requests_count_towards_the_limit_on_follows(site):
    api = await site.start(max_follows=2)
    await api.set_private("owl")
    await api.follow("reader", "owl", "a", "owl")

    assert await code_of(api.follow("reader", "b")) == "FAILED_PRECONDITION"


@pytest.mark.parametrize("exact_follows", [256, 0], ids=["exact", "bloom"])
async def test_going_private_hides_earlier_posts_wherever_they_show(site, exact_follows):
    api = await site.start(exact_follows=exact_follows, bloom_error_rate=0.9, post_lru_seconds=0)
    await api.follow("stranger", "fan")
    await api.follow("fan", "owl")
    await api.post("fan", "topic")
    await api.reply("owl", "topic", "secret")
    await api.post("fan", "quote", repost_of_post_id="secret")
    await api.repost("fan", "secret", "repost")
    await api.settle()

    async def sees_it(viewer):
        quote = await api.call("GetPost", post_id="quote", viewer_id=viewer)
        (answer,) = {
            quote.HasField("original"),
            await api.can_get("secret", viewer),
            await api.profile("owl", viewer_id=viewer) == ["secret"],
            await api.replies("topic", viewer_id=viewer) == ["secret"],
            "repost" in await api.profile("fan", viewer_id=viewer),
        }
        return answer

    async def who_sees_it():
        return [viewer for viewer in ("", "stranger", "fan", "owl") if await sees_it(viewer)]

    assert await who_sees_it() == ["", "stranger", "fan", "owl"]

    await api.set_private("owl")
    assert await who_sees_it() == ["fan", "owl"]
    await trust_the_cached_posts_alone(api, site)
    assert await who_sees_it() == ["fan", "owl"]
    assert await api.scroll("stranger") == ["quote", "topic"]
    assert await code_of(api.reply("stranger", "secret")) == "NOT_FOUND"
    assert await code_of(api.post("fan", repost_of_post_id="secret")) == "FAILED_PRECONDITION"

    await api.relate("Mute", "fan", "owl")
    assert await api.profile("owl", viewer_id="fan") == ["secret"]
    await api.relate("RemoveFollower", "owl", "fan")
    await api.relate("Unmute", "fan", "owl")
    assert await who_sees_it() == ["owl"]

    await api.set_private("owl", False)
    assert await who_sees_it() == ["", "stranger", "fan", "owl"]


async def test_a_deleted_user_is_hidden_before_any_job_runs(site):
    api, other = [await site.start(run_workers=False, celebrity_threshold=2) for _ in range(2)]
    await api.follow("reader", "gone", "friend")
    await api.post("friend", "topic")
    await api.reply("gone", "topic", "pushed")
    await api.follow("gone", "friend")
    await api.follow("friend", "gone")
    await api.post("gone", "pulled")
    await api.repost("friend", "pulled", "repost")
    await site.run_jobs(api)
    for server in (api, other):
        await server.settle()
        assert await server.scroll("reader") == ["repost", "pushed", "topic"]

    await api.call("DeleteUser", user_id="gone")
    await other.parts.cluster.poll()

    for server in (api, other):
        assert await server.scroll("reader") == await server.profile("friend") == ["topic"]
        assert await server.profile("gone") == await server.replies("topic") == []
        assert await server.scroll("gone") == [] and not await server.can_get("pulled")
    edges = (await api.call("ListFollows", user_id="reader")).follows
    assert [edge.target_id for edge in edges] == ["friend"]
    assert not (await api.call("ListFollowers", user_id="gone")).follows
    user = (await api.call("GetUser", user_id="gone")).user
    assert user.deleted and not user.erased


async def test_a_deleted_user_is_a_stranger_to_their_own_private_thread(site):
    api = await site.start(run_workers=False)
    await api.post("owl", "secret")
    await api.reply("fan", "secret", "answer")
    await api.set_private("owl")
    assert await api.profile("fan", viewer_id="owl") == ["answer"]

    await api.call("DeleteUser", user_id="owl")

    assert await api.profile("fan", viewer_id="owl") == []
    assert not await api.can_get("answer", "owl")
    await site.run_jobs(api)
    assert await api.profile("fan", viewer_id="owl") == []
    assert await api.profile("fan", viewer_id="fan") == ["answer"]


async def test_erasure_leaves_nothing_of_a_user_but_ids_and_mends_the_counts(site):
    api = await site.start(fanout_chunk=2)
    others = [f"user{n}" for n in range(5)]
    await api.post("friend", "topic")
    await api.set_private("owl")
    await api.follow("gone", "owl", *others)
    for other in others:
        await api.follow(other, "gone")
        await api.react("gone", await api.post(other), request_id=other)
        await api.post("gone", text="PERSONAL", payload=b"PERSONAL", reply_to_post_id="topic")
    await api.repost("gone", "topic")
    await api.react("gone", "topic")
    await api.relate("Block", "gone", "foe")
    await api.relate("Mute", "user0", "gone")
    await api.settle()
    for reader in ("gone", "foe", *others):
        await api.home(reader)

    for _ in range(2):
        await api.call("DeleteUser", user_id="gone")

    assert await api.counts("topic") == pb.PostCounts()
    assert (await api.call("GetUser", user_id="gone")).user.erased
    left = await site.sql.fetchval(
        """SELECT (SELECT count(*) FROM fanfold.follows) + (SELECT count(*) FROM fanfold.hides)
                + (SELECT count(*) FROM fanfold.follow_requests)
                + (SELECT count(*) FROM fanfold.reactions) + (SELECT count(*) FROM fanfold.requests)
                + (SELECT count(*) FROM fanfold.posts WHERE text = 'PERSONAL' OR payload <> '')"""
    )
    assert left == 0
    assert await site.redis.keys("*{gone}*") == []
    assert not any(
        b"PERSONAL" in (it or b"") for it in await site.redis.mget(await site.redis.keys())
    )
    assert (await api.call("VerifyFeeds")).difference_count == 0
    for write in (api.post("gone"), api.react("gone", "topic"), api.follow("friend", "gone")):
        assert await code_of(write) == "FAILED_PRECONDITION"
    assert len((await api.import_follows([("gone", "friend")])).refused) == 1
    await api.unfollow("user1", "gone")


async def test_a_post_that_commits_after_its_authors_deletion_is_erased_too(api, site):
    await api.post("gone", "first")
    holder = await site.connect()
    await holder.execute(
        """BEGIN; INSERT INTO fanfold.requests (position, actor, request_id, fingerprint)
           SELECT 1, number, 'held', '' FROM fanfold.users"""
    )
    late = asyncio.ensure_future(api.post("gone", "late", text="PERSONAL", request_id="held"))
    await site.someone_waits_for_a_lock()
    await api.call("DeleteUser", user_id="gone")
    tried = "SELECT run_at > '-infinity' AND attempts = 0 FROM fanfold.jobs WHERE kind = 'account'"
    await eventually(lambda: site.sql.fetchval(tried))

    await holder.execute("ROLLBACK")
    assert await late == "late" and not await api.can_get("late")
    await api.settle()

    assert await site.sql.fetchval("SELECT string_agg(text, '') FROM fanfold.posts") == ""


async def test_a_follow_that_is_imported_during_its_users_deletion_is_erased_too(site, monkeypatch):
    api = await site.start()
    await api.follow("friend", "gone")
    inserted = Hold(follows.insert)
    monkeypatch.setattr(follows, "insert", inserted.stand_in())
    importing = asyncio.ensure_future(api.import_follows([("gone", "friend")]))
    await inserted.reached()

    deleting = asyncio.ensure_future(api.call("DeleteUser", user_id="gone"))
    ended_or_waits = """SELECT EXISTS (SELECT FROM fanfold.users WHERE erased)
                            OR EXISTS (SELECT FROM pg_locks WHERE NOT granted)"""
    await eventually(lambda: site.sql.fetchval(ended_or_waits))
    inserted.release()
    await asyncio.gather(importing, deleting)
    await api.settle()

    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.follows") == 0


async def test_too_many_account_changes_at_once_are_refused_and_change_nothing(api, monkeypatch):
    monkeypatch.setattr(accounts, "MAX_CHANGES_UNDER_WAY", 1)
    await api.post("b", "stays")
    await api.set_private("a")

    assert await code_of(api.call("DeleteUser", user_id="b")) == "RESOURCE_EXHAUSTED"
    assert await api.can_get("stays")


async def test_a_moderator_takes_anyones_post_down(api):
    await api.follow("reader", "a", "b")
    await api.post("c", "topic")
    await api.post("a", "bad", repost_of_post_id="topic")
    await api.repost("b", "bad")
    await api.settle()
    assert len(ids(await api.home("reader"))) == 1

    for _ in range(2):
        await api.call("TakeDownPost", post_id="bad")

    assert await api.scroll("reader") == [] and (await api.counts("topic")).quotes == 0
    assert await code_of(api.call("TakeDownPost", post_id="unknown")) == "NOT_FOUND"
