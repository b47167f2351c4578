"""Binds a service's handlers to its descriptor, behind the guards and the admission control."""

import inspect
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING, Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from pydantic.alias_generators import to_snake

from fanfold_server.api.admission import Admission, Pace
from fanfold_server.api.auth.callers import Callers
from fanfold_server.api.auth.guard import Guard
from fanfold_server.api.statuses import for_caller, set_status
from fanfold_server.api.streams import Streams
from fanfold_server.infra import deadline
from fanfold_server.infra.errors import CallError, InvalidArgument
from fanfold_server.infra.telemetry import metrics

if TYPE_CHECKING:
    from fanfold_server.api.tracing import Tracing

Streamer = Callable[[Any], AsyncGenerator[Message, None]]
Context = grpc.aio.ServicerContext[bytes, bytes]

# For admission, each of these counts as many calls as it has reads. A BatchWrite counts as one.
_READ_BATCHES = {"BatchGetHomeFeeds", "StreamHomeFeeds"}
# By whether the client streams, and whether the server does.
_HANDLER_KINDS: dict[tuple[bool, bool], Callable[..., "grpc.RpcMethodHandler[Any, Any]"]] = {
    (False, False): grpc.unary_unary_rpc_method_handler,
    (False, True): grpc.unary_stream_rpc_method_handler,
    (True, False): grpc.stream_unary_rpc_method_handler,
    (True, True): grpc.stream_stream_rpc_method_handler,
}


def handler_named(name: str, handlers: Sequence[object]) -> Any:
    (handler,) = (getattr(group, name) for group in handlers if hasattr(group, name))
    return handler


def add_service(
    server: grpc.aio.Server,
    service: ServiceDescriptor,
    handlers: Sequence[object],
    callers: Callers | None,
    admission: Admission,
    streams: Streams,
    tracing: "Tracing | None",
) -> None:
    """Each RPC is served by the one method, among `handlers`, that has its name."""
    methods: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {}
    for method in service.methods:
        handler = handler_named(to_snake(method.name), handlers)
        guard = Guard(method.full_name, callers)
        make = _HANDLER_KINDS[False, method.server_streaming]
        if method.server_streaming and method.name not in _READ_BATCHES:
            methods[method.name] = make(_stream(method, handler, guard, admission, streams))
        else:
            serve = _serve(method, handler, guard, admission, streams)
            span_name = f"{service.full_name}/{method.name}"
            methods[method.name] = make(tracing.around(span_name, serve) if tracing else serve)
    _register(server, service, methods)


def add_library_service(
    server: grpc.aio.Server, service: ServiceDescriptor, servicer: object, callers: Callers | None
) -> None:
    """For gRPC's own servicers, health and reflection, whose requests act as no user."""
    methods = {
        method.name: _HANDLER_KINDS[method.client_streaming, method.server_streaming](
            _behind(Guard(method.full_name, callers), getattr(servicer, method.name)),
            GetMessageClass(method.input_type).FromString,
            GetMessageClass(method.output_type).SerializeToString,
        )
        for method in service.methods
        # An inherited method only raises, which would let anyone fill the log.
        if method.name in vars(type(servicer))
    }
    _register(server, service, methods)


def _register(server: grpc.aio.Server, service: ServiceDescriptor, methods: dict[str, Any]) -> None:
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(service.full_name, methods)]
    )


def _serve(
    method: MethodDescriptor, handler: Any, guard: Guard, admission: Admission, streams: Streams
) -> Callable[[bytes, Context], Awaitable[bytes]]:
    """For the calls that end by themselves, with one reply or a few."""
    request_class = GetMessageClass(method.input_type)
    is_batch, has_parts = method.name in _READ_BATCHES, method.server_streaming
    seconds, pace = metrics.RPC_SECONDS.labels(method.name), Pace()

    async def serve(data: bytes, context: Context) -> bytes:
        started, queued = time.perf_counter(), admission.queue_seconds
        reply: Message | bytes = b""
        try:
            caller = guard.admit(context)
            request: Any = _parse(request_class, data)
            if caller:
                guard.check_request(caller, request)
            weight = max(1, len(request.requests)) if is_batch else 1
            admission.enter(seconds_left := context.time_remaining(), weight, pace.seconds)
            try:
                deadline.begin_call(seconds_left)
                if has_parts:
                    await streams.send_all(context, handler(request))
                else:
                    reply = await handler(request)
            finally:
                admission.leave(weight)
                pace.note(time.perf_counter() - started)
        except Exception as error:
            set_status(context, for_caller(error, method.name))
        finally:
            # Also for a call that its deadline cancelled: those are the slowest.
            seconds.observe(queued + time.perf_counter() - started)
        if admission.closing:
            await admission.closing.wait()
        # A handler that has spliced its reply from stored bytes returns those.
        return reply.SerializeToString() if isinstance(reply, Message) else reply

    return serve


def _stream(
    method: MethodDescriptor,
    handler: Streamer,
    guard: Guard,
    admission: Admission,
    streams: Streams,
) -> Callable[[bytes, Context], Awaitable[None]]:
    request_class = GetMessageClass(method.input_type)

    async def serve(data: bytes, context: Context) -> None:
        try:
            caller = guard.admit(context)
            request = _parse(request_class, data)
            if caller:
                guard.check_request(caller, request)
            # A stream can be refused as it opens, but does not count as a running call after that.
            admission.enter(context.time_remaining())
            admission.leave()
            async with streams.held(), aclosing(handler(request)) as replies:
                async for reply in replies:
                    # Its JWT may have expired since.
                    guard.admit(context)
                    await streams.send(context, reply.SerializeToString())
        except Exception as error:
            set_status(context, for_caller(error, method.name))

    return serve


def _behind(guard: Guard, method: Callable[..., Any]) -> Callable[[Any, Context], Awaitable[Any]]:
    async def serve(request: Any, context: Context) -> Any:
        try:
            guard.admit(context)
        except CallError as error:
            set_status(context, error)
            return None
        result: Any = method(request, context)
        if not inspect.isasyncgenfunction(method):
            return await result
        async for reply in result:
            await context.write(reply)
        return None

    return serve


def _parse(request_class: type[Message], data: bytes) -> Message:
    try:
        return request_class.FromString(data)
    except DecodeError:
        raise InvalidArgument("request", "is malformed, or has text that is not UTF-8") from None
