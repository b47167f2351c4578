"""The gRPC listener, with standard health and reflection."""

import math
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from grpc_health.v1 import health, health_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2

from fanfold.v1 import admin_pb2, feed_pb2, testing_pb2
from fanfold_server.api.admission import PROBE_SECONDS, Admission
from fanfold_server.api.auth.security import Security
from fanfold_server.api.dispatch import add_library_service, add_service
from fanfold_server.api.probe import queue_probe
from fanfold_server.api.streams import Streams
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background

if TYPE_CHECKING:
    from fanfold_server.api.tracing import Tracing

FEED_SERVICE = feed_pb2.DESCRIPTOR.services_by_name["FeedService"]
ADMIN_SERVICE = admin_pb2.DESCRIPTOR.services_by_name["AdminService"]
TESTING_SERVICE = testing_pb2.DESCRIPTOR.services_by_name["TestingService"]
_HEALTH: Any = health_pb2.DESCRIPTOR.services_by_name["Health"]
_REFLECTION: Any = reflection_pb2.DESCRIPTOR.services_by_name["ServerReflection"]

_LAST_CALLS_SECONDS = 10


def _options(settings: Settings) -> list[tuple[str, int]]:
    age_ms = math.ceil(settings.connection_age_seconds * 1000)
    return [
        *([("grpc.max_connection_age_ms", age_ms)] if age_ms else []),
        # By default a second server would silently share the port.
        ("grpc.so_reuseport", int(settings.processes > 1)),
        ("grpc.max_receive_message_length", 16 << 20),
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
    return f"{listen.rpartition(':')[0]}:{port}"


@asynccontextmanager
async def listening(
    settings: Settings,
    security: Security,
    admission: Admission,
    handlers: Mapping[ServiceDescriptor, Sequence[object]],
    tracing: "Tracing | None",
) -> AsyncIterator[str]:
    """Yields the address that was bound. On exit it drains."""
    server = grpc.aio.server(options=_options(settings))
    streams = Streams(settings.slow_watcher_seconds)
    for served, its_handlers in handlers.items():
        add_service(server, served, its_handlers, security.callers, admission, streams, tracing)
    services = [served.full_name for served in handlers]
    healthy = health.aio.HealthServicer()
    add_library_service(server, _HEALTH, healthy, security.callers)
    mirror = reflection.aio.ReflectionServicer(
        [*services, _HEALTH.full_name, _REFLECTION.full_name]
    )
    add_library_service(server, _REFLECTION, mirror, security.callers)
    address = bind(server, settings.listen, security.tls)
    for service in ["", *services]:
        await healthy.set(service, health_pb2.HealthCheckResponse.SERVING)
    async with AsyncExitStack() as stack:
        background = Background()
        stack.push_async_callback(background.close)
        if security.published_keys:
            await security.published_keys.follow(background)
        probing = Background()
        if settings.overload_seconds:
            probe = await stack.enter_async_context(queue_probe(server))
            probing.repeat("queue probe", PROBE_SECONDS, lambda: admission.measure_queue(probe))
        await server.start()
        try:
            yield address
        finally:
            await healthy.enter_graceful_shutdown()
            await probing.close()
            streams.stop()
            await admission.drain(lambda: server.stop(_LAST_CALLS_SECONDS))
