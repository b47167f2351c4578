"""Runs a server, or a worker alone."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from typing import TYPE_CHECKING

from fanfold_hotpath.tokens import Signer
from fanfold_server.api.admission import Admission
from fanfold_server.api.auth.security import load_security
from fanfold_server.api.server import ADMIN_SERVICE, FEED_SERVICE, TESTING_SERVICE, listening
from fanfold_server.api.switchboard import Switchboard
from fanfold_server.app.caches import CacheWiring
from fanfold_server.app.handlers import rpc_handlers
from fanfold_server.app.process import Process, needing_extra
from fanfold_server.app.restarts import running
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.telemetry import metrics_page
from fanfold_server.jobs.worker import Worker
from fanfold_server.notifications.notifier import Notifier

if TYPE_CHECKING:
    from starlette.types import ASGIApp


class Server:
    """Every field but the addresses is replaced when Postgres goes back in time."""

    address: str
    http_address: str | None
    caches: CacheWiring
    cluster: ClusterState
    worker: Worker
    notifier: Notifier
    signer: Signer


@asynccontextmanager
async def run_worker(settings: Settings) -> AsyncIterator[None]:
    async def wire(process: Process, _: AsyncExitStack) -> None:
        await process.worker(start=True)

    async with running(settings, wire):
        with _metrics_page(settings.metrics_listen):
            yield


@asynccontextmanager
async def run_server(
    settings: Settings, can_reset: bool = False, site: "ASGIApp | None" = None
) -> AsyncIterator[Server]:
    security, server, admission = load_security(settings), Server(), Admission(settings)
    switchboard = Switchboard([FEED_SERVICE, ADMIN_SERVICE, *[TESTING_SERVICE] * can_reset])

    async def wire(process: Process, stack: AsyncExitStack) -> None:
        worker = await process.worker(start=settings.run_workers)
        caches = process.caches(await process.database())
        handlers = await rpc_handlers(process, caches, admission, stack, settings)
        server.caches, server.cluster, server.worker = caches, process.cluster, worker
        server.notifier, server.signer = process.notifier, process.signer
        switchboard.connect(handlers)

    async with AsyncExitStack() as stack:
        await stack.enter_async_context(running(settings, wire, switchboard.disconnect))
        # When several processes share a port, their parent serves the metrics page.
        if settings.processes == 1:
            stack.enter_context(_metrics_page(settings.metrics_listen))
        tracing = None
        if settings.otlp_endpoint:
            with needing_extra("tracing", "otlp_endpoint"):
                from fanfold_server.api.tracing import Tracing
            tracing = Tracing(settings.otlp_endpoint, settings.trace_share)
            stack.push_async_callback(asyncio.to_thread, tracing.close)
        async with listening(
            settings, security, admission, switchboard.handlers, tracing, site
        ) as addresses:
            server.address, server.http_address = addresses
            yield server


def _metrics_page(listen: str | None) -> AbstractContextManager[None]:
    return metrics_page.serving(listen) if listen else nullcontext()
