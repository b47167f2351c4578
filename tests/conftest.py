import gc
import signal

import pytest
from hypothesis import HealthCheck, settings

from fanfold_server.infra.telemetry.logs import configure_logs
from tests.support.processes import serving
from tests.support.services import forget_the_developers_settings, shared_services
from tests.support.site import empty_site
from tests.support.spare_connections import reusing_connections
from tests.support.type_lookups import share_type_lookups

pytest_plugins = ["tests.support.fleet_fixtures", "tests.support.holds", "tests.support.scheduling"]

forget_the_developers_settings()
share_type_lookups()

# A shell starts a background job with Ctrl-C ignored, which the tests' children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

configure_logs()
settings.register_profile(
    "repeatable", deadline=None, derandomize=True, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


def pytest_collection_finish():
    # The modules and tests last for the whole run. Each full collection would walk them again.
    gc.freeze()


@pytest.fixture(autouse=True)
def own_signal_handlers():
    """A command that runs in this process leaves its handlers behind, which swallow signals."""
    stops = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
    handlers = {number: signal.getsignal(number) for number in stops}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture(scope="session")
def urls(tmp_path_factory):
    with shared_services(tmp_path_factory.mktemp("db")) as urls:
        yield urls


@pytest.fixture(scope="session")
async def spare_connections(urls):
    with reusing_connections(urls["postgres_url"]):
        yield


@pytest.fixture
async def site(urls, spare_connections):
    async with empty_site(urls) as site:
        yield site


@pytest.fixture
async def api(site):
    """A server on which three followers make a celebrity."""
    return await site.start(celebrity_threshold=3)


@pytest.fixture
def lasting_salts(monkeypatch):
    """For a test that looks for a hot post's copies, which a busy machine would let expire."""
    monkeypatch.setattr("fanfold_server.posts.cache.SALT_LIFETIME_SECONDS", 3_600)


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
