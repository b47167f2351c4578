"""Runs the `fanfold` command: a server of the run's own, and the import."""

import os
import select
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fanfold_loadtest.errors import CannotRun

FANFOLD = Path(sys.executable).with_name("fanfold")
# The first start on a machine fetches Postgres and Redis.
_START_SECONDS = 600
_STOP_SECONDS = 60
_IMPORT_SECONDS = 3600
# The environment may name real services, which a run must never fill, flush or consume.
OWN_SERVICES_ONLY: dict[str, Any] = {
    "post_redis_url": None,
    "kafka_servers": (),
    "bucket_events_topic": None,
    "metrics_listen": None,
    "http_listen": None,
    "embedded": True,
}
_NOT_PASSED_ON = {
    f"FANFOLD_{name.upper()}"
    for name in ("postgres_url", "redis_url", "config", *OWN_SERVICES_ONLY)
}


def environment(**settings: object) -> dict[str, str]:
    """Other FANFOLD_* variables pass through, so settings can be compared."""
    env = {name: value for name, value in os.environ.items() if name.upper() not in _NOT_PASSED_ON}
    return env | {f"FANFOLD_{name.upper()}": str(value) for name, value in settings.items()}


@contextmanager
def own_server(data_dir: Path, log: Path, **settings: object) -> Iterator[str]:
    """Yields its address."""
    with own_server_process(data_dir, log, **settings) as (_, address):
        yield address


@contextmanager
def own_server_process(data_dir: Path, log: Path, **settings: object) -> Iterator[tuple[int, str]]:
    """Yields its process ID and its address."""
    env = environment(**settings)
    command = [str(FANFOLD), "serve", "--data-dir", str(data_dir), "--listen", "127.0.0.1:0"]
    with (
        log.open("w") as errors,
        subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        try:
            assert process.stdout
            ready, _, _ = select.select([process.stdout], [], [], _START_SECONDS)
            if not ready or not (greeting := process.stdout.readline()):
                raise CannotRun(f"the server did not start; see {log}")
            yield process.pid, greeting.split()[-1].decode()
        finally:
            process.terminate()
            try:
                process.wait(_STOP_SECONDS)
            finally:
                process.kill()


def import_edge_list(address: str, path: Path) -> float:
    """Returns the seconds that the whole command took."""
    started = time.monotonic()
    command = [str(FANFOLD), "import", "follows", "--address", address, "--", str(path)]
    if subprocess.run(command, timeout=_IMPORT_SECONDS, check=False).returncode:
        raise CannotRun(f"the import of {path} failed")
    return time.monotonic() - started
