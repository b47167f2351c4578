"""The badge: its cache, its limit and its watchers."""

import pytest

from fanfold_server.jobs import store as jobs
from tests.support.notifications import badge, inbox, kinds, mark_read
from tests.support.waiting import eventually


async def mention(api, count, author="ben"):
    post = {"create_post": {"author_id": author, "text": "x", "mentioned_user_ids": ["ada"]}}
    await api.call("BatchWrite", requests=[post] * count)


async def test_a_warm_badge_makes_no_postgres_query(site, api):
    await api.follow("ben", "ada")
    await mention(api, 2)
    assert len(await inbox(api, "ada")) == 3
    assert await badge(api, "nobody") == 0
    api.parts.caches.lru.clear()

    tables = "users, posts, hides, follows, notifications, notification_groups, read_marks"
    async with site.tables_locked(tables):
        assert await badge(api, "ada", timeout=5) == 3
        assert await badge(api, "nobody", timeout=5) == 0


async def test_a_badge_stops_at_100_and_one_type_cannot_crowd_out_another(api):
    await api.follow("ben", "ada")
    await mention(api, 120)
    await mention(api, 60, "eve")

    assert len(await inbox(api, "ada")) == 181
    assert await badge(api, "ada", types=kinds("FOLLOW")) == 1


async def test_a_badge_looks_past_the_posts_that_are_hidden(api):
    await mention(api, 30)
    spoiler = {"create_post": {"author_id": "cy", "text": "spoiler", "mentioned_user_ids": ["ada"]}}
    await api.call("BatchWrite", requests=[spoiler] * 150)
    await api.call("MuteKeyword", user_id="ada", keyword="spoiler")

    assert len(await inbox(api, "ada")) == 30


@pytest.mark.parametrize(
    "damage", [lambda it: it[:-18], lambda it: b"", lambda it: it[:2] + b"\xff" * 36]
)
async def test_a_damaged_badge_is_filled_again(site, api, damage):
    await mention(api, 2)
    await inbox(api, "ada")
    (key,) = api.keys.badges(["ada"])
    value = await site.redis.get(key)
    await site.redis.set(key, damage(value))

    assert await badge(api, "ada") == 2
    assert await site.redis.get(key) == value


async def test_a_watcher_hears_of_every_way_in_which_its_count_changes(site):
    api = await site.start(watch_seconds=0.02)
    other = await site.start(watch_seconds=0.02, run_workers=False)
    stream = other.call("WatchUnreadNotifications", user_id="ada")

    async def told():
        return (await stream.read()).unread_count

    assert await told() == 0
    await api.post("ada", "p")
    await api.react("ben", "p")
    assert await told() == 1
    await api.reply("cy", "p", "r")
    assert await told() == 2
    await api.relate("Mute", "ada", "ben")
    assert await told() == 1
    await api.relate("Unmute", "ada", "ben")
    assert await told() == 2
    await api.set_private("cy")
    assert await told() == 1
    await api.delete("ada", "p")
    assert await told() == 0
    await api.follow("ben", "ada")
    assert await told() == 1
    await mark_read(api, "ada")
    assert await told() == 0

    stream.cancel()

    async def has_none():
        return (await other.call("GetStatus")).watchers == 0

    await eventually(has_none)


@pytest.mark.parametrize("change", ["DeleteFeed", "RemoveFromFeed"])
@pytest.mark.parametrize("visibility", ["PUBLIC", "PRIVATE"])
async def test_a_watcher_hears_when_a_groups_thread_is_hidden(site, visibility, change):
    api = await site.start()
    other = await site.start(watch_seconds=0.02, run_workers=False, post_lru_seconds=3600)
    await api.create_feed("ada", "club", visibility=visibility)
    await api.join("club", "ben")
    await api.post("ben", "p", feed_ids=["club"], audience="AUDIENCE_FEEDS")
    stream = other.call("WatchUnreadNotifications", user_id="ada")
    assert (await stream.read()).unread_count == 0
    await api.post("ben", reply_to_post_id="p", mentioned_user_ids=["ada"])
    assert (await stream.read()).unread_count == 1

    which = {"post_id": "p"} if change == "RemoveFromFeed" else {}
    await api.on_feed(change, "ada", "club", **which)

    assert (await stream.read()).unread_count == 0
    stream.cancel()


async def test_a_look_that_meets_only_the_job_of_an_audience_wakes_the_threads_watchers(site):
    """The watermark can stop between the jobs of one write."""
    api = await site.start(run_workers=False)
    await api.post("ben", "p", audience="AUDIENCE_FOLLOWERS", mentioned_user_ids=["ada"])
    await api.reply("ada", "p", "r")
    await api.call(
        "EditPost", author_id="ben", post_id="p", update_mask={"paths": ["mentioned_user_ids"]}
    )
    (job,) = [it for it in await site.take_jobs() if it.kind == "audience"]

    touched = await jobs.touched(site.sql, job.position, job.position + 1, 10)

    assert touched.authors == [await site.number("ben")]
    assert await site.position("r") in touched.edited_posts
