"""SIGTERM under load, and several processes on one port."""

import asyncio
import subprocess
from collections import Counter
from contextlib import ExitStack

import psutil
import pytest
from grpc import StatusCode

from fanfold import AsyncClient, Client, FanfoldError
from fanfold_server.infra.addresses import host_and_port
from tests.support.processes import FANFOLD, environment, has_ended, serving
from tests.support.waiting import eventually, until


async def keep_posting(client, outcomes, done):
    while not done():
        try:
            await client.create_post("author", "text")
            outcomes[StatusCode.OK] += 1
        except FanfoldError as error:
            outcomes[error.code] += 1
            return


async def terminate_under_load(server, address):
    outcomes = Counter()
    async with AsyncClient(address, max_attempts=1) as client:
        load = asyncio.gather(
            *(
                keep_posting(client, outcomes, lambda: server.process.poll() is not None)
                for _ in range(16)
            )
        )
        await eventually(lambda: outcomes.total() > 100)
        server.process.terminate()
        await load
    assert server.process.wait(30) == 0
    return outcomes


@pytest.mark.extended
async def test_callers_move_to_another_server_with_no_failed_call(site, tmp_path):
    with serving(tmp_path, **site.urls) as leaving, serving(tmp_path, **site.urls) as staying:
        outcomes = await terminate_under_load(leaving, f"{leaving.address},{staying.address}")

    assert outcomes.keys() == {StatusCode.OK}
    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.posts") == outcomes.total()


@pytest.mark.extended
async def test_callers_with_nowhere_to_go_lose_no_call_that_reached_the_server(site, tmp_path):
    with serving(tmp_path, drain_seconds=0.3, **site.urls) as server:
        outcomes = await terminate_under_load(server, server.address)

    assert outcomes.keys() <= {StatusCode.OK, StatusCode.UNAVAILABLE}
    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.posts") == outcomes[StatusCode.OK]


def listeners(server):
    _, port = host_and_port(server.address)
    return {
        child
        for child in psutil.Process(server.process.pid).children()
        if not has_ended(child)
        and any(
            each.laddr.port == port and each.status == "LISTEN" for each in child.net_connections()
        )
    }


@pytest.mark.extended
def test_processes_share_a_port_are_replaced_and_end_with_their_parent(site, tmp_path):
    with serving(tmp_path, "--processes", "2", **site.urls) as server, ExitStack() as stack:
        clients = [stack.enter_context(Client(server.address)) for _ in range(24)]
        for client in clients:
            client.create_post("author", "text")
        victim, survivor = listeners(server)
        _, port = host_and_port(server.address)
        for child in (victim, survivor):
            assert sum(each.laddr.port == port for each in child.net_connections()) > 1

        victim.kill()
        until(lambda: has_ended(victim) and len(listeners(server)) == 2)

        assert all(len(list(client.iter_home_feed("author"))) == 24 for client in clients)
        second = [FANFOLD, "serve", "--processes", "2", "--listen", server.address]
        refused = subprocess.run(
            second, env=environment(**site.urls), capture_output=True, timeout=30
        )
        assert b"cannot listen" in refused.stderr
        children = listeners(server)
        server.process.kill()
        until(lambda: all(map(has_ended, children)))
