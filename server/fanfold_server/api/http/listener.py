"""The HTTP listener: uvicorn, on the server's own event loop."""

import asyncio
import math
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from fanfold_server.api.auth.security import Security
from fanfold_server.api.dispatch import Rpc
from fanfold_server.api.http.backlog import Backlog
from fanfold_server.api.http.connection import Connection
from fanfold_server.api.http.origins import Origins
from fanfold_server.api.http.router import Router, with_cors
from fanfold_server.infra.addresses import host_and_port, with_port
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings

# Longer than the minute for which load balancers keep an idle connection, so that they close first.
_IDLE_SECONDS = 75
_KEEPALIVE_SECONDS = 60


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The process has handlers of its own."""
        yield


class HttpListener:
    def __init__(
        self,
        listen: str,
        settings: Settings,
        security: Security,
        rpcs: Sequence[Rpc],
        site: ASGIApp | None,
    ) -> None:
        origins = Origins(settings, bool(security.callers))
        self._router = Router(rpcs, origins, Backlog(settings.max_queued_calls), site)
        self._server = _Server(_config(with_cors(self._router, settings), settings, security))
        self._socket = _listening_socket(listen, settings)
        self.address = with_port(listen, self._socket.getsockname()[1])

    def start(self) -> None:
        self._serving = asyncio.create_task(self._server.serve([self._socket]))

    def send_callers_away(self) -> None:
        """Fails the health check, and closes each connection after its next reply."""
        self._router.is_draining = self._server.server_state.lame_duck = True
        for connection in self._server.server_state.connections:
            connection.retire(within=0)

    async def stop(self, grace: float) -> None:
        self._server.config.timeout_graceful_shutdown = math.ceil(grace)
        self._server.should_exit = True
        await self._serving

    def close(self) -> None:
        self._socket.close()


def _config(app: ASGIApp, settings: Settings, security: Security) -> uvicorn.Config:
    https = security.https
    connection: Any = partial(Connection, settings.http_request_seconds)
    return uvicorn.Config(
        app,
        http=connection,
        interface="asgi3",
        ws="none",
        lifespan="off",
        ssl_context_factory=(lambda *_: https) if https else None,
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        headers=[("x-content-type-options", "nosniff")],
        timeout_keep_alive=_IDLE_SECONDS,
        limit_connection_max_age=math.ceil(settings.connection_age_seconds) or None,
        # Otherwise a call could inherit the deadline of the one before it on its connection.
        reset_contextvars=True,
    )


def _listening_socket(listen: str, settings: Settings) -> socket.socket:
    is_v6 = listen.startswith("[")
    try:
        listener = socket.create_server(
            host_and_port(listen),
            family=socket.AF_INET6 if is_v6 else socket.AF_INET,
            reuse_port=settings.processes > 1,
            dualstack_ipv6=is_v6,
        )
    except (OSError, ValueError):
        problem = "is it taken, or not this machine's?"
        raise SetupError(f"cannot listen for HTTP on {listen}: {problem}") from None
    # Connections inherit these. The kernel drops one whose machine is gone, or that reads nothing.
    stalled_ms = min(math.ceil(3_000 * settings.slow_watcher_seconds), 2**31 - 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _KEEPALIVE_SECONDS)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, stalled_ms)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
