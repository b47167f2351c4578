"""Two servers and two workers, on a six-node Redis Cluster and Kafka, behind nginx.

So many processes leave two cores little room: those of a 2.0 GHz Xeon were saturated by 160 reads a
second on the generated graph, which is denser than ego-Twitter.
"""

import asyncio
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from fanfold_loadtest.fleet.daemon import Daemon
from fanfold_loadtest.fleet.kafka import Kafka
from fanfold_loadtest.fleet.redis_cluster import RedisCluster, running_cluster
from fanfold_loadtest.launcher import FANFOLD, environment
from fanfold_loadtest.nginx import nginx_before
from fanfold_server.infra.embedded.services import embedded_services
from fanfold_server.infra.settings import Settings


@dataclass(frozen=True)
class Fleet:
    address: str
    postgres_url: str
    cluster: RedisCluster
    kafka: Kafka
    workers: list[Daemon]


@asynccontextmanager
async def running_fleet(folder: Path, logs: Path, **settings: object) -> AsyncIterator[Fleet]:
    """The logs of its servers and workers end up in `logs`."""
    async with AsyncExitStack() as stack:
        cluster = stack.enter_context(running_cluster(folder, replicas=True))
        kafka = stack.enter_context(Kafka(folder))
        redis_url = SecretStr(cluster.url)
        own = Settings(data_dir=folder, postgres_url=None, redis_url=redis_url, embedded=True)
        postgres = (await stack.enter_async_context(embedded_services(own))).postgres_url
        assert postgres
        env = environment(
            **settings,
            postgres_url=postgres.get_secret_value(),
            redis_url=cluster.url,
            kafka_servers=kafka.address,
            kafka_partitions=2,
        )

        def start(name: str, *arguments: str) -> Daemon:
            daemon = Daemon([FANFOLD, *arguments, "--no-embedded"], folder / f"{name}.log", env)
            stack.callback(shutil.copy, daemon.log, logs / f"fleet-{name}.log")
            return stack.enter_context(daemon)

        serve = "serve", "--no-workers", "--listen", "127.0.0.1:0"
        servers = [start(f"server{number}", *serve) for number in (1, 2)]
        workers = [start(f"worker{number}", "worker") for number in (1, 2)]
        addresses = [it.wait_for_line("Fanfold is serving").split()[-1] for it in servers]
        for worker in workers:
            worker.wait_for_line("Fanfold is working")
        address = stack.enter_context(nginx_before(addresses, folder))
        yield Fleet(address, postgres.get_secret_value(), cluster, kafka, workers)


@contextmanager
def fleet_without_a_loop(folder: Path, logs: Path, **settings: object) -> Iterator[Fleet]:
    """As `running_fleet`, for code with no event loop. Postgres is not restarted if it dies."""
    with asyncio.Runner() as runner, ExitStack() as closing:
        stack = AsyncExitStack()
        closing.callback(lambda: runner.run(stack.aclose()))
        yield runner.run(stack.enter_async_context(running_fleet(folder, logs, **settings)))
