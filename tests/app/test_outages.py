"""Postgres or Redis is killed or frozen, and comes back, under one server that never restarts."""

import asyncio

import grpc
import pytest
from grpc import StatusCode

from fanfold.v1 import feed_pb2
from fanfold_server.infra.errors import Unavailable
from fanfold_server.jobs.postgres_source import PostgresJobs
from fanfold_server.jobs.worker import Handlers
from fanfold_server.timelines.outboxes import Outboxes
from tests.support.notifications import badge
from tests.support.site import ids, refusal
from tests.support.waiting import eventually

SETTINGS = {"celebrity_threshold": 3, "post_lru_seconds": 0, "outbox_cache_seconds": 0}


async def seed(api):
    await api.make_famous("star")
    await api.follow("reader", "friend", "star")
    for author in ["friend", "star"] * 3:
        await api.post(author)
    await api.settle()
    return await api.scroll("reader")


async def break_down(proxy, fault):
    if fault == "frozen":
        proxy.freeze()
    else:
        await proxy.cut()


async def code_of(call):
    try:
        await call
    except grpc.aio.AioRpcError as error:
        return error.code()
    return StatusCode.OK


async def until_code(code, make_call):
    async def has_code():
        return await code_of(make_call()) == code

    await eventually(has_code)


@pytest.mark.parametrize("fault", ["killed", "frozen"])
async def test_without_postgres_warm_readers_read_and_writes_fail_at_once(site, fault):
    postgres = await site.proxy("postgres_url")
    # A write that waited for this timeout would meet its own deadline first.
    api = await site.start(postgres_url=postgres.url, postgres_timeout_seconds=60, **SETTINGS)
    feed = await seed(api)

    await break_down(postgres, fault)
    await eventually(lambda: not api.parts.cluster.postgres_answers)

    pages = await api.pages("reader", page_size=2)
    assert ids(*pages) == feed and not any(page.degraded for page in pages)
    assert (await api.home("reader", refresh_token=pages[-1].refresh_token)).not_modified
    for call in (api.post("friend"), api.follow("reader", "other"), api.home("fan-0")):
        assert await code_of(call) == StatusCode.UNAVAILABLE

    postgres.mend()
    await until_code(StatusCode.OK, lambda: api.post("friend", "after", request_id="r"))
    await api.settle()
    assert await api.scroll("reader", refresh_token=pages[-1].refresh_token) == ["after"]


@pytest.mark.parametrize("fault", ["killed", "frozen"])
async def test_without_redis_reads_come_from_postgres_within_the_concurrency_limit(site, fault):
    redis = await site.proxy("redis_url")
    api = await site.start(
        redis_url=redis.url,
        redis_timeout_seconds=0.3,
        rebuild_wait_seconds=0.3,
        job_attempts=1,
        **SETTINGS,
    )
    feed = await seed(api)
    token = (await api.home("reader")).refresh_token
    await eventually(lambda: badge(api, "friend"))

    await break_down(redis, fault)

    assert await api.scroll("reader", page_size=4) == feed
    assert await api.profile("star") == feed[::2]
    assert await badge(api, "friend") == 1
    async with site.query_slots_taken():
        assert await code_of(api.home("reader")) == StatusCode.UNAVAILABLE
        assert await code_of(badge(api, "friend")) == StatusCode.UNAVAILABLE
    assert await code_of(api.post("friend", "during", request_id="r")) == StatusCode.UNAVAILABLE

    redis.mend()
    await until_code(StatusCode.OK, lambda: api.post("friend", "during", request_id="r"))
    await api.settle()
    assert await api.scroll("reader", refresh_token=token) == ["during"]
    assert (await api.call("GetStatus")).set_aside_jobs == 0


@pytest.mark.parametrize("change", ["private", "deleted"])
@pytest.mark.parametrize("fault", ["killed", "frozen"])
async def test_a_server_that_is_cut_off_from_postgres_learns_of_changed_accounts(
    site, fault, change
):
    postgres = await site.proxy("postgres_url")
    # No job evicts the post, and the LRU would keep it if one did.
    api = await site.start(run_workers=False)
    cut_off = await site.start(postgres_url=postgres.url, run_workers=False, post_lru_seconds=600)
    await api.post("author", "post")
    await api.post("other", "public")
    assert await cut_off.can_get("post") and await cut_off.can_get("public")
    await break_down(postgres, fault)

    if change == "private":
        await api.set_private("author")
    else:
        await api.call("DeleteUser", user_id="author")

    await until_code(StatusCode.NOT_FOUND, lambda: cut_off.call("GetPost", post_id="post"))
    assert await cut_off.can_get("public")


async def test_warm_reads_outlive_a_new_connection_to_redis_while_postgres_is_down(site):
    postgres, redis = await site.proxy("postgres_url"), await site.proxy("redis_url")
    api = await site.start(postgres_url=postgres.url, redis_url=redis.url, **SETTINGS)
    feed = await seed(api)
    await postgres.cut()

    await redis.cut()
    await until_code(StatusCode.UNAVAILABLE, lambda: api.home("reader"))
    redis.mend()

    await until_code(StatusCode.OK, lambda: api.home("reader"))
    assert await api.scroll("reader") == feed


async def test_the_wait_for_a_rebuild_comes_from_the_calls_deadline(site):
    api = await site.start(rebuild_wait_seconds=600)

    async with site.query_slots_taken():
        page = await api.home("reader", timeout=2)

    assert page.degraded == [feed_pb2.DEGRADED_REASON_TIMELINE_UNAVAILABLE]


async def test_an_expired_call_gives_up_its_query_and_its_connection(site):
    api = await site.start(postgres_connections=1, postgres_timeout_seconds=600, run_workers=False)
    await api.follow("reader", "friend")

    async with site.tables_locked():
        for method, fields in [
            ("GetPost", {"post_id": "p"}),
            ("Follow", {"user_id": "a", "target_id": "b"}),
        ]:
            assert (
                await code_of(api.call(method, timeout=0.2, **fields))
                == StatusCode.DEADLINE_EXCEEDED
            )
        await eventually(lambda: site.sql.fetchval("SELECT bool_and(granted) FROM pg_locks"))

    await api.follow("reader", "other")
    assert await site.number("a") is None


async def test_a_job_that_always_fails_is_dead_lettered_and_can_be_retried(site, monkeypatch):
    async def add_unless_poisoned(outboxes, posts, add=Outboxes.add):
        for key in (api.keys.profile(post.author_id) for post in posts):
            await api.parts.caches.redis.send(key, "GET", key)
        await add(outboxes, posts)

    monkeypatch.setattr(Outboxes, "add", add_unless_poisoned)
    api = await site.start(job_attempts=3)
    await api.follow("reader", "poisoned", "friend")
    await api.settle()
    token = (await api.home("reader")).refresh_token
    await site.redis.sadd(api.keys.profile("poisoned"), "not a run")

    stuck = ["stuck-2", "stuck-1", "stuck-0"]
    for post_id in reversed(stuck):
        await refusal(api.post("poisoned", post_id))
    await api.post("friend", "healthy")
    await api.settle()

    assert (await api.call("GetStatus")).set_aside_jobs == 3
    assert api.parts.cluster.watermark > await site.position("healthy")
    assert await api.scroll("reader", refresh_token=token) == ["healthy"]
    first = await api.call("ListSetAsideJobs", page_size=2)
    second = await api.call("ListSetAsideJobs", page_token=first.next_page_token)
    listed = [(job.kind, job.last_error) for job in [*first.jobs, *second.jobs]]
    assert listed == [("post", "ResponseError (WRONGTYPE)")] * 3 and not second.next_page_token

    await site.redis.delete(api.keys.profile("poisoned"))
    assert (await api.call("RetryJobs", job_ids=[first.jobs[0].job_id, "1"])).retried == 1
    assert (await api.call("RetryJobs")).retried == 2
    await api.settle()
    assert await api.scroll("reader") == ["healthy", *stuck]
    assert await code_of(api.call("RetryJobs", job_ids=["9" * 19])) == StatusCode.INVALID_ARGUMENT


async def test_a_bad_job_does_not_take_the_jobs_of_its_batch_with_it(site):
    api = await site.start(run_workers=False)
    await api.follow("reader", "friend")
    await api.home("reader")
    posts = await api.post_many("friend", 5)
    await site.sql.execute(
        """INSERT INTO fanfold.jobs (position, lane, kind, subject)
           VALUES (fanfold.next_position(), 'small', 'post', '{"position": "none"}')"""
    )

    await site.start(job_attempts=1)
    await api.settle()

    assert (await api.call("GetStatus")).set_aside_jobs == 1
    assert await api.scroll("reader") == posts


async def test_a_job_that_waits_for_postgres_keeps_its_claim_and_its_attempts(site):
    api = await site.start(run_workers=False)
    await api.post("author")

    async with site.tables_locked("follows"):
        # On a busy machine, the usual timeouts could end the wait, which releases the job.
        patient = {"postgres_timeout_seconds": 60, "redis_timeout_seconds": 60}
        await site.start(lease_seconds=0.6, job_attempts=1, **patient)
        await eventually(lambda: site.sql.fetchval("SELECT attempts FROM fanfold.jobs"))
        await site.someone_waits_for_a_lock()
        claimed_until = await site.sql.fetchval("SELECT run_at FROM fanfold.jobs")
        outlasted = "SELECT now() > $1::timestamptz + interval '0.3 s'"
        await eventually(lambda: site.sql.fetchval(outlasted, claimed_until))
        assert await site.sql.fetchval("SELECT attempts FROM fanfold.jobs") == 1

    await api.settle()
    assert (await api.call("GetStatus")).set_aside_jobs == 0


async def test_a_slow_renewal_does_not_put_off_a_job_that_was_released(site, monkeypatch):
    steps, renewing = [], asyncio.Event()

    async def fail_during_a_renewal(*_):
        await renewing.wait()
        raise Unavailable("REDIS_UNAVAILABLE", "Redis is unavailable")

    async def renew_slowly(*_):
        renewing.set()
        await site.sql.execute("SELECT")
        steps.append("renewed")

    async def release(*_):
        steps.append("released")

    monkeypatch.setattr(Handlers, "run", fail_during_a_renewal)
    monkeypatch.setattr(PostgresJobs, "renew", renew_slowly)
    monkeypatch.setattr(PostgresJobs, "release", release)
    api = await site.start(lease_seconds=0.3)

    await api.post("author")

    await eventually(lambda: len(steps) >= 2)
    assert steps[:2] == ["renewed", "released"]


async def test_a_job_whose_workers_keep_dying_is_dead_lettered(site):
    api = await site.start(run_workers=False)
    await api.post("author")
    for _ in range(3):
        await site.take_jobs()

    await site.start(job_attempts=3)
    await api.settle()

    assert "died" in (await api.call("ListSetAsideJobs")).jobs[0].last_error


async def test_refreshes_are_limited_for_each_reader_over_all_servers(site):
    servers = [await site.start(refresh_rate=0.01, refresh_burst=3) for _ in range(2)]
    tokens = {reader: (await servers[0].home(reader)).refresh_token for reader in ("eager", "calm")}
    await servers[0].post_many("eager", 3)

    for api in [*servers, servers[0]]:
        assert len(await api.pages("eager", refresh_token=tokens["eager"], page_size=1)) == 3
    error = await refusal(servers[1].home("eager", refresh_token=tokens["eager"]))

    assert error.code() == StatusCode.RESOURCE_EXHAUSTED
    assert 0 < int(error.trailing_metadata()["grpc-retry-pushback-ms"]) <= 100_000
    await asyncio.gather(
        servers[1].home("eager"), servers[1].home("calm", refresh_token=tokens["calm"])
    )


async def test_a_refresh_is_allowed_again_as_the_limit_drains(site):
    api = await site.start(refresh_rate=5, refresh_burst=1)
    token = (await api.home("reader")).refresh_token

    await until_code(StatusCode.RESOURCE_EXHAUSTED, lambda: api.home("reader", refresh_token=token))
    await until_code(StatusCode.OK, lambda: api.home("reader", refresh_token=token))
