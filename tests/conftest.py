import asyncio
import gc
import os
import signal
import threading
from contextlib import AsyncExitStack
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings

from fanfold_loadtest.fleet.redis_server import RedisServer
from fanfold_server.infra.embedded import postgres
from fanfold_server.infra.embedded.binaries import Bundle, fetched_programs
from fanfold_server.infra.embedded.services import embedded_services
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.telemetry.logs import configure_logs
from tests.infra.postgres.pgbouncer import pgbouncer
from tests.support.processes import serving
from tests.support.site import empty_site

pytest_plugins = ["tests.support.fleet_fixtures", "tests.support.holds"]

# The developer's own variables must not point a test at a real database.
for name in [name for name in os.environ if name.startswith("FANFOLD_")]:
    del os.environ[name]

# A shell starts a background job with Ctrl-C ignored, which the tests' children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

configure_logs()
settings.register_profile(
    "repeatable", deadline=None, derandomize=True, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")

# No test crashes the shared Postgres, so nothing that it writes has to reach the disk.
_NOT_DURABLE = {"fsync": "off", "full_page_writes": "off"}


def pytest_collection_finish():
    # The modules and tests last for the whole run. Each full collection would walk them again.
    gc.freeze()


@pytest.fixture(scope="session")
def urls(tmp_path_factory):
    """One Postgres and one Redis for the whole run, looked after by a loop of their own.

    The variable REDIS picks another build: redis7 or valkey. POSTGRES picks a major version.
    MANAGED puts PgBouncer in front of Postgres, and lets Redis evict any key.
    """
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    folder, redis_url = tmp_path_factory.mktemp("services"), None
    if os.environ.get("REDIS"):
        socket = tmp_path_factory.mktemp("redis") / "sock"
        policy = "allkeys-lru" if os.environ.get("MANAGED") else "volatile-ttl"
        lines = f"unixsocket {socket}", "maxmemory 2gb", f"maxmemory-policy {policy}"
        stack.enter_context(RedisServer(socket.parent, *lines))
        redis_url = f"unix://{socket}"
    bin_dir = None
    if major := os.environ.get("POSTGRES"):
        assert redis_url, "POSTGRES needs REDIS too, since its folder has no redis-server"
        packages = (f"postgresql {major}.*",)
        bin_dir = fetched_programs(Bundle(f"Postgres {major}", f"postgres{major}", packages, ""))
    services = embedded_services(Settings(data_dir=folder, redis_url=redis_url, bin_dir=bin_dir))
    try:
        with patch.dict(postgres.FIXED_SETTINGS, _NOT_DURABLE):
            starting = stack.enter_async_context(services)
            started = asyncio.run_coroutine_threadsafe(starting, loop).result()
        postgres_url = started.postgres_url.get_secret_value()
        if os.environ.get("MANAGED"):
            assert redis_url, "MANAGED needs REDIS too"
            postgres_url = stack.enter_context(pgbouncer(postgres_url, True, pool_size=80))
        yield {"postgres_url": postgres_url, "redis_url": started.redis_url.get_secret_value()}
    finally:
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@pytest.fixture
async def site(urls):
    async with empty_site(urls) as site:
        yield site


@pytest.fixture
async def api(site):
    """A server on which three followers make a celebrity."""
    return await site.start(celebrity_threshold=3)


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """A `fanfold serve` process that tests share, so each needs user IDs of its own."""
    with serving(
        tmp_path_factory.mktemp("served"),
        outbox_cache_seconds=0.02,
        poll_seconds=0.02,
        refresh_rate=0,
    ) as server:
        yield server
