"""Everything through PgBouncer in transaction mode, as a role that owns only its schema."""

import asyncio

import pytest

from tests.infra.postgres.workout import run_migrate, work_out
from tests.support.histories import everything_seen, live_through, replay
from tests.support.pgbouncer import pgbouncer

pytestmark = pytest.mark.extended


@pytest.mark.parametrize("prepares", [True, False], ids=["prepared", "unprepared"])
async def test_it_migrates_serves_imports_and_replays_a_log(site, app, prepares):
    direct = await site.start(celebrity_threshold=3)
    log = await live_through(direct, seed=1, steps=range(100))
    await app.give_schema("feeds")

    with pgbouncer(app.url, prepares) as url:
        pooled = {"postgres_url": url, "postgres_schema": "feeds", "postgres_prepares": prepares}
        migrations = await asyncio.gather(run_migrate(**pooled), run_migrate(**pooled))
        assert [status for status, _ in migrations] == [0, 0], migrations
        async with (
            site.serving(celebrity_threshold=3, run_workers=False, **pooled) as api,
            site.serving(celebrity_threshold=3, **pooled) as other,
        ):
            await work_out(api)
            await asyncio.gather(replay(api, log[::-2]), replay(other, log))
            assert await everything_seen(api) == await everything_seen(direct)


async def test_a_pooler_that_loses_prepared_statements_is_named(app):
    await app.give_schema("fanfold")

    with pgbouncer(app.url, prepares=False) as url:
        # The second finds the first one's statements on the pool's only connection.
        await run_migrate(postgres_url=url)
        status, printed = await run_migrate(postgres_url=url)

    assert status == 1
    assert "Set postgres_prepares to false" in printed
