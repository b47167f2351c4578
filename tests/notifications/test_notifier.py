"""The background work: late commits, viral posts and retention."""

import asyncio

from fanfold_server.app import janitor
from fanfold_server.notifications import notifier
from tests.support.holds import HELD_TEXT, commits_held
from tests.support.notifications import badge, inbox, lines, mark_read, page, pushes


async def like(api, post_id, users):
    likes = [{"react": {"user_id": user, "post_id": post_id}} for user in users]
    await api.call("BatchWrite", requests=likes)


async def test_a_late_commit_is_unread_after_a_page_that_had_a_later_write(site):
    api = await site.start(run_workers=False)
    await api.post("ada", "p")
    async with commits_held(site):
        late = asyncio.create_task(api.post("ben", "r", HELD_TEXT, reply_to_post_id="p"))
        await site.someone_waits_for_a_lock()
        await api.reply("cy", "p", "later")
        await site.run_jobs(api)
        seen = await page(api, "ada")
    await late
    await site.run_jobs(api)
    await mark_read(api, "ada", seen)

    listed = await page(api, "ada")
    assert lines(listed) == [("REPLY", "r", "ben"), ("REPLY", "later", "cy")]
    assert [group.unread for group in listed.groups] == [True, False]


async def test_likes_wait_for_no_row_of_notifications(site, api):
    await api.post("ada", "p")
    await api.react("ben", "p")
    await api.settle()

    async with site.tables_locked("notifications, notification_groups, events, event_log"):
        await asyncio.gather(*(api.react(f"fan-{number}", "p") for number in range(20)))

    await api.settle()
    assert (await page(api, "ada")).groups[0].actor_count == 21


async def test_several_workers_notify_once_of_each_act(site):
    servers = [await site.start() for _ in range(2)]
    await servers[0].post("ada", "p")
    await asyncio.gather(
        *(like(servers[n % 2], "p", [f"fan-{n}-{m}" for m in range(250)]) for n in range(6))
    )

    await inbox(servers[0], "ada")
    assert (await page(servers[1], "ada")).groups[0].actor_count == 1500
    news = await pushes(servers[0]).news()
    assert len(news) == len(set(news)) == 1500


async def test_old_notifications_are_dropped_and_their_groups_shrink(site):
    api = await site.start(run_workers=False, notification_retention_days=30)
    await api.post("ada", "p")
    await api.follow("ben", "ada")
    await like(api, "p", ["old", "older"])
    await site.sql.execute("UPDATE fanfold.new_acts SET time_ms = time_ms - 31::bigint * 86400000")
    await like(api, "p", [f"fan-{number}" for number in range(6)])
    await site.run_jobs(api)
    assert await badge(api, "ada") == 2

    await janitor.sweep(api.parts.caches.database, site.settings(notification_retention_days=30))
    await site.run_jobs(api)

    (group,) = (await page(api, "ada")).groups
    assert group.actor_count == 6 and await badge(api, "ada") == 1
    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.notification_groups") == 1


async def test_a_batch_with_many_users_to_judge_never_leaves_its_transaction_idle_for_long(
    site, monkeypatch
):
    """Postgres ends a transaction that has been idle for `postgres_timeout_seconds`."""
    monkeypatch.setattr(notifier, "_JUDGED_AT_ONCE", 1)
    api = await site.start(run_workers=False)
    await api.post("ben", mentioned_user_ids=["ada", "cy", "dee"])
    pipeline, idle_since = api.parts.notifier.judge.pipeline, []
    read_all = pipeline.read_all

    async def noting(reads):
        holder = """SELECT state_change FROM pg_stat_activity JOIN pg_locks USING (pid)
                    WHERE locktype = 'advisory' AND classid = x'46460005'::integer"""
        idle_since.append(await site.sql.fetchval(holder))
        await read_all(reads)

    monkeypatch.setattr(pipeline, "read_all", noting)
    await api.parts.notifier.catch_up()
    assert len(set(idle_since)) == len(await pushes(api).news()) == 3
