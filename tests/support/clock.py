"""Control of Postgres's clock, and of where posts fall on it."""

from fanfold_server.infra.positions import SEQUENCE_BITS, milliseconds_of
from tests.support.waiting import eventually

REAL_MS = "floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint"
MINUTE_MS = 60_000


async def set_clock(site, expression):
    """A constant stops the clock, and with it the watermark."""
    await site.sql.execute(
        f"""CREATE OR REPLACE FUNCTION fanfold.wall_ms() RETURNS bigint LANGUAGE sql VOLATILE
            AS $$ SELECT ({expression})::bigint $$"""
    )


async def watermark_had_its_chance(site, post_id):
    """Waits for one whole poll that began after the post. For a site with one server."""
    later_tick = "SELECT floor_ms FROM fanfold.clock WHERE floor_ms > $1"
    posted_ms = milliseconds_of(await site.position(post_id))
    first_ms = await eventually(lambda: site.sql.fetchval(later_tick, posted_ms))
    await eventually(lambda: site.sql.fetchval(later_tick, first_ms))


async def store_old_posts(site, author_id, minutes_ago, pulled=False):
    """Only in Postgres, so it must come before any read. The author must exist."""
    author = await site.number(author_id)
    await site.sql.execute(
        f"""INSERT INTO fanfold.posts (position, author, pulled, post_id, text)
            SELECT (fanfold.wall_ms() - minutes * {MINUTE_MS}) << {SEQUENCE_BITS}
                       | nextval('fanfold.position_sequence'),
                   $1, $2, $3::text || '-' || minutes, 'text'
            FROM unnest($4::bigint[]) AS minutes""",
        *(author, pulled, author_id, list(minutes_ago)),
    )
    if pulled:
        await site.sql.execute("SELECT fanfold.join_pull_set($1)", author)
