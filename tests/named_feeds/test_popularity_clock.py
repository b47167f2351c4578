"""A post's popularity is brought up to one moment, however long that takes."""

from fanfold_server.posts import store

# Every reading is a millisecond after the last, as on a machine that is very busy.
_TICKING_CLOCK = """
CREATE TEMPORARY SEQUENCE ticks;
CREATE OR REPLACE FUNCTION fanfold.wall_ms() RETURNS bigint LANGUAGE sql VOLATILE
AS $$ SELECT (extract(epoch FROM now()) * 1000)::bigint + nextval('ticks') $$
"""
# Postgres then expects one row, and so runs a joined subquery again for each row that it finds.
_ONE_DELTA_FOR_EACH_POST = """
INSERT INTO fanfold.count_deltas (post, counter, delta, actor)
SELECT post, 'replies', 1, 1 FROM generate_series(1, 1000) AS post;
ANALYZE
"""


async def test_counts_are_compacted_while_the_clock_moves_on(site):
    api = await site.start(run_workers=False)
    await api.post("author", "post")
    await site.sql.execute(_ONE_DELTA_FOR_EACH_POST)
    for fan in "abc":
        await api.react(fan, "post")
    position = await site.position("post")

    connection = await site.connect()
    await connection.execute("BEGIN")
    await connection.execute(_TICKING_CLOCK)
    await store.compact_counts(connection, [position])
    heat = await connection.fetchval("SELECT heat FROM fanfold.popularity")
    await connection.execute("ROLLBACK")

    assert round(heat) == 3
