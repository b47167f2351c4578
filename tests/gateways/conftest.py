from contextlib import AsyncExitStack

import aiohttp
import pytest

from tests.api.auth.credentials import JWT_SECRET, token_for
from tests.gateways.toolchain import GATEWAY, go_environment, run
from tests.support.processes import running


class Gateway:
    """The example gateway, as an app sees it."""

    def __init__(self, http):
        self.http = http

    async def get(self, path, reader=None, headers=(), **query):
        """The reply, with its JSON as `body`."""
        signed = {"Authorization": f"Bearer {token_for(reader)}"} if reader else {}
        async with self.http.get(path, params=query, headers=signed | dict(headers)) as reply:
            reply.body = await reply.json(content_type=None)
            return reply


@pytest.fixture(scope="session")
def gateway_program(tmp_path_factory):
    program = tmp_path_factory.mktemp("gateway") / "gateway"
    run("go", "build", "-o", program, cwd=GATEWAY)
    return program


@pytest.fixture
async def start_gateway(gateway_program, site):
    async with AsyncExitStack() as stack:

        async def start(address, *flags, **settings):
            env = go_environment(address=address, **settings) | {"GATEWAY_JWT_SECRET": JWT_SECRET}
            command = [gateway_program, "-listen=127.0.0.1:0", "-timeout=20s", *flags]
            process, line = stack.enter_context(running(*command, env=env))
            started.append(process)
            http = aiohttp.ClientSession(line.split()[-1], timeout=aiohttp.ClientTimeout(30))
            return Gateway(await stack.enter_async_context(http))

        started = []
        yield start
    assert all(process.returncode == 0 for process in started), "a race, or an unclean stop"
