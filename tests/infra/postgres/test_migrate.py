"""`fanfold migrate`, in an app's database, as a role that is no superuser."""

import asyncio

import pytest

from fanfold_server.infra.postgres.migrate import migrations
from tests.client.manuals import examples
from tests.infra.postgres.workout import run_migrate, work_out
from tests.support.processes import FANFOLD, environment

pytestmark = pytest.mark.extended

LATEST = max(migrations())
_OUTSIDE = """
SELECT relname FROM pg_class JOIN pg_namespace ON relnamespace = pg_namespace.oid
WHERE nspname NOT IN ($1, 'pg_toast')
UNION ALL
SELECT proname FROM pg_proc JOIN pg_namespace ON pronamespace = pg_namespace.oid WHERE nspname <> $1
UNION ALL
SELECT nspname FROM pg_namespace WHERE nspname <> $1
ORDER BY 1
"""


async def test_of_four_migrations_at_once_one_does_the_work_and_all_succeed(site, app):
    await app.sql.execute(f"GRANT CREATE ON DATABASE {app.name} TO {app.role}")

    async with app.sql.transaction():
        await app.sql.execute("SELECT pg_advisory_xact_lock(x'46460001'::integer, 0)")
        racing = asyncio.gather(*(run_migrate(postgres_url=app.url) for _ in range(4)))
        await site.someone_waits_for_a_lock(4)

    assert sorted(await racing) == [
        (0, f"Migrated the schema fanfold from version 0 to {LATEST}."),
        *[(0, f"The schema fanfold is up to date, at version {LATEST}.")] * 3,
    ]


@pytest.mark.parametrize("schema", ["fanfold", "user"])
async def test_a_role_that_owns_only_its_schema_serves_and_touches_nothing_else(site, app, schema):
    await app.give_schema(schema)
    before = await app.sql.fetch(_OUTSIDE, schema)
    settings = {"postgres_url": app.url, "postgres_schema": schema}

    assert (await run_migrate(**settings))[0] == 0
    async with site.serving(celebrity_threshold=3, **settings) as api:
        await work_out(api)

    assert await app.sql.fetch(_OUTSIDE, schema) == before
    assert [*map(tuple, await app.sql.fetch("TABLE public.posts"))] == [(1, "Ours")]


async def test_the_manuals_commands_set_up_a_schema(app):
    (set_up,) = examples("production.md#postgres", "sql")
    (command,) = examples("production.md#postgres", "sh")
    env = environment(postgres_url=app.url.replace(f"{app.role}@", "feeds@"))
    env["PATH"] = f"{FANFOLD.parent}:{env['PATH']}"

    await app.sql.execute(set_up)
    try:
        shell = await asyncio.create_subprocess_shell(command, env=env)
        assert await shell.wait() == 0
        assert await app.sql.fetchval("SELECT max(version) FROM feeds.migrations") == LATEST
    finally:
        await app.sql.execute("DROP OWNED BY feeds CASCADE; DROP ROLE feeds")


async def test_a_role_with_no_schema_is_told_how_to_get_one(app):
    status, printed = await run_migrate(postgres_url=app.url, postgres_schema="feeds")

    assert status == 1
    assert "permission denied" in printed and "CREATE SCHEMA" in printed


async def test_a_schema_with_the_apps_own_tables_is_refused(app):
    await app.sql.execute(f"GRANT ALL ON SCHEMA public TO {app.role}")
    before = await app.sql.fetch(_OUTSIDE, "none")

    status, printed = await run_migrate(postgres_url=app.url, postgres_schema="public")

    assert status == 1
    assert "not Fanfold's, such as posts" in printed
    assert await app.sql.fetch(_OUTSIDE, "none") == before


async def test_with_no_url_it_asks_for_one():
    assert await run_migrate() == (1, "fanfold: set FANFOLD_POSTGRES_URL")
