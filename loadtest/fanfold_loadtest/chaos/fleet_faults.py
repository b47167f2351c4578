"""The faults of a fleet. They block, so each runs in a thread."""

import signal
import time
from collections.abc import Callable

import psutil

from fanfold_loadtest.fleet.daemon import wait_until
from fanfold_loadtest.fleet.redis_server import RedisServer
from fanfold_loadtest.fleet_installation import Fleet

_RESHARDED_SLOTS = 1_000


def _fail_over_to_a_stale_replica(fleet: Fleet, outage_seconds: float) -> None:
    primary, replica = fleet.cluster.serving(b"one")
    replica.fall_behind(primary)
    time.sleep(outage_seconds)
    primary.kill()
    _wait_for_promotion(replica)
    primary.start()
    # It had a wrong password for its own primary, which would outlast the next failover.
    replica.call("CONFIG", "SET", "masterauth", "")
    fleet.cluster.wait_until_whole()


def _freeze_primary(fleet: Fleet, _: float) -> None:
    primary, replica = fleet.cluster.serving(b"two")
    psutil.Process(primary.pid).send_signal(signal.SIGSTOP)
    try:
        _wait_for_promotion(replica)
    finally:
        psutil.Process(primary.pid).send_signal(signal.SIGCONT)
    fleet.cluster.wait_until_whole()


def _reshard(fleet: Fleet, _: float) -> None:
    fleet.cluster.reshard(_RESHARDED_SLOTS)


def _kill_consumer(fleet: Fleet, outage_seconds: float) -> None:
    fleet.workers[0].kill()
    time.sleep(outage_seconds)
    fleet.workers[0].start()
    fleet.workers[0].wait_for_line("Fanfold is working")


def _kill_broker(fleet: Fleet, outage_seconds: float) -> None:
    fleet.kafka.kill()
    time.sleep(outage_seconds)
    fleet.kafka.start()


def _wait_for_promotion(replica: RedisServer) -> None:
    wait_until(lambda: replica.replication()["role"] == "master", "no replica took over")


FLEET_FAULTS: dict[str, Callable[[Fleet, float], None]] = {
    "stale failover": _fail_over_to_a_stale_replica,
    "reshard": _reshard,
    "freeze primary": _freeze_primary,
    "kill consumer": _kill_consumer,
    "kill broker": _kill_broker,
}
