"""Queries read what they return, even when the statistics are lopsided."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

from fanfold_server.events import log
from fanfold_server.events.reports import Act
from fanfold_server.infra.feed_ids import account_of
from fanfold_server.infra.postgres.database import PLANNED_ONCE
from fanfold_server.infra.queues import Queue
from fanfold_server.jobs import store as jobs
from fanfold_server.notifications import groups
from fanfold_server.notifications import store as notifications
from fanfold_server.timelines import stored_segments
from tests.support.rows_read import counting_rows_read


async def rows_read(site, table, query):
    counts = []
    await site.sql.execute("ANALYZE")
    async with site.sql.transaction(), counting_rows_read(site.sql, [table], counts):
        await query
    return counts[0]


async def test_quiet_authors_are_found_without_reading_the_busy_ones(site):
    api = await site.start(run_workers=False)
    await api.import_follows(("reader", f"quiet{n}") for n in range(20))
    await api.post("quiet0")
    await api.post("busy")
    await site.sql.execute(
        """INSERT INTO fanfold.posts (position, author, pulled, post_id, text)
           SELECT n, $1, false, n, '' FROM generate_series(1, 20000) AS n""",
        await site.number("busy"),
    )

    rebuild = stored_segments.newest(
        site.sql, stored_segments.Selection(pushed_to="reader"), limit=20
    )

    assert 0 < await rows_read(site, "posts", rebuild) < 100


async def test_groups_are_read_from_their_newest_posts(site):
    api = await site.start(run_workers=False)
    for topic in "#quiet", "#busy":
        await api.join(topic, "reader")
    await api.post("author", feed_ids=["#quiet"])
    await site.sql.execute(
        """WITH made AS (
               INSERT INTO fanfold.posts (position, author, pulled, post_id, text, feeds)
               SELECT n, $1, false, n, '', ARRAY[$2::integer] FROM generate_series(1, 20000) AS n
           )
           INSERT INTO fanfold.group_posts (feed, pulled, post)
           SELECT $2, false, n FROM generate_series(1, 20000) AS n""",
        await site.number("author"),
        await site.number(account_of("#busy")),
    )
    await site.sql.execute(
        "UPDATE fanfold.posts SET deleted = true WHERE position BETWEEN 15000 AND 20000"
    )
    await site.sql.execute("VACUUM fanfold.group_posts")
    followed = stored_segments.Selection(pushed_to="reader")

    for table in "posts", "group_posts":
        for query in (
            stored_segments.newest(site.sql, followed, limit=20),
            stored_segments.newest(site.sql, followed._replace(reader="author"), limit=20),
            stored_segments.of_feed(site.sql, "#busy", 20, except_by=[await site.number("author")]),
            stored_segments.of_feed(site.sql, "#quiet", limit=20),
            stored_segments.of_feed(site.sql, "#busy", limit=20, below=10_000),
        ):
            assert 0 < await rows_read(site, table, query) < 100


async def test_a_claim_does_not_read_the_backlog(site):
    async with site.serving(run_workers=False):
        await site.sql.execute(
            """INSERT INTO fanfold.jobs (position, lane, kind, subject)
               SELECT n, 'small', 'post', '{}' FROM generate_series(1, 20000) AS n"""
        )

    claim = jobs.claim(site.sql, dict.fromkeys(Queue, 16), seconds=5)

    assert 0 < await rows_read(site, "jobs", claim) < 100


async def test_notifications_are_listed_without_reading_a_viral_group_or_a_long_inbox(site):
    api = await site.start(run_workers=False)
    await api.post("ada", "p")
    for fan in "troll", *(f"fan-{number}" for number in range(6)):
        await api.react(fan, "p")
    await api.relate("Mute", "ada", "troll")
    await site.run_jobs(api)
    ada, post = await site.number("ada"), await site.position("p")
    # Older likes of the same post, and as many older replies, which have been read.
    await site.sql.execute(
        f"""INSERT INTO fanfold.notifications (number, subject, post, recipient, actor, day, type)
            SELECT n, {post}, {post}, {ada}, 1000 + n, 0, 4 FROM generate_series(1, 10000) AS n
            UNION ALL
            SELECT n, n, n, {ada}, 2, 0, 5 FROM generate_series(10001, 20000) AS n;
            UPDATE fanfold.notification_groups SET size = size + 10000;
            INSERT INTO fanfold.notification_groups
            SELECT n, n, n, {ada}, 0, 1, 5 FROM generate_series(10001, 20000) AS n;
            INSERT INTO fanfold.read_marks VALUES (19990, {ada}, 5)"""
    )
    found = []

    async def first_page():
        await site.sql.execute(PLANNED_ONCE)
        inbox = await groups.inbox(site.sql, "ada")
        newest = max(inbox.latest)
        await groups.unread(site.sql, inbox, groups.TYPES, newest)
        found[:] = await groups.page(site.sql, ada, groups.TYPES, newest, newest + 1, 21, [10_001])

    for table in "notifications", "notification_groups":
        assert 0 < await rows_read(site, table, first_page()) < 100
    assert found[0].actor_count == 10_006

    async def unlike():
        await site.sql.execute(PLANNED_ONCE)
        await notifications.apply(site.sql, [(1 << 62, Act(4, fan, ada, post, post, False))])

    fan = await site.number("fan-0")
    for table in "notifications", "notification_groups":
        assert await rows_read(site, table, unlike()) < 10


async def test_events_are_read_from_their_cursor(site):
    await site.start(run_workers=False)
    await site.sql.execute(
        """INSERT INTO fanfold.events
           SELECT n, n, gen_random_uuid(), 1, 1, 0, '', '', '', '', ''
           FROM generate_series(1, 20000) AS n"""
    )

    @asynccontextmanager
    async def connection():
        yield site.sql

    database = SimpleNamespace(connection=connection)
    assert 0 < await rows_read(site, "events", log.read(database, 5_000, 10)) < 100
