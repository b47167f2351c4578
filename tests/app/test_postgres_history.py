"""Postgres goes back in time, and nothing that was cached before is used again."""

import asyncio
from contextlib import ExitStack, suppress
from unittest.mock import AsyncMock

import asyncpg
import pytest
from structlog.testing import capture_logs

from fanfold.v1 import feed_pb2
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.fleet.postgres_server import new_postgres
from fanfold_loadtest.fleet.proxy import proxying
from fanfold_server.app.failover import former_namespaces
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs.postgres_source import PostgresJobs
from tests.infra.postgres.test_upgrade import store_as_released
from tests.support.pgbouncer import pgbouncer
from tests.support.site import code_of, ids, succeeds
from tests.support.waiting import eventually

pytestmark = pytest.mark.extended
SETTINGS = {"celebrity_threshold": 3}


class Servers:
    """A Postgres behind one address, and its copies."""

    def __init__(self, primary, proxy, stack):
        self.primary, self.proxy, self.stack = primary, proxy, stack
        self.url = primary.url(proxy.port)

    async def copy(self, as_standby=False):
        return await asyncio.to_thread(self.primary.copy, as_standby)

    async def start(self, copy):
        return await asyncio.to_thread(self.stack.enter_context, copy)

    async def run(self, program, *arguments):
        await asyncio.to_thread(self.primary.run, program, "-d", self.primary.url(), *arguments)

    async def restore(self):
        """False if it lost a deadlock with a running server, and so did nothing."""
        try:
            await self.run("pg_restore", "--clean", "--single-transaction", "dump")
        except CannotRun as error:
            if "deadlock" not in str(error):
                raise
            return False
        return True

    async def take_backup(self, kind):
        """Returns what goes back to it."""
        if kind == "dump":
            await self.run("pg_dump", "--format=custom", "--schema=fanfold", "--file=dump")
            return lambda: eventually(self.restore)
        copy = await self.copy(as_standby=kind == "standby")

        async def go_back():
            await self.start(copy)
            if kind == "standby":
                await asyncio.to_thread(copy.promote)
            await self.proxy.switch_to(copy.port)

        return go_back


@pytest.fixture(scope="module")
def primary():
    with new_postgres() as primary:
        yield primary


@pytest.fixture
async def postgres(primary):
    sql = await asyncpg.connect(primary.url())
    await sql.execute("DROP SCHEMA IF EXISTS fanfold CASCADE")
    await sql.close()
    with ExitStack() as stack:
        async with proxying(primary.port) as proxy:
            yield Servers(primary, proxy, stack)


async def write_what_is_kept(api):
    await api.make_famous("star", "later-star")
    await api.follow("reader", "friend", "star", "later-star")
    await api.post("friend", "kept")
    await api.post("friend", "deleted-in-vain")
    await api.settle()


async def write_what_will_be_lost(api):
    await api.set_private("ann")
    await api.post("ann", "anns-secret")
    await api.post("friend", "lost")
    await api.post("star", "lost-pulled")
    await api.delete("friend", "deleted-in-vain")
    await api.settle()
    assert await api.profile("ann", viewer_id="ann") == ["anns-secret"]
    assert await api.can_get("anns-secret", "ann")
    assert await api.scroll("reader") == ["lost-pulled", "lost", "kept"]
    return (await api.home("reader")).refresh_token


async def assert_feeds_agree_with_the_backup(api, token):
    # Cy gets the number that Ann had.
    await eventually(lambda: succeeds(api.set_private("cy")))
    await api.post("cy", "cys-secret")
    await api.post("later-star", "new-pulled")
    await api.post("friend", "lost")
    await api.delete("friend", "lost")
    await api.settle()

    assert not await api.can_get("anns-secret", "cy") and not await api.can_get("cys-secret", "ann")
    assert (
        await api.profile("cy", viewer_id="ann") == await api.profile("ann", viewer_id="cy") == []
    )
    assert await api.scroll("ann") == [] and await api.scroll("cy") == ["cys-secret"]
    assert await api.scroll("reader") == ["new-pulled", "deleted-in-vain", "kept"]
    assert await api.scroll("reader", refresh_token=token) == ["new-pulled"]


@pytest.mark.parametrize("kind", ["dump", "folder", "standby"])
async def test_it_goes_back_while_no_server_runs(site, postgres, kind):
    async with site.serving(postgres_url=postgres.url, **SETTINGS) as api:
        await write_what_is_kept(api)
        go_back = await postgres.take_backup(kind)
        token = await write_what_will_be_lost(api)

    await go_back()

    async with site.serving(postgres_url=postgres.url, **SETTINGS) as api:
        await assert_feeds_agree_with_the_backup(api, token)


@pytest.mark.parametrize("kind", ["dump", "folder", "standby"])
async def test_it_goes_back_under_running_servers(site, postgres, kind):
    async with (
        site.serving(postgres_url=postgres.url, run_workers=False, **SETTINGS) as api,
        site.serving(postgres_url=postgres.url, **SETTINGS),
    ):
        await write_what_is_kept(api)
        go_back = await postgres.take_backup(kind)
        token = await write_what_will_be_lost(api)
        watch = api.feeds.WatchHomeFeed(
            feed_pb2.WatchHomeFeedRequest(user_id="reader", refresh_token=token), timeout=60
        )
        await watch.read()

        await go_back()

        assert await code_of(watch.read()) == "UNAVAILABLE"
        await assert_feeds_agree_with_the_backup(api, token)


async def test_a_running_server_notices_though_redis_has_lost_its_heartbeat(site, postgres):
    redis = await site.proxy("redis_url")
    async with site.serving(postgres_url=postgres.url, redis_url=redis.url, **SETTINGS) as api:
        await write_what_is_kept(api)
        go_back = await postgres.take_backup("folder")
        token = await write_what_will_be_lost(api)
        await redis.cut()
        await site.redis.delete(*await site.redis.keys("*heartbeat*"))

        await go_back()
        await eventually(api.parts.cluster.history.has_gone_back.is_set)
        redis.mend()

        await assert_feeds_agree_with_the_backup(api, token)


async def test_a_cache_with_no_heartbeat_is_not_believed(site, postgres):
    async with site.serving(postgres_url=postgres.url, **SETTINGS) as api:
        await write_what_is_kept(api)
        go_back = await postgres.take_backup("folder")
        token = await write_what_will_be_lost(api)
    await site.redis.delete(*await site.redis.keys("*heartbeat*"))

    await go_back()

    async with site.serving(postgres_url=postgres.url, **SETTINGS) as api:
        await assert_feeds_agree_with_the_backup(api, token)


async def test_a_server_that_is_cut_off_stops_using_the_former_cache(site, postgres, monkeypatch):
    # The sweep would empty that cache in the end.
    monkeypatch.setattr(former_namespaces, "sweep", AsyncMock())
    async with (
        proxying(postgres.primary.port) as link,
        site.serving(postgres_url=postgres.primary.url(link.port), **SETTINGS) as cut_off,
        site.serving(postgres_url=postgres.url, **SETTINGS) as api,
    ):
        await write_what_is_kept(api)
        go_back = await postgres.take_backup("standby")
        await write_what_will_be_lost(cut_off)
        await link.cut()
        assert "lost" in await cut_off.scroll("reader")

        await go_back()
        await eventually(lambda: succeeds(api.relate("Block", "reader", "friend")))

        async def refuses():
            return not await succeeds(cut_off.home("reader"))

        await eventually(refuses)


async def test_the_former_caches_keys_are_deleted(site, postgres):
    async with site.serving(postgres_url=postgres.url, **SETTINGS) as api:
        await write_what_is_kept(api)
        go_back = await postgres.take_backup("dump")
        former = api.keys.everything()
        assert await site.redis.keys(former)

        await go_back()

        async def swept():
            return not await site.redis.keys(former)

        await eventually(swept)


async def test_a_copy_that_shares_the_redis_leaves_the_originals_cache_alone(site, postgres):
    async with site.serving(postgres_url=postgres.url, **SETTINGS) as api:
        await write_what_is_kept(api)
        copy = await postgres.start(await postgres.copy())
        await write_what_will_be_lost(api)
        sql = await asyncpg.connect(copy.url())

        async with site.serving(postgres_url=copy.url(), **SETTINGS) as staging:
            assert await staging.scroll("reader") == ["deleted-in-vain", "kept"]
            await sql.execute("UPDATE fanfold.former_namespaces SET sweep_time = now()")
            await eventually(
                lambda: sql.fetchval("SELECT count(*) = 0 FROM fanfold.former_namespaces")
            )
        await sql.close()

        assert await api.timeline("reader") and not api.parts.cluster.history.has_gone_back.is_set()
        assert await api.scroll("reader") == ["lost-pulled", "lost", "kept"]


async def test_jobs_that_ran_on_the_former_cache_are_not_marked_done(site):
    api = await site.start(run_workers=False, poll_seconds=10)
    await api.post("author")
    queue, taken = PostgresJobs(api.parts.caches.database, Settings()), await site.take_jobs()
    await site.sql.execute("UPDATE fanfold.installation SET cache_namespace = DEFAULT")

    with pytest.raises(Unavailable):
        await queue.finish(taken)

    assert len(await site.take_jobs()) == 1


async def test_a_crash_that_loses_nothing_keeps_the_cache(site, postgres):
    async with site.serving(postgres_url=postgres.url, **SETTINGS) as api:
        await write_what_is_kept(api)
        await api.home("reader")
        key = api.keys.timeline("reader")

        postgres.primary.kill()
        postgres.primary.start()

        await eventually(lambda: succeeds(api.post("friend", "after", request_id="r")))
        await api.settle()
        assert api.parts.caches.keys.timeline("reader") == key
        assert len(await api.timeline("reader")) == 3


async def test_writes_come_back_after_the_address_has_led_to_a_standby(site, postgres):
    async with site.serving(postgres_url=postgres.url, **SETTINGS) as api:
        await write_what_is_kept(api)
        standby = await postgres.start(await postgres.copy(as_standby=True))
        await api.relate("Block", "fan-0", "star")
        await api.post("star", "blocked")
        await api.settle()

        with capture_logs() as logs:
            await postgres.proxy.switch_to(standby.port)
            await eventually(lambda: any(log["event"] == "paused" for log in logs))
        assert await code_of(api.post("friend")) == "UNAVAILABLE"
        # The standby does not know of the block, so no cache is filled from it.
        assert await code_of(api.home("fan-0")) == "UNAVAILABLE"
        postgres.proxy.target = postgres.primary.port

        await eventually(lambda: succeeds(api.post("friend", "after", request_id="r")))
        await api.settle()
        assert ids(await api.home("reader"))[0] == "after" and await api.scroll("fan-0") == []


async def test_a_primary_that_goes_silent_is_left_for_the_one_that_took_over(site, postgres):
    async with (
        proxying(postgres.primary.port) as old_way,
        site.serving(postgres_url=postgres.url, postgres_timeout_seconds=600, **SETTINGS) as api,
    ):
        await postgres.proxy.switch_to(old_way.port)
        await eventually(lambda: succeeds(api.call("GetStatus")))
        await eventually(lambda: succeeds(write_what_is_kept(api)))
        standby = await postgres.start(await postgres.copy(as_standby=True))
        token = await write_what_will_be_lost(api)

        old_way.freeze()
        await asyncio.to_thread(standby.promote)
        postgres.proxy.target = standby.port

        await eventually(api.parts.cluster.history.has_gone_back.is_set)
        await assert_feeds_agree_with_the_backup(api, token)


async def test_a_backup_from_before_an_upgrade_is_migrated_under_a_running_server(site, postgres):
    sql = await asyncpg.connect(postgres.primary.url())
    await store_as_released(sql)
    await sql.close()
    go_back = await postgres.take_backup("folder")
    async with site.serving(postgres_url=postgres.url, **SETTINGS) as api:
        await api.post("bakery", "lost")
        await api.settle()
        assert "lost" in await api.scroll("ann")

        await go_back()

        await eventually(lambda: succeeds(api.post("bakery", "after", request_id="r")))
        await api.settle()
        feed = await api.scroll("ann")
    assert "after" in feed and "lost" not in feed


async def test_behind_a_pooler_no_cache_is_filled_from_a_standby(site, postgres):
    with pgbouncer(postgres.url, prepares=True) as url:
        # It does not poll in time to see the standby.
        async with site.serving(postgres_url=url, poll_seconds=10, **SETTINGS) as api:
            await api.follow("reader", "author")
            await api.post("author", "post")
            standby = await postgres.start(await postgres.copy(as_standby=True))
            await api.relate("Block", "author", "reader")
            assert await api.profile("author", viewer_id="other") == ["post"]

            await postgres.proxy.switch_to(standby.port)
            await eventually(lambda: is_standby(url))
            read = api.profile("author", viewer_id="reader")
            assert await code_of(read) == "UNAVAILABLE"


async def is_standby(url):
    with suppress(asyncpg.PostgresError, asyncpg.InterfaceError, OSError):
        sql = await asyncpg.connect(url)
        try:
            return await sql.fetchval("SELECT pg_is_in_recovery()")
        finally:
            sql.terminate()
