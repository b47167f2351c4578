"""deploy/nginx/fanfold.conf, in a real nginx before real servers."""

import asyncio
import shutil
import subprocess
from contextlib import AsyncExitStack

import grpc
import pytest
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc

from fanfold import AsyncClient, FanfoldError
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.nginx import CONFIG, PROGRAMS, nginx_before
from fanfold_server.infra.embedded.binaries import fetched_programs
from tests.api.auth.credentials import AUTH, token_for
from tests.support.processes import serving
from tests.support.site import code_of
from tests.support.waiting import eventually

pytestmark = pytest.mark.extended


@pytest.fixture
async def servers(site):
    return [await site.start(watch_seconds=0.02) for _ in range(2)]


@pytest.fixture
def nginx(servers, tmp_path):
    with nginx_before([server.parts.address for server in servers], tmp_path) as address:
        yield address


async def test_many_watches_spread_over_the_servers_and_leave_room_for_calls(servers, nginx):
    async with AsyncClient(nginx, max_attempts=1) as client, AsyncExitStack() as stack:
        token = (await client.get_home_feed("reader")).refresh_token
        watches = [
            await stack.enter_async_context(client.watch_home_feed("reader", token, timeout=30))
            for _ in range(200)
        ]
        assert {news.count for news in await asyncio.gather(*map(anext, watches))} == {0}
        assert [(await server.call("GetStatus")).watchers for server in servers] == [100, 100]

        await client.create_post("reader", "The fog has lifted.")

        assert {news.count for news in await asyncio.gather(*map(anext, watches))} == {1}

    async def all_hung_up():
        return not any([(await server.call("GetStatus")).watchers for server in servers])

    await eventually(all_hung_up)


async def test_large_requests_and_replies_pass(nginx):
    async with AsyncClient(nginx, max_attempts=1) as client:
        await client.import_follows([("r" * 128, "a" * 128)] * 8_000)
        await asyncio.gather(*(client.create_post("author", "x" * 16_000) for _ in range(80)))

        assert (await client.get_home_feed("author", page_size=80)).ByteSize() > 2**20


async def test_batches_pass(nginx, monkeypatch):
    async with AsyncClient(nginx, max_attempts=1) as client:
        await client.create_post("author", "text")
        # The reads of a refused batch would go alone, and hide the refusal.
        monkeypatch.delattr(AsyncClient, "_send_once")

        pages = await asyncio.gather(*(client.get_home_feed("author") for _ in range(64)))

    assert [len(page.items) for page in pages] == [1] * 64


async def test_credentials_and_the_details_of_an_error_pass(site, tmp_path):
    server = await site.start(**AUTH)
    with nginx_before([server.parts.address], tmp_path) as nginx:
        async with AsyncClient(nginx, token=token_for("reader", padding="x" * 2_800)) as client:
            with pytest.raises(FanfoldError) as refusal:
                await client.follow("reader", "reader")

    assert (refusal.value.reason, refusal.value.field) == ("INVALID_FIELD", "target_id")


async def test_no_one_server_speaks_for_the_health_of_nginx(nginx):
    async with grpc.aio.insecure_channel(nginx) as channel:
        health, request = health_pb2_grpc.HealthStub(channel), health_pb2.HealthCheckRequest()
        assert await code_of(health.Watch(request, timeout=30).read()) == "UNIMPLEMENTED"
        assert (await health.Check(request)).status == health_pb2.HealthCheckResponse.SERVING
    # With this scheme the client checks health.
    async with AsyncClient(f"dns:///{nginx}") as client:
        await client.get_status()


async def test_calls_pass_over_a_dead_server_and_are_unavailable_with_none_left(site, tmp_path):
    with serving(tmp_path, **site.urls) as killed:
        async with AsyncExitStack() as stack:
            other = await stack.enter_async_context(site.serving())
            with nginx_before([killed.address, other.parts.address], tmp_path) as nginx:
                async with AsyncClient(nginx, max_attempts=1) as client:
                    for number in range(20):
                        if number == 10:
                            killed.process.kill()
                            killed.process.wait()
                        await client.create_post("author", "text")
                    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.posts") == 20

                    await stack.aclose()
                    with pytest.raises(FanfoldError) as refusal:
                        await client.get_status()

    assert refusal.value.code is StatusCode.UNAVAILABLE
    assert refusal.value.message == "no Fanfold server answered"


def test_the_sample_includes_are_valid(tmp_path):
    with nginx_before(["127.0.0.1:1"], tmp_path):
        pass
    shutil.copytree(CONFIG.with_suffix(""), tmp_path / "fanfold", dirs_exist_ok=True)
    # The check binds its address, so that becomes a socket of the test's own.
    listen = tmp_path / "fanfold/listen.conf"
    listen.write_text(listen.read_text().replace("127.0.0.1:50050", "unix:nginx.sock"))
    program = fetched_programs(PROGRAMS).with_name("sbin") / "nginx"

    check = [program, "-t", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    subprocess.run(check, cwd=tmp_path, check=True)


def test_an_nginx_that_cannot_start_says_why(tmp_path):
    with pytest.raises(CannotRun, match="no servers are inside"), nginx_before([], tmp_path):
        pass


async def test_a_watch_outlives_the_server_that_held_it(site, tmp_path):
    survivor = await site.start(watch_seconds=0.05)
    with (
        serving(tmp_path, **site.urls) as doomed,
        nginx_before([doomed.address, survivor.parts.address], tmp_path) as nginx,
    ):
        token = (await survivor.home("reader")).refresh_token
        async with AsyncClient(nginx) as client, AsyncExitStack() as stack:
            watches = [
                await stack.enter_async_context(client.watch_home_feed("reader", token, timeout=60))
                for _ in range(2)
            ]
            await asyncio.gather(*map(anext, watches))
            assert (await survivor.call("GetStatus")).watchers == 1

            doomed.process.kill()
            await survivor.post("reader")

            assert [news.count for news in await asyncio.gather(*map(anext, watches))] == [1, 1]
