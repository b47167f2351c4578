"""Health, reflection, status, and starting up."""

import asyncio

import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass
from grpc import insecure_channel
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from fanfold_server.app import janitor
from fanfold_server.app.server import run_worker
from fanfold_server.infra.cluster import clock
from fanfold_server.infra.errors import SetupError, Unavailable
from fanfold_server.infra.postgres.database import Database
from tests.support.waiting import eventually


@pytest.mark.parametrize("service", ["", "fanfold.v1.FeedService", "fanfold.v1.AdminService"])
async def test_health_says_serving(api, service):
    health = health_pb2_grpc.HealthStub(api.channel)

    reply = await health.Check(health_pb2.HealthCheckRequest(service=service))

    assert reply.status == health_pb2.HealthCheckResponse.SERVING


def test_a_caller_with_no_proto_file_can_post_through_reflection(served):
    with insecure_channel(served.address) as channel:
        reflected = ProtoReflectionDescriptorDatabase(channel)
        method = (
            DescriptorPool(reflected)
            .FindServiceByName("fanfold.v1.FeedService")
            .methods_by_name["CreatePost"]
        )
        request = GetMessageClass(method.input_type)(author_id="by-reflection", text="hello")
        reply = channel.unary_unary("/fanfold.v1.FeedService/CreatePost")(
            request.SerializeToString()
        )

        assert "fanfold.v1.AdminService" in reflected.get_services()
        assert GetMessageClass(method.output_type).FromString(reply).post.text == "hello"


async def test_status_counts_jobs_until_a_lone_worker_has_run_them(site):
    api = await site.start(run_workers=False)
    await api.follow("reader", "friend")
    await api.home("reader")
    await api.post("friend", "post")
    waiting = await api.call("GetStatus")
    assert await api.scroll("reader") == []

    async with run_worker(site.settings()):
        await api.settle()

    levels = {level.name: level.value for level in waiting.service_levels}
    # The two writes' jobs and users' counts, and the follow's notification.
    assert waiting.pending_jobs == 5
    assert levels.keys() == {"read_p99", "fanout_lag", "redis_memory"} and all(levels.values())
    assert await api.scroll("reader") == ["post"]


async def test_servers_that_start_together_migrate_once(site):
    site.uses_spare_schema = False
    servers = await asyncio.gather(*(site.start() for _ in range(3)))

    assert len({server.keys.post(1) for server in servers}) == 1


async def test_a_database_from_a_newer_release_is_left_alone(site, api):
    await site.sql.execute("INSERT INTO fanfold.migrations VALUES (9999)")

    with pytest.raises(SetupError, match="upgrade Fanfold"):
        await site.start()


async def test_a_cache_left_by_another_database_is_not_read(site):
    async with site.serving() as api:
        await api.post("reader")
        await api.home("reader")
    await site.sql.execute("DROP SCHEMA fanfold CASCADE")

    assert await (await site.start()).scroll("reader") == []


async def test_a_taken_port_is_refused(site, api):
    with pytest.raises(SetupError, match="cannot listen"):
        await site.start(listen=api.parts.address)


@pytest.mark.parametrize(
    ("setting", "url"),
    [
        ("postgres_url", "postgresql://user:hunter2@/db?host={missing}"),
        ("postgres_url", "postgresql://user:hunter2/db"),
        ("postgres_url", "hunter2"),
        ("redis_url", "unix://:hunter2@{missing}"),
        ("redis_url", "hunter2"),
    ],
)
async def test_a_bad_url_is_named_without_its_password(site, tmp_path, setting, url):
    with pytest.raises(SetupError, match=setting) as raised:
        await site.start(**{setting: url.format(missing=tmp_path / "missing")})

    assert "hunter2" not in str(raised.value)


async def test_the_janitor_removes_only_what_is_old_and_done(site):
    api = await site.start(run_workers=False)
    for request_id in ("old", "recent"):
        await api.post("author", request_id=request_id)
    await site.run_jobs(api, await site.take_jobs())
    await api.post("author", request_id="old-but-pending")
    await site.sql.execute(
        """UPDATE fanfold.jobs
           SET position = position - (90000000::bigint << 20),
               finish_time = finish_time - '1h'::interval
           WHERE position IN (SELECT position FROM fanfold.requests WHERE request_id LIKE 'old%');
           UPDATE fanfold.requests SET position = position - (90000000::bigint << 20)
           WHERE request_id LIKE 'old%'"""
    )

    async with Database(site.urls["postgres_url"], 1, 10) as database:
        await janitor.sweep(database, site.settings())

    assert await site.sql.fetchval("SELECT array_agg(request_id) FROM fanfold.requests") == [
        "recent"
    ]
    states = await site.sql.fetchval("SELECT array_agg(state ORDER BY position) FROM fanfold.jobs")
    assert states == ["pending", "done"]


async def test_a_job_from_a_newer_release_is_left_for_a_newer_worker(site):
    api = await site.start(job_attempts=1)
    await site.sql.execute(
        """INSERT INTO fanfold.jobs (position, lane, kind, subject)
           VALUES (fanfold.next_position(), 'small', 'from-the-future', '{}')"""
    )

    tried = "SELECT run_at > '-infinity' AND attempts = 0 FROM fanfold.jobs"
    await eventually(lambda: site.sql.fetchval(tried))

    assert await api.pending_jobs() == 1


async def test_a_frozen_writer_does_not_hold_the_watermark_for_ever(site, api):
    async with Database(site.urls["postgres_url"], 1, timeout_seconds=0.5) as database:
        with pytest.raises(Unavailable):  # noqa: PT012
            async with database.transaction() as frozen:
                await clock.next_position(frozen)
                await api.post("author")
                await api.settle()
