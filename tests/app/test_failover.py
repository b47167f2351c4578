"""Redis loses writes that it acknowledged. Nothing hidden shows meanwhile, and it heals."""

import asyncio
from contextlib import ExitStack

import pytest
from structlog.testing import capture_logs

from fanfold_loadtest.fleet.proxy import proxying
from fanfold_loadtest.fleet.redis_cluster import running_cluster
from fanfold_loadtest.fleet.redis_server import RedisServer
from fanfold_server.app.failover import healing
from fanfold_server.infra.cluster import clock, redis_heartbeats
from fanfold_server.infra.redis.client import Script
from fanfold_server.jobs import store as jobs
from tests.app.lost_writes import (
    FEED,
    SETTINGS,
    answers,
    assert_healed,
    is_trusted,
    live_before_the_loss,
    write_what_will_be_lost,
)
from tests.support.site import code_of, ids
from tests.support.waiting import eventually

pytestmark = pytest.mark.extended
_COPY_ALL = (
    "for _, key in ipairs(redis.call('KEYS', '*')) do redis.call('COPY', key, key, 'DB', 1) end"
)


def age_heartbeat(redis):
    """Moves it back by an hour, to a heartbeat number that Postgres no longer keeps."""
    (key,) = redis.call("KEYS", "*heartbeat*")
    _, time_ms, *rest = redis.call("GET", key).decode().split()
    redis.call("SET", key, " ".join(["1", str(int(time_ms) - 3_600_000), *rest]))
    return key


async def pass_many_heartbeats(site):
    await site.sql.execute("INSERT INTO fanfold.heartbeats VALUES (1000000, fanfold.wall_ms())")


async def test_an_old_snapshot_is_not_believed_until_it_has_healed(site, redis, monkeypatch):
    monkeypatch.setattr(healing, "_PATIENCE_SECONDS", 600)
    settings = SETTINGS | {"redis_url": f"redis://{redis.address}"}
    async with site.serving(**settings) as api:
        token = await live_before_the_loss(api)
        redis.call("SAVE")
        await write_what_will_be_lost(api)
    redis.kill()
    redis.start()

    # With no workers, the replayed jobs wait, so the primary stays untrusted.
    api = await site.start(**settings, run_workers=False)
    assert await api.scroll("reader") == FEED and not await api.can_get("deleted")
    assert await api.scroll("reader", refresh_token=token) == ["pulled", "pushed"]
    assert not await is_trusted(api)

    await site.start(**settings)
    await assert_healed(site, api)
    assert await api.timeline("reader")


@pytest.mark.parametrize("postgres_is_down", [False, True])
async def test_a_server_doubts_an_old_snapshot_before_it_has_probed(site, redis, postgres_is_down):
    postgres = await site.proxy("postgres_url")
    settings = SETTINGS | {"redis_url": f"redis://{redis.address}"}
    api = await site.start(**settings)
    await live_before_the_loss(api)
    redis.call("SAVE")
    await write_what_will_be_lost(api)
    unwatchful = await site.start(
        **settings, postgres_url=postgres.url, poll_seconds=10, run_workers=False
    )
    assert await unwatchful.scroll("reader") == FEED

    if postgres_is_down:
        await postgres.cut()
    redis.kill()
    redis.start()
    await eventually(lambda: answers(unwatchful))

    if postgres_is_down:
        assert await code_of(unwatchful.home("reader")) == "UNAVAILABLE"
    else:
        assert await unwatchful.scroll("reader") == FEED


async def test_going_back_on_an_open_connection_is_seen_by_the_heartbeat(site, redis):
    api = await site.start(**SETTINGS, redis_url=f"redis://{redis.address}")
    await live_before_the_loss(api)
    (key,) = redis.call("KEYS", "*heartbeat*")
    redis.call("EVAL", _COPY_ALL, 0)
    copied = redis.call("GET", key)
    await eventually(lambda: redis.call("GET", key).split()[0] != copied.split()[0])
    await write_what_will_be_lost(api)
    token = (await api.home("reader")).refresh_token

    with capture_logs() as logs:
        redis.call("SWAPDB", 0, 1)
        await eventually(lambda: any("went back" in log["event"] for log in logs))

    await assert_healed(site, api)
    # A refresh may have read the old data before that, so such tokens start again from earlier.
    again = await api.home("reader", refresh_token=token)
    assert ids(again)[:2] == ["pulled", "pushed"] and again.may_repeat


async def test_going_back_under_the_same_id_while_no_server_runs_is_seen(site, redis):
    settings = SETTINGS | {"redis_url": f"redis://{redis.address}"}
    async with site.serving(**settings) as api:
        await live_before_the_loss(api)
    redis.call("EVAL", _COPY_ALL, 0)
    async with site.serving(**settings) as api:
        await write_what_will_be_lost(api)
    redis.call("SWAPDB", 0, 1)

    await assert_healed(site, await site.start(**settings))


async def test_a_primary_whose_jobs_do_not_finish_loses_its_keys_and_is_trusted(
    site, redis, monkeypatch
):
    monkeypatch.setattr(healing, "_PATIENCE_SECONDS", 0.1)
    settings = SETTINGS | {"redis_url": f"redis://{redis.address}"}
    async with site.serving(**settings) as api:
        await live_before_the_loss(api)
        redis.call("SAVE")
        await write_what_will_be_lost(api)
    redis.kill()
    redis.start()

    api = await site.start(**settings, run_workers=False)

    await eventually(lambda: is_trusted(api))
    assert await api.scroll("reader") == FEED and await api.pending_jobs()


async def test_a_job_that_was_dead_lettered_makes_a_snapshot_lose_its_keys(site, redis):
    settings = SETTINGS | {"redis_url": f"redis://{redis.address}"}
    async with site.serving(**settings) as api:
        await live_before_the_loss(api)
        redis.call("SAVE")
        await write_what_will_be_lost(api)
    await site.sql.execute("UPDATE fanfold.jobs SET state = 'set_aside'")
    redis.kill()
    redis.start()

    await assert_healed(site, await site.start(**settings))


async def test_roles_swap_behind_one_address_with_connections_left_open(site, redis, tmp_path):
    with RedisServer(tmp_path, f"replicaof 127.0.0.1 {redis.port}") as replica:
        await eventually(lambda: replica.is_in_step(redis))
        async with (
            proxying(redis.port) as address,
            site.serving(**SETTINGS, redis_url=f"redis://127.0.0.1:{address.port}") as api,
        ):
            await live_before_the_loss(api)
            await eventually(lambda: replica.is_in_step(redis))
            replica.call("REPLICAOF", "NO", "ONE")
            await write_what_will_be_lost(api)

            with capture_logs() as logs:
                redis.call("REPLICAOF", "127.0.0.1", replica.port)
                await eventually(lambda: any(log.get("cause") == "ReadOnlyRedis" for log in logs))
            assert await api.scroll("reader") == FEED
            address.target = replica.port

            await assert_healed(site, api)


async def test_no_write_is_promised_while_a_process_uses_the_former_primary(site, redis, tmp_path):
    with RedisServer(tmp_path, f"replicaof 127.0.0.1 {redis.port}") as replica:
        await eventually(lambda: replica.is_in_step(redis))
        async with (
            proxying(redis.port) as first,
            proxying(redis.port) as second,
            site.serving(**SETTINGS, redis_url=f"redis://127.0.0.1:{first.port}") as api,
            site.serving(**SETTINGS, redis_url=f"redis://127.0.0.1:{second.port}") as straggler,
        ):
            await live_before_the_loss(api)
            await eventually(lambda: replica.is_in_step(redis))
            replica.call("REPLICAOF", "NO", "ONE")
            await write_what_will_be_lost(api)

            await first.switch_to(replica.port)
            both = "SELECT count(behind_since) = 2 FROM fanfold.redis_histories"
            await eventually(lambda: site.sql.fetchval(both))

            assert await code_of(api.relate("Mute", "reader", "nobody")) == "UNAVAILABLE"
            await second.switch_to(replica.port)
            await assert_healed(site, api)
            await assert_healed(site, straggler)


async def test_a_snapshot_older_than_the_kept_jobs_is_dropped(site, redis):
    settings = SETTINGS | {"redis_url": f"redis://{redis.address}"}
    async with site.serving(**settings) as api:
        await live_before_the_loss(api)
    await pass_many_heartbeats(site)
    age_heartbeat(redis)
    redis.call("SET", "another-app", "stays")
    redis.call("SAVE")
    async with site.serving(**settings) as api:
        await write_what_will_be_lost(api)
    await site.sql.execute("DELETE FROM fanfold.jobs")
    redis.kill()
    redis.start()

    await assert_healed(site, await site.start(**settings))
    assert redis.call("GET", "another-app") == b"stays"


async def test_feeds_and_posts_in_two_databases_of_one_server_are_both_dropped(site, redis):
    url = f"redis://{redis.address}"
    settings = SETTINGS | {"redis_url": url, "post_redis_url": f"{url}/1"}
    async with site.serving(**settings) as api:
        await live_before_the_loss(api)
    await pass_many_heartbeats(site)
    key = age_heartbeat(redis)
    redis.call("COPY", key, key, "DB", 1, "REPLACE")
    redis.call("SAVE")
    async with site.serving(**settings) as api:
        await write_what_will_be_lost(api)
    await site.sql.execute("DELETE FROM fanfold.jobs")
    redis.kill()
    redis.start()

    await assert_healed(site, await site.start(**settings))


async def test_a_user_whose_deletion_was_lost_leaves_no_post_behind(site, redis):
    settings = SETTINGS | {"redis_url": f"redis://{redis.address}"}
    async with site.serving(**settings) as api:
        await api.post("leaver", "post")
        await api.settle()
        assert await api.can_get("post")
    # Its job is too old to run again.
    await site.sql.execute("DELETE FROM fanfold.jobs")
    redis.call("SAVE")
    async with site.serving(**settings) as api:
        await api.call("DeleteUser", user_id="leaver")
        await eventually(lambda: site.sql.fetchval("SELECT erased FROM fanfold.users"))
        await api.settle()
    redis.kill()
    redis.start()

    api = await site.start(**settings)
    await api.settle()
    # Servers stop masking a changed account's cached posts soon after its job.
    await site.sql.execute("DELETE FROM fanfold.changed_accounts")
    await api.parts.cluster.poll()

    assert not await api.can_get("post")


async def test_a_redis_that_starts_empty_replays_nothing(site, redis):
    api = await site.start(**SETTINGS, redis_url=f"redis://{redis.address}")
    token = await live_before_the_loss(api)

    redis.kill()
    redis.start()

    await eventually(lambda: answers(api))
    await eventually(lambda: is_trusted(api))
    refreshed = await api.home("reader", refresh_token=token)
    assert (ids(refreshed), refreshed.may_repeat) == ([], False)


async def test_a_flush_is_no_going_back_though_a_slower_process_writes_the_next_heartbeat(
    site, api
):
    (node,) = api.parts.caches.redis.primaries()
    key = node.standing.heartbeat.key
    slower = (
        "EVAL",
        Script(redis_heartbeats.__file__, "heartbeat").source,
        1,
        key,
        0,
        0,
        1,
        "0 0 fp",
    )
    await pass_many_heartbeats(site)
    await eventually(lambda: node.standing.heartbeat.number >= 1_000_000)

    await site.redis.pipeline().flushall().execute_command(*slower).execute()

    async def is_written_again():
        return not (await site.redis.get(key)).startswith(b"1 ")

    await eventually(is_written_again)
    assert node.standing.signs == 0


async def test_a_job_that_is_replayed_while_it_runs_runs_again_from_its_start(site):
    api = await site.start(run_workers=False)
    await api.post("author")
    (job,) = await site.take_jobs()

    assert await jobs.replay(site.sql, await site.sql.fetchval("SELECT now()")) == 1
    await jobs.checkpoint(site.sql, job.position, ["halfway"])
    await jobs.finish(site.sql, [job.position])

    assert [(it.position, it.progress) for it in await site.take_jobs()] == [(job.position, None)]


async def test_failover_gaps_join_and_stay_few(site):
    async with site.serving():
        pass
    for floor_ms in range(10, 1_010, 10):
        await site.sql.execute("UPDATE fanfold.clock SET floor_ms = $1", floor_ms)
        await clock.note_failover_gap(site.sql, floor_ms - 5 << 20)
    await clock.note_failover_gap(site.sql, 987 << 20)

    bounds = [it >> 20 for it in await site.sql.fetchval("SELECT lapses FROM fanfold.clock")]
    assert bounds == sorted(set(bounds)) and len(bounds) <= 128
    assert (bounds[0], bounds[-4:]) == (5, [975, 980, 985, 1_000])


async def test_sentinels_fail_over_to_a_stale_replica_and_it_heals(site, tmp_path, tls):
    with ExitStack() as stack:

        def start(*lines, password="s3cret"):
            return stack.enter_context(RedisServer(tmp_path, *lines, tls=tls, password=password))

        primary = start()
        replica = start(f"replicaof 127.0.0.1 {primary.port}")
        await eventually(lambda: replica.is_in_step(primary))
        sentinel = start(
            f"sentinel monitor feeds 127.0.0.1 {primary.port} 1",
            "sentinel auth-pass feeds s3cret",
            "sentinel down-after-milliseconds feeds 2000",
            password="other",
        )
        options = f"sentinel_password=other&ssl_ca_certs={tls / 'ca.pem'}"
        url = f"rediss+sentinel://:s3cret@127.0.0.1:1,{sentinel.address}/feeds/2?{options}"
        async with site.serving(**SETTINGS, redis_url=url) as api:
            await live_before_the_loss(api)
            await eventually(lambda: replica.is_in_step(primary))
            replica.fall_behind(primary)
            await write_what_will_be_lost(api)

            primary.kill()

            await assert_healed(site, api)
        assert replica.call("INFO", "keyspace").keys() == {"db2"}


async def test_a_clusters_primary_dies_with_writes_that_its_replica_lacks(site, tmp_path):
    with running_cluster(tmp_path, replicas=True) as cluster:
        async with site.serving(**SETTINGS, redis_url=cluster.url) as api:
            await live_before_the_loss(api)
            primary, replica = cluster.serving(api.keys.timeline("reader"))
            await eventually(lambda: replica.is_in_step(primary))
            replica.fall_behind(primary)
            await write_what_will_be_lost(api)

            await asyncio.to_thread(primary.kill)

            await assert_healed(site, api)
            assert replica.call("EXISTS", api.keys.timeline("reader"))
