"""Queries read what they return, even when the statistics are lopsided."""

from fanfold_server.infra.feed_ids import account_of
from fanfold_server.infra.queues import Queue
from fanfold_server.jobs import store as jobs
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
