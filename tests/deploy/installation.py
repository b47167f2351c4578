"""A database and a Redis of one test's own, and the processes that it starts on them."""

import json
import secrets
import subprocess
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection

from redis import Redis

from fanfold import Client
from fanfold_loadtest.fleet.ports import reserve_addresses
from tests.deploy.pages import shell
from tests.deploy.tools import accepts, daemon, run, variables
from tests.support.processes import FANFOLD, environment, running
from tests.support.waiting import until

ORIGINS = ["https://app.example", "https://beta.app.example"]


class Installation:
    def __init__(self, folder, urls, stack):
        self.folder = folder
        self.stack = stack
        self.key = secrets.token_hex(16)
        self._shared_postgres = urls["postgres_url"]
        self.postgres_url = self.new_database()
        redis, self.address, self.http, self.metrics, self.worker_metrics = reserve_addresses(5)
        self.redis_url = f"redis://{redis}"
        options = ["--bind", "127.0.0.1", "--port", redis.split(":")[1], "--save", ""]
        stack.enter_context(daemon(folder, "redis-server", *options, "--maxmemory", "1gb"))
        until(lambda: accepts(redis))
        self.redis = stack.enter_context(Redis.from_url(self.redis_url))

    def new_database(self):
        name = f"deploy_{secrets.token_hex(4)}"
        run("psql", self._shared_postgres, "-c", f"CREATE DATABASE {name}")
        self.stack.callback(
            run, "psql", self._shared_postgres, "-c", f"DROP DATABASE {name} (FORCE)"
        )
        return self._shared_postgres.replace("/fanfold?", f"/{name}?")

    def sql(self, query):
        return run("psql", self.postgres_url, "-Atc", query).strip()

    @contextmanager
    def server(self, *flags, **settings):
        """Yields a client of it."""
        keys = dict.fromkeys(["read_keys", "write_keys", "admin_keys"], self.key)
        own = {"listen": self.address, "metrics_listen": self.metrics, "drain_seconds": 0}
        with (
            self._running("serve", *flags, **own | keys | settings),
            Client(self.address, token=self.key) as client,
        ):
            yield client

    def worker(self, **settings):
        return self._running("worker", metrics_listen=self.worker_metrics, **settings)

    def start_container(self, arguments, given, metrics):
        """As a local process, which must move to free ports. A container has its own."""
        ports = {
            "FANFOLD_LISTEN": self.address,
            "FANFOLD_HTTP_LISTEN": self.http,
            "FANFOLD_METRICS_LISTEN": metrics,
        }
        env = variables(**{name: ports.get(name, value) for name, value in given.items()})
        process = self.stack.enter_context(subprocess.Popen([FANFOLD, *arguments], env=env))
        self.stack.callback(process.kill)

    def shell(self, **more):
        """With the variables that the runbooks name."""
        named = {
            "FANFOLD_ADDRESS": self.address,
            "FANFOLD_TOKEN": self.key,
            "FANFOLD_POSTGRES_URL": self.postgres_url,
            "FANFOLD_REDIS_URL": self.redis_url,
            "REDIS_NODE": self.redis_url,
        }
        return self.stack.enter_context(shell(self.folder, **named | more))

    def _running(self, *arguments, **settings):
        stores = {"postgres_url": self.postgres_url, "redis_url": self.redis_url}
        return running(FANFOLD, *arguments, env=environment(**stores | settings))


@contextmanager
def new_installation(folder, urls):
    with ExitStack() as stack:
        yield Installation(folder, urls, stack)


def assert_serves_http(address, key):
    """The port answers only with a key, and only pages from ORIGINS may read its replies."""

    def read_feed(**headers):
        # Callers name a Service or a proxy, not the address that the server listens on.
        headers |= {"host": "feeds.example", "content-type": "application/json"}
        with closing(HTTPConnection(address, timeout=30)) as connection:
            connection.request("POST", "/fanfold.v1.FeedService/GetHomeFeed", body, headers)
            reply = connection.getresponse()
            return reply.status, reply.getheader("access-control-allow-origin")

    body, signed = json.dumps({"userId": "stranger"}), f"Bearer {key}"
    assert read_feed() == (401, None)
    assert read_feed(authorization=signed) == (200, None)
    for origin in ORIGINS:
        assert read_feed(authorization=signed, origin=origin) == (200, origin)
    assert read_feed(authorization=signed, origin="https://other.example")[1] is None


def settle(client):
    until(lambda: client.get_status().pending_jobs == 0)


def feed(client, reader):
    return [item.post.post_id for item in client.iter_home_feed(reader, page_size=100)]
