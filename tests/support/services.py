"""The Postgres and the Redis that the tests of one process share."""

import asyncio
import os
import threading
from contextlib import AsyncExitStack, contextmanager
from unittest.mock import patch

from fanfold_loadtest.fleet.redis_server import RedisServer
from fanfold_server.infra.embedded import postgres
from fanfold_server.infra.embedded.binaries import Bundle, fetched_programs
from fanfold_server.infra.embedded.services import embedded_services
from fanfold_server.infra.settings import Settings
from tests.support.pgbouncer import pgbouncer

# No test crashes this Postgres, so nothing that it writes has to reach the disk.
_NOT_DURABLE = {"fsync": "off", "full_page_writes": "off"}


def forget_the_developers_settings():
    """Their own variables must not point a test at a real database."""
    for name in [name for name in os.environ if name.startswith("FANFOLD_")]:
        del os.environ[name]


@contextmanager
def shared_services(folder):
    """Yields their URLs. An event loop in a thread of its own looks after them.

    The variable REDIS picks another build: redis7 or valkey. POSTGRES picks a major version.
    MANAGED puts PgBouncer in front of Postgres, and lets Redis evict any key.
    """
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        redis_url = bin_dir = None
        if os.environ.get("REDIS"):
            socket = folder / "sock"
            policy = "allkeys-lru" if os.environ.get("MANAGED") else "volatile-ttl"
            lines = f"unixsocket {socket}", "maxmemory 2gb", f"maxmemory-policy {policy}"
            stack.enter_context(RedisServer(folder, *lines))
            redis_url = f"unix://{socket}"
        if major := os.environ.get("POSTGRES"):
            assert redis_url, "POSTGRES needs REDIS too, since its folder has no redis-server"
            bundle = Bundle(f"Postgres {major}", f"postgres{major}", (f"postgresql {major}.*",), "")
            bin_dir = fetched_programs(bundle)
        settings = Settings(data_dir=folder, redis_url=redis_url, bin_dir=bin_dir)
        with patch.dict(postgres.FIXED_SETTINGS, _NOT_DURABLE):
            starting = stack.enter_async_context(embedded_services(settings))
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
