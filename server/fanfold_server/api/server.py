"""Opens and drains the gRPC listener, with health and reflection, and the HTTP one beside it."""

import asyncio
import math
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from grpc_health.v1 import health, health_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2

from fanfold.v1 import admin_pb2, feed_pb2, testing_pb2
from fanfold_server.api.admission import PROBE_SECONDS, Admission
from fanfold_server.api.auth.security import Security
from fanfold_server.api.dispatch import Rpc, rpcs_of
from fanfold_server.api.grpc_methods import add_library_service, add_service
from fanfold_server.api.probe import queue_probe
from fanfold_server.api.streams import Streams
from fanfold_server.infra.addresses import with_port
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.limits import MAX_REQUEST_BYTES
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from fanfold_server.api.tracing import Tracing

FEED_SERVICE = feed_pb2.DESCRIPTOR.services_by_name["FeedService"]
ADMIN_SERVICE = admin_pb2.DESCRIPTOR.services_by_name["AdminService"]
TESTING_SERVICE = testing_pb2.DESCRIPTOR.services_by_name["TestingService"]
_HEALTH: Any = health_pb2.DESCRIPTOR.services_by_name["Health"]
_REFLECTION: Any = reflection_pb2.DESCRIPTOR.services_by_name["ServerReflection"]

_LAST_CALLS_SECONDS = 10


class Addresses(NamedTuple):
    """Each is HOST:PORT, with the port that was bound."""

    grpc: str
    http: str | None


def _options(settings: Settings) -> list[tuple[str, int]]:
    age_ms = math.ceil(settings.connection_age_seconds * 1000)
    return [
        *([("grpc.max_connection_age_ms", age_ms)] if age_ms else []),
        # By default a second server would silently share the port.
        ("grpc.so_reuseport", int(settings.processes > 1)),
        ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
        # Without this, a watcher whose machine is gone would stay open for two hours.
        ("grpc.keepalive_time_ms", 60_000),
        # From the first limit to the second, a call's chance of being dropped rises to 1.
        ("grpc.server.max_pending_requests", settings.max_queued_calls),
        ("grpc.server.max_pending_requests_hard_limit", settings.max_queued_calls * 5 // 4 + 1),
    ]


def bind(server: grpc.aio.Server, listen: str, tls: grpc.ServerCredentials | None) -> str:
    """Returns the address, with the port that it got."""
    try:
        port = server.add_secure_port(listen, tls) if tls else server.add_insecure_port(listen)
    except RuntimeError:
        raise SetupError(
            f"cannot listen on {listen}: is it taken, or not this machine's?"
        ) from None
    return with_port(listen, port)


@asynccontextmanager
async def listening(
    settings: Settings,
    security: Security,
    admission: Admission,
    handlers: Mapping[ServiceDescriptor, Sequence[object]],
    tracing: "Tracing | None",
    site: "ASGIApp | None",
) -> AsyncIterator[Addresses]:
    """On exit it drains. `site` serves web pages on the HTTP port."""
    server = grpc.aio.server(options=_options(settings))
    streams, rpcs = Streams(settings.slow_watcher_seconds), list[Rpc]()
    for served, its_handlers in handlers.items():
        its_rpcs = rpcs_of(served, its_handlers, security.callers, admission, streams, tracing)
        add_service(server, served, its_rpcs, admission)
        rpcs += its_rpcs
    services = [served.full_name for served in handlers]
    healthy = health.aio.HealthServicer()
    add_library_service(server, _HEALTH, healthy, security.callers)
    mirror = reflection.aio.ReflectionServicer(
        [*services, _HEALTH.full_name, _REFLECTION.full_name]
    )
    add_library_service(server, _REFLECTION, mirror, security.callers)
    for service in ["", *services]:
        await healthy.set(service, health_pb2.HealthCheckResponse.SERVING)
    async with AsyncExitStack() as stack:
        http = None
        if settings.http_listen:
            # Imported late, so that a server with HTTP off loads none of it.
            from fanfold_server.api.http.listener import HttpListener

            http = HttpListener(settings.http_listen, settings, security, rpcs, site)
            stack.callback(http.close)
        address = bind(server, settings.listen, security.tls)
        background = Background()
        stack.push_async_callback(background.close)
        if security.published_keys:
            await security.published_keys.follow(background)
        probing = Background()
        if settings.overload_seconds:
            probe = await stack.enter_async_context(queue_probe(server))
            probing.repeat("queue probe", PROBE_SECONDS, lambda: admission.measure_queue(probe))

        async def stop_listening() -> None:
            listeners: list[Any] = [server, http] if http else [server]
            await asyncio.gather(*(each.stop(_LAST_CALLS_SECONDS) for each in listeners))

        await server.start()
        try:
            if http:
                http.start()
            yield Addresses(address, http.address if http else None)
        finally:
            if http:
                http.send_callers_away()
            await healthy.enter_graceful_shutdown()
            await probing.close()
            streams.stop()
            await admission.drain(stop_listening)
