"""Serves /metrics, for one process or for all that share a port."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from prometheus_client import REGISTRY, CollectorRegistry, multiprocess, start_http_server

from fanfold_server.infra.addresses import host_and_port
from fanfold_server.infra.errors import SetupError

_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"


@contextmanager
def serving(listen: str, registry: CollectorRegistry = REGISTRY) -> Iterator[None]:
    host, port = host_and_port(listen)
    try:
        server, thread = start_http_server(port, host, registry)
    except OSError as error:
        raise SetupError(f"cannot serve metrics on {listen}: {error.strerror}") from None
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
        thread.join()


@contextmanager
def serving_for_children(listen: str) -> Iterator[None]:
    """Children that start inside this write to files, which outlive them and are summed."""
    with TemporaryDirectory(prefix="fanfold-metrics-") as folder:
        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry, folder)  # type: ignore[no-untyped-call]
        os.environ[_FOLDER_VARIABLE] = folder
        try:
            with serving(listen, registry):
                yield
        finally:
            del os.environ[_FOLDER_VARIABLE]


def forget_child(pid: int | None) -> None:
    """Drops a dead child's gauges. Its counters stay in the totals."""
    if _FOLDER_VARIABLE in os.environ:
        multiprocess.mark_process_dead(pid)  # type: ignore[no-untyped-call]
