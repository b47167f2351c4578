"""Moderation, hidden replies and expiry hold in the list, in the badge and in pushes."""

import pytest

from fanfold_server.infra.positions import TOP
from fanfold_server.infra.postgres.database import PLANNED_ONCE
from fanfold_server.notifications import groups
from tests.support.moderation import in_hours, let_hours_pass, moderate
from tests.support.notifications import badge, inbox, lines, page, pushes
from tests.support.rows_read import counting_rows_read
from tests.support.waiting import eventually


async def test_a_moderated_account_gives_no_push_and_its_acts_show_once_it_is_visible(
    api, monkeypatch
):
    monkeypatch.setattr("fanfold_server.notifications.notifier._ACTS_AT_ONCE", 2)
    await moderate(api, "AUTHOR_ONLY", user_id="troll")
    victims = "ada", "ben", "cy"
    for user in victims:
        await api.post(user, f"{user}-p")
        await api.follow("troll", user)
        await api.react("troll", f"{user}-p")
        await api.reply("troll", f"{user}-p")
    await api.follow("ada", "troll")
    assert [await inbox(api, it) for it in victims] == [[], [], []]
    assert await inbox(api, "troll") == [("FOLLOW", "", "ada")]

    await moderate(api, "VISIBLE", user_id="troll")

    assert [len(await inbox(api, it)) for it in victims] == [3, 3, 3]
    assert await pushes(api).news() == [("NOTIFICATION_CREATED", "troll", "ada")]


async def test_a_watcher_hears_of_each_thing_that_is_hidden_or_comes_back(site):
    api = await site.start()
    other = await site.start(watch_seconds=0.02, run_workers=False, post_lru_seconds=3600)
    await api.post("ada", "p")
    await api.follow("ben", "ada")
    await api.reply("cy", "p", "r")
    await api.call("WaitForFanout")
    stream = other.call("WatchUnreadNotifications", user_id="ada")

    async def told():
        return (await stream.read()).unread_count

    assert await told() == 2
    await moderate(api, "AUTHOR_ONLY", post_id="r")
    assert await told() == 1
    await moderate(api, "VISIBLE", post_id="r")
    assert await told() == 2
    for hidden in True, False:
        await api.call("HideReply", user_id="ada", post_id="r", hidden=hidden)
        assert await told() == 2 - hidden
    await moderate(api, "HIDDEN", user_id="ben", expire_time=in_hours(1))
    assert await told() == 1
    await let_hours_pass(site, 2)
    assert await told() == 2
    stream.cancel()


async def test_a_post_that_is_hidden_or_has_expired_is_not_listed_counted_or_pushed(site):
    api = await site.start(run_workers=False)
    for post_id in "hidden", "quiet":
        await api.post("ada", post_id)
    await api.post("ada", "story", expire_time=in_hours(1))
    await api.post("banned", "own")
    for post_id in "hidden", "quiet", "story", "own":
        await api.react("ben", post_id)
    await api.repost("ben", "hidden")
    await api.reply("ben", "quiet", "folded")
    await api.reply("ben", "quiet", "rude")
    await api.post("ben", "fleeting", mentioned_user_ids=["ada"], expire_time=in_hours(1))
    await moderate(api, "HIDDEN", post_id="hidden")
    await moderate(api, "HIDDEN", user_id="banned")
    await moderate(api, "AUTHOR_ONLY", post_id="quiet")
    await moderate(api, "AUTHOR_ONLY", post_id="rude")
    await api.call("HideReply", user_id="ada", post_id="folded", hidden=True)
    await let_hours_pass(site, 2)

    async def has_expired():
        return not await api.can_get("story")

    await eventually(has_expired)
    await api.parts.notifier.catch_up()

    assert await pushes(api).news() == [("NOTIFICATION_CREATED", "ada", "ben", "quiet")]
    assert lines(await page(api, "ada")) == [("REACTION", "quiet", "ben")]
    assert (await badge(api, "ada"), await badge(api, "banned")) == (1, 0)


@pytest.mark.parametrize(("likes", "moderated"), [(5_000, 10), (20, 5_000)])
async def test_a_count_of_actors_reads_the_group_or_the_moderated_whichever_are_fewer(
    site, likes, moderated
):
    """Every second account is moderated, and the user has muted one of those as well."""
    await site.start(run_workers=False)
    await site.sql.execute(
        f"""INSERT INTO fanfold.users (number, user_id) OVERRIDING SYSTEM VALUE
            SELECT n, n FROM generate_series(1, {likes + 1}) AS n;
            INSERT INTO fanfold.notifications (number, subject, post, recipient, actor, day, type)
            SELECT n, 7, 7, 1, n + 1, 0, 4 FROM generate_series(1, {likes}) AS n;
            INSERT INTO fanfold.notification_groups
                (recipient, type, subject, day, earliest, latest, size)
            VALUES (1, 4, 7, 0, 1, {likes}, {likes});
            INSERT INTO fanfold.hides (owner, target, kind) VALUES (1, 2, 'mute');
            INSERT INTO fanfold.moderations
                (update_time, account, state, is_imported, kind, subject, reason)
            SELECT now(), 2 * n, 3, false, 'user', 2 * n, ''
            FROM generate_series(1, {moderated}) AS n
            UNION ALL
            SELECT now(), 1, 3, false, 'post', n, '' FROM generate_series(1, 2000) AS n;
            ANALYZE fanfold.moderations, fanfold.notifications"""
    )
    counts, tables = [], ["notifications", "moderations"]

    async with site.sql.transaction(), counting_rows_read(site.sql, tables, counts):
        await site.sql.execute(PLANNED_ONCE)
        (group,) = await groups.page(site.sql, 1, groups.TYPES, likes, TOP, 20, ())

    assert group.actor_count == likes - 10
    assert 0 < counts[0] < 150
