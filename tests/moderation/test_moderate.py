"""Moderating accounts and posts, and bringing them back."""

from itertools import permutations

import pytest

from tests.support.moderation import in_hours, let_hours_pass, moderate
from tests.support.screens import EVERYTHING, thread, user
from tests.support.site import code_of, ids
from tests.support.waiting import eventually

SUBJECTS = [{"user_id": "bob"}, {"post_id": "spam"}]


async def scene(api):
    """Bob's reply `spam` is in a topic, and has been answered, reposted, quoted and liked."""
    await api.join("#topic", "reader", "bob")
    await api.follow("reader", "cat")
    await api.post("ann", "root", feed_ids=["#topic"])
    await api.post("bob", "spam", text="buy", reply_to_post_id="root", feed_ids=["#topic"])
    await api.reply("dan", "spam", "answer")
    await api.post("cat", "quote", repost_of_post_id="spam")
    await api.repost("dan", "spam", "repost")
    await api.react("dan", "spam")
    await api.call("WaitForFanout")


async def screens(api, viewer):
    """Each way of reading the post."""
    asked = {"viewer_id": viewer, "include": EVERYTHING}
    replies = [
        await api.home(viewer, include=EVERYTHING),
        await api.home(viewer, order="FEED_ORDER_RANKED"),
        await api.call("GetFeed", feed_id="#topic", **asked),
        await api.call("GetFeed", **asked),
        await api.call("GetProfileFeed", author_id="bob", **asked),
        await api.call("GetProfileFeed", author_id="dan", **asked),
        await api.call("ListReplies", post_id="root", **asked),
        await api.call("GetThread", post_id="root", **asked),
        await api.call("GetThread", post_id="answer", **asked),
        await api.call("GetPost", post_id="quote", **asked),
        await api.call("BatchGetPosts", post_ids=["spam"], **asked),
    ]
    for reply in replies[:4]:
        reply.refresh_token = ""
    return replies


def how_many_show_it(replies):
    return sum(b"buy" in reply.SerializeToString() for reply in replies)


@pytest.mark.parametrize("subject", SUBJECTS, ids=["user", "post"])
async def test_what_is_hidden_leaves_every_screen_and_comes_back_in_its_place(site, api, subject):
    await scene(api)
    before = {viewer: await screens(api, viewer) for viewer in ("reader", "bob")}
    assert how_many_show_it(before["reader"]) == len(before["reader"])

    await moderate(api, "AUTHOR_ONLY", **subject)
    assert how_many_show_it(await screens(api, "reader")) == 0
    assert await screens(api, "bob") == before["bob"]
    assert await thread(api, "root", "reader") == [(1, None), (2, "answer")]
    assert await code_of(api.react("reader", "spam")) == "NOT_FOUND"

    await moderate(api, "HIDDEN", **subject)
    await api.call("WaitForFanout")
    for viewer in "reader", "bob":
        assert how_many_show_it(await screens(api, viewer)) == 0
        assert bool(await user(api, "bob", viewer)) == ("post_id" in subject)
    assert await code_of(api.reply("bob", "spam")) == "NOT_FOUND"
    edit = api.call("EditPost", author_id="bob", post_id="spam", text="sell")
    assert await code_of(edit) == "NOT_FOUND"

    # Every source is then rebuilt while it is hidden.
    await site.redis.delete(*(it for it in await site.redis.keys() if b"heartbeat" not in it))
    api.parts.caches.lru.clear()
    assert how_many_show_it(await screens(api, "reader")) == 0
    await moderate(api, "VISIBLE", **subject)
    assert {viewer: await screens(api, viewer) for viewer in before} == before


@pytest.mark.parametrize("subject", SUBJECTS, ids=["user", "post"])
async def test_a_timed_state_ends_on_every_server_with_no_job(site, subject):
    one = await site.start(run_workers=False)
    other = await site.start(run_workers=False, post_lru_seconds=0.05)
    await one.post("bob", "spam")
    assert await other.can_get("spam")

    await moderate(one, "HIDDEN", expire_time=in_hours(1), **subject)

    async def is_hidden():
        return not await other.can_get("spam")

    await eventually(is_hidden)
    assert not await one.can_get("spam")
    await let_hours_pass(site, 2, one, other)
    assert await one.can_get("spam")
    assert await other.can_get("spam")
    await one.react("ann", "spam")


@pytest.mark.parametrize("subject", SUBJECTS, ids=["user", "post"])
async def test_a_watched_count_follows_a_timed_state(site, subject):
    api = await site.start(watch_seconds=0.02)
    await api.follow("reader", "bob")
    token = (await api.home("reader")).refresh_token
    await api.post("bob", "spam")
    watch = api.call("WatchHomeFeed", user_id="reader", refresh_token=token)

    async def count_becomes(count):
        while (await watch.read()).new_posts.count != count:
            pass

    await count_becomes(1)
    await moderate(api, "AUTHOR_ONLY", expire_time=in_hours(1), **subject)
    await count_becomes(0)
    await let_hours_pass(site, 2, api)
    await count_becomes(1)
    watch.cancel()


async def test_an_author_who_read_before_their_first_write_notices_nothing(api):
    await api.call("GetProfileFeed", author_id="bob", viewer_id="bob")
    await api.post("bob", "spam")

    await moderate(api, "AUTHOR_ONLY", post_id="spam")

    assert await api.profile("bob", viewer_id="bob") == ["spam"]


@pytest.mark.parametrize("subject", [{"user_id": "bob"}, {"post_id": "mine"}], ids=["user", "post"])
@pytest.mark.parametrize("is_repost", [True, False], ids=["repost", "retry"])
async def test_nor_does_one_who_edits_what_is_out_of_sight_for_another_reason(
    site, subject, is_repost
):
    api = await site.start(run_workers=False)

    def edit():
        return api.call("EditPost", author_id="bob", post_id="mine", text="new", request_id="edit")

    if is_repost:
        await api.post("ann", "original")
        await api.repost("bob", "original", "mine")
        await api.relate("Block", "ann", "bob")
    else:
        await api.post("bob", "mine", expire_time=in_hours(1))
        await edit()
    await moderate(api, "AUTHOR_ONLY", **subject)
    await let_hours_pass(site, 2, api)

    if is_repost:
        assert await code_of(edit()) == "FAILED_PRECONDITION"
    else:
        assert (await edit()).post.deleted


async def test_nor_does_one_whose_post_was_hidden_before_it_came(site):
    api = await site.start(run_workers=False)
    await api.post("ann", "root")
    await moderate(api, "AUTHOR_ONLY", post_id="bob-reply", source_version=2)
    await api.call("HideReply", user_id="ann", post_id="cat-reply", hidden=True, source_version=2)

    for author in "bob", "cat":
        assert await thread(api, "root", author) == []
        await api.reply(author, "root", f"{author}-reply")
        assert await thread(api, "root", author) == [(1, f"{author}-reply")]


async def test_a_reason_is_not_kept_for_a_post_that_comes_after_its_authors_erasure(site, api):
    await api.call("DeleteUser", user_id="bob")
    await api.call("WaitForFanout")
    await moderate(api, "HIDDEN", post_id="spam", reason="personal", source_version=2)

    await api.post("bob", "spam", source_version=1)

    assert await site.sql.fetchval("SELECT reason FROM fanfold.moderations") == ""


async def test_no_reason_is_kept_for_a_deleted_users_deferred_post_in_any_order(site, api):
    async def hide(author):
        await moderate(api, "HIDDEN", post_id=f"by-{author}", reason="personal", source_version=2)

    async def create(author):
        await api.post(author, f"by-{author}", reply_to_post_id="late", source_version=1)

    async def delete(author):
        await api.call("DeleteUser", user_id=author)
        await api.call("WaitForFanout")

    for steps in (*permutations([hide, create, delete]), [hide, create], [create, hide]):
        for step in steps:
            await step("-".join(it.__name__ for it in steps))

    rows = await site.sql.fetch("SELECT subject FROM fanfold.moderations WHERE reason <> ''")
    assert {subject for (subject,) in rows} == {"by-hide-create", "by-create-hide"}


async def test_a_reason_goes_when_a_deleted_post_expires_and_so_cannot_come_back(site, api):
    for post_id, hours in ("short", 1), ("long", 3):
        await api.post("ann", post_id, source_version=1, expire_time=in_hours(hours))
        await moderate(api, "HIDDEN", post_id=post_id, reason="personal", source_version=2)
        await api.delete("ann", post_id, source_version=3)

    await let_hours_pass(site, 2, api)

    async def only_one_is_left():
        rows = await site.sql.fetch("SELECT subject FROM fanfold.moderations")
        return [subject for (subject,) in rows] == ["long"]

    await eventually(only_one_is_left)


async def test_the_highest_version_wins_and_holds_from_the_posts_first_moment(site):
    api = await site.start(run_workers=False)
    await moderate(api, "HIDDEN", post_id="spam", reason="ads", source_version=5)
    await api.post("bob", "spam", source_version=1)
    assert not await api.can_get("spam")

    assert (await moderate(api, "VISIBLE", post_id="spam", source_version=4)).reason == "ads"
    assert not await api.can_get("spam")
    await moderate(api, "VISIBLE", post_id="spam", source_version=6)
    assert await api.can_get("spam")


async def test_a_late_retry_does_not_undo_a_later_decision(api):
    await api.post("bob", "spam")
    for subject in SUBJECTS:
        first = {"request_id": str(subject), **subject}
        await moderate(api, "HIDDEN", **first)
        await moderate(api, "VISIBLE", **subject)
        await moderate(api, "HIDDEN", **first)
    assert await api.can_get("spam")


async def test_a_batch_takes_effect_in_its_order(api):
    hide = {"moderate": {"post_id": "spam", "state": "MODERATION_STATE_HIDDEN"}}
    like = {"react": {"user_id": "ann", "post_id": "spam"}}
    create = {"create_post": {"author_id": "bob", "post_id": "spam", "text": "buy"}}

    reply = await api.call("BatchWrite", requests=[hide, create, like, hide, like])

    assert [it.error.reason for it in reply.results] == [
        *("POST_NOT_FOUND", "", "", "", "POST_NOT_FOUND")
    ]


async def test_bad_decisions_are_refused_and_reasons_are_erased_with_their_subjects(site, api):
    await api.post_many("bob", 2)
    for state, fields in [
        ("UNSPECIFIED", {"user_id": "bob"}),
        ("HIDDEN", {}),
        ("HIDDEN", {"user_id": "bob", "post_id": "bob-0"}),
        ("HIDDEN", {"user_id": "bob", "reason": "x" * 1025}),
        ("HIDDEN", {"user_id": "bob", "expire_time": in_hours(-1)}),
        ("VISIBLE", {"user_id": "bob", "expire_time": in_hours(1)}),
    ]:
        assert await code_of(moderate(api, state, **fields)) == "INVALID_ARGUMENT", fields
    for subject in {"user_id": "bob"}, {"post_id": "bob-0"}, {"post_id": "bob-1"}:
        await moderate(api, "HIDDEN", reason="personal", **subject)

    await api.delete("bob", "bob-0")
    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.moderations") == 2
    assert await code_of(moderate(api, "VISIBLE", post_id="bob-0")) == "NOT_FOUND"
    await api.call("DeleteUser", user_id="bob")
    await api.call("WaitForFanout")
    assert await code_of(moderate(api, "VISIBLE", user_id="bob")) == "FAILED_PRECONDITION"
    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.moderations") == 0


@pytest.mark.parametrize("identity", [{"request_id": "once"}, {"source_version": 1}])
async def test_a_replay_of_a_post_that_was_taken_down_says_that_it_is_gone(api, identity):
    create = {"author_id": "bob", "post_id": "spam", "text": "buy", **identity}
    assert not (await api.call("CreatePost", **create)).post.deleted
    await api.call("TakeDownPost", post_id="spam")

    again = (await api.call("CreatePost", **create)).post
    (batched,) = (await api.call("BatchWrite", requests=[{"create_post": create}])).results

    assert (again.deleted, again.text, batched.deleted) == (True, "", True)
    assert ids(await api.home("bob")) == []
