"""Two installations, and an app, in one database and one Redis."""

import re
from contextlib import AsyncExitStack

import pytest

from fanfold_server.accounts import erasure
from fanfold_server.infra.cluster import clock
from fanfold_server.infra.postgres.schema import for_schema
from tests.infra.postgres.workout import work_out
from tests.support.processes import ROOT
from tests.support.site import code_of

_SOURCE = ROOT / "server/fanfold_server"


async def take_every_lock(api, stack):
    """As an installation whose every kind of work has stalled."""
    caches = api.parts.caches
    connection = await stack.enter_async_context(caches.database.transaction())
    await clock.next_position(connection)
    await erasure.put_off(connection)
    await connection.execute("SELECT fanfold.join_pull_set(1000)")
    await stack.enter_async_context(caches.rebuilds._query_limit.slot())


def test_every_name_and_every_lock_of_the_sql_is_moved():
    files = [*_SOURCE.glob("**/*.sql"), *_SOURCE.glob("**/*.py")]
    text = "".join(path.read_text() for path in files if path.name != "schema.py")
    locks = re.findall(r"pg_\w*advisory\w*\(.*", text)

    assert len(locks) >= 6
    assert [lock for lock in locks if for_schema(lock, "other") == lock] == []
    for path in _SOURCE.glob("**/*.sql"):
        assert not re.search(r"fanfold|4646", for_schema(path.read_text(), "other"), re.I), (
            path.name
        )


def test_a_schemas_lock_keys_never_change():
    """They are stored in its functions, and shared with the servers of the release before."""
    assert for_schema("x'46460003'", "feeds") == "x'652f0003'"


async def test_every_table_can_be_in_a_publication_of_all_tables(site, app):
    await app.give_schema("fanfold")
    await app.sql.execute("CREATE PUBLICATION everything FOR ALL TABLES")

    async with site.serving(postgres_url=app.url) as api:
        await api.post("author", "post")
        await api.react("fan", "post")
        assert (await api.counts("post")).reactions == 1

    tables = await app.sql.fetch("SELECT tablename FROM pg_tables WHERE schemaname = 'fanfold'")
    for (table,) in tables:
        # Postgres refuses this for a table with no replica identity, whatever it matches.
        await app.sql.execute(f"DELETE FROM fanfold.{table} WHERE false")


@pytest.mark.extended
async def test_two_installations_see_nothing_of_each_other(site):
    first = await site.start_another(redis_prefix="one:", celebrity_threshold=3, can_reset=True)
    second = await site.start_another(redis_prefix="two/", celebrity_threshold=3)
    await site.redis.set("session", "the app's")

    await work_out(first)
    await work_out(second)
    feed = await second.scroll("ann")
    await first.reset()

    assert await first.scroll("ann") == []
    assert await second.scroll("ann") == feed
    assert {key[:4] for key in await site.redis.keys()} == {b"one:", b"two/", b"sess"}
    assert not await site.sql.fetch("SELECT FROM pg_namespace WHERE nspname = 'fanfold'")


async def test_a_stalled_installation_holds_up_itself_and_not_its_neighbour(site):
    settings = {"rebuild_budget": 1, "celebrity_threshold": 3, "postgres_timeout_seconds": 120}
    stalled, other = await site.start(**settings), await site.start_another(**settings)

    async with AsyncExitStack() as stack:
        await take_every_lock(stalled, stack)

        await work_out(other)
        assert await code_of(stalled.call("WaitForFanout", timeout=0.2)) == "DEADLINE_EXCEEDED"


@pytest.mark.extended
async def test_in_another_schema_an_uncommitted_write_still_holds_the_watermark(site):
    api = await site.start_another()

    async with api.parts.caches.database.transaction() as connection:
        position = await clock.next_position(connection)
        assert await code_of(api.call("WaitForFanout", timeout=0.5)) == "DEADLINE_EXCEEDED"
        assert api.parts.cluster.watermark <= position

    await api.call("WaitForFanout")
    assert api.parts.cluster.watermark > position


@pytest.mark.extended
async def test_the_apps_own_advisory_locks_hold_nothing_up(site):
    app = await site.connect()
    await app.execute("""
        SELECT pg_advisory_lock(key), pg_advisory_lock_shared(key + 100),
               pg_advisory_lock_shared(hashtext(key::text)),
               pg_advisory_lock_shared(hashtextextended(key::text, 0)),
               pg_advisory_lock(key, 0), pg_advisory_lock(key, 1), pg_advisory_lock(0, key)
        FROM generate_series(-20, 20) AS key
    """)

    await work_out(await site.start(celebrity_threshold=3))
