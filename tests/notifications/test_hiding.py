"""The rules of the feeds hold in the list, in the badge and in the events for pushes."""

import time
from base64 import urlsafe_b64decode

import pytest

from tests.support.moderation import moderate
from tests.support.notifications import badge, inbox, lines, page, pushes
from tests.support.waiting import eventually

HIDES = {
    "blocked": lambda api: api.relate("Block", "ada", "troll"),
    "blocking": lambda api: api.relate("Block", "troll", "ada"),
    "muted": lambda api: api.relate("Mute", "ada", "troll"),
    "deleted": lambda api: api.call("DeleteUser", user_id="troll"),
    "moderated": lambda api: moderate(api, "AUTHOR_ONLY", user_id="troll"),
}


async def pester(api):
    await api.follow("troll", "ada")
    await api.react("troll", "p")
    await api.repost("troll", "p")
    await api.reply("troll", "p")
    await api.post("troll", repost_of_post_id="p")
    await api.post("troll", mentioned_user_ids=["ada"])


@pytest.mark.parametrize("how", HIDES)
async def test_a_hidden_account_leaves_the_list_and_the_badge_before_any_job_runs(site, how):
    api = await site.start(run_workers=False)
    await api.post("ada", "p")
    for number in range(7):
        await api.react(f"fan-{number}", "p")
    await api.post("ben", "hello", mentioned_user_ids=["ada"])
    await pester(api)
    await site.run_jobs(api)
    assert await badge(api, "ada") == 7

    await HIDES[how](api)

    for _ in range(2):
        listed = await page(api, "ada")
        fans = [f"fan-{number}" for number in range(6, 1, -1)]
        assert lines(listed) == [("MENTION", "hello", "ben"), ("REACTION", "p", *fans)]
        assert listed.groups[1].actor_count == 7
        assert listed.unread_count == await badge(api, "ada") == 2
        await site.run_jobs(api)


async def test_a_muted_account_gives_no_push_and_shows_once_it_is_unmuted(api):
    await api.post("ada", "p")
    await api.relate("Mute", "ada", "troll")
    await pester(api)
    assert await inbox(api, "ada") == []

    await api.relate("Unmute", "ada", "troll")
    assert len(await inbox(api, "ada")) == 6
    assert await pushes(api).news() == []


async def test_a_cached_badge_does_not_outlive_a_mute(site):
    api = await site.start()
    await api.follow("troll", "ada")
    await api.relate("Mute", "ada", "troll", expire_time={"seconds": int(time.time()) + 3600})
    assert await inbox(api, "ada") == []
    (key,) = api.keys.badges(["ada"])
    assert 0 < await site.redis.ttl(key) <= 3600


async def test_a_post_that_the_user_may_not_see_is_not_listed_counted_or_pushed(api):
    await api.post("ada", "p")
    await api.call("MuteKeyword", user_id="ada", keyword="spoiler")
    await api.post("ben", text="A spoiler!", reply_to_post_id="p")
    await api.set_private("eve")
    await api.repost("eve", "p")
    await api.reply("eve", "p")
    await api.post("ben", "own", text="", repost_of_post_id="p", audience="AUDIENCE_FOLLOWERS")
    await api.create_feed("ben", "club", visibility="PRIVATE")
    await api.post("ben", "secret", feed_ids=["club"])
    await api.post("ben", "aside", reply_to_post_id="secret", mentioned_user_ids=["ada"])
    assert await inbox(api, "ada") == await pushes(api).news() == []

    await api.repost("cy", "p")
    await api.join("club", "ada")
    assert await inbox(api, "ada") == [("REPOST", "p", "cy"), ("MENTION", "aside", "ben")]
    assert (await page(api, "ada")).groups[0].actor_count == 1

    await api.on_feed("Unfollow", "ada", "club")
    await api.set_private("cy")
    assert await badge(api, "ada") == 0 and not (await page(api, "ada")).groups


async def test_a_deleted_post_takes_its_notifications_with_it_at_once(site):
    api = await site.start(run_workers=False)
    await api.post("ada", "p")
    await api.react("ben", "p")
    await api.reply("ben", "p", "r")
    await site.run_jobs(api)
    assert await badge(api, "ada") == 2

    await api.delete("ben", "r")
    await api.delete("ada", "p")
    assert await badge(api, "ada") == 0 and not (await page(api, "ada")).groups


@pytest.mark.parametrize(
    ("audience", "text", "is_pushed"), [("FOLLOWERS", "hello", True), ("PUBLIC", "spoiler", False)]
)
async def test_a_push_is_judged_by_an_edit_that_redis_does_not_have_yet(
    site, audience, text, is_pushed
):
    api, other = await site.start(run_workers=False), await site.start(run_workers=False)
    await api.call("MuteKeyword", user_id="ada", keyword="spoiler")
    await api.post("ben", "p", audience=f"AUDIENCE_{audience}")
    await site.run_jobs(api)
    (key,) = api.keys.posts([await site.position("p")])
    unedited = await site.redis.get(key)
    await api.call("EditPost", author_id="ben", post_id="p", text=text, mentioned_user_ids=["ada"])
    await site.redis.set(key, unedited)

    await other.parts.notifier.catch_up()
    assert await pushes(api).news() == [("NOTIFICATION_CREATED", "ada", "ben", "p")] * is_pushed


async def test_tokens_tell_nothing_of_a_hidden_act(site, api):
    await api.post("ada", "p")
    await api.follow("ben", "ada")
    await api.react("ben", "p")
    await api.set_private("eve")
    await api.reply("eve", "p")
    assert len(await inbox(api, "ada")) == 2
    hidden = await site.sql.fetchval("SELECT max(number) FROM fanfold.notifications")

    pages = [await page(api, "ada", page_size=1) for _ in range(2)]
    tokens = {token for it in pages for token in (it.read_token, it.next_page_token)}

    assert len(tokens) == 4
    assert not any(hidden.to_bytes(8) in urlsafe_b64decode(f"{it}==") for it in tokens)


async def test_erasure_leaves_no_notification_by_or_for_the_user(site, api):
    await api.post("ada", "p")
    await api.post("troll", "q")
    await api.react("ada", "q")
    await pester(api)
    await api.react("ben", "p")
    await inbox(api, "troll")
    await api.call(
        "MarkNotificationsRead", user_id="troll", read_token=(await page(api, "troll")).read_token
    )
    troll = await site.number("troll")

    await api.call("DeleteUser", user_id="troll")

    async def is_erased():
        return (await api.call("GetUser", user_id="troll")).user.erased

    await eventually(is_erased)
    # As it will be once every server has forgotten the deletion.
    await site.sql.execute("DELETE FROM fanfold.changed_accounts")
    assert await inbox(api, "ada") == [("REACTION", "p", "ben")]
    assert await inbox(api, "troll") == []
    left = """
        SELECT (SELECT count(*) FROM fanfold.notifications WHERE $1 IN (actor, recipient)),
               (SELECT count(*) FROM fanfold.notification_groups WHERE recipient = $1),
               (SELECT count(*) FROM fanfold.read_marks),
               (SELECT sum(size) FROM fanfold.notification_groups)
    """
    assert tuple(await site.sql.fetchrow(left, troll)) == (0, 0, 0, 1)


async def test_a_list_has_a_mention_that_its_servers_cached_post_lacks(site):
    api, other = await site.start(), await site.start(run_workers=False, post_lru_seconds=60)
    await api.post("ben", "p", audience="AUDIENCE_FOLLOWERS")
    assert not await other.can_get("p", "ada")
    await api.call("EditPost", author_id="ben", post_id="p", text="x", mentioned_user_ids=["ada"])
    await api.settle()

    listed = await page(other, "ada")
    assert lines(listed) == [("MENTION", "p", "ben")] and listed.unread_count == 1


async def test_many_hidden_reposts_do_not_hide_an_earlier_one(api):
    await api.post("ada", "p")
    await api.repost("ben", "p")
    hidden = {"repost_of_post_id": "p", "audience": "AUDIENCE_FOLLOWERS"}
    reposts = [{"create_post": {"author_id": f"shy-{n}", **hidden}} for n in range(30)]
    await api.call("BatchWrite", requests=reposts)

    assert await inbox(api, "ada") == [("REPOST", "p", "ben")]
