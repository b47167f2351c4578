"""Registers RPCs with a gRPC server, and sends their failures as gRPC statuses."""

import inspect
import math
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass
from google.rpc import status_pb2

from fanfold_server.api.admission import Admission
from fanfold_server.api.auth.callers import Callers
from fanfold_server.api.auth.guard import Guard
from fanfold_server.api.call import Serve
from fanfold_server.api.dispatch import Rpc, parse_binary
from fanfold_server.api.statuses import details_of
from fanfold_server.infra.errors import CallError, Exhausted

Context = grpc.aio.ServicerContext[bytes, bytes]

# By whether the client streams, and whether the server does.
_HANDLER_KINDS: dict[tuple[bool, bool], Callable[..., "grpc.RpcMethodHandler[Any, Any]"]] = {
    (False, False): grpc.unary_unary_rpc_method_handler,
    (False, True): grpc.unary_stream_rpc_method_handler,
    (True, False): grpc.stream_unary_rpc_method_handler,
    (True, True): grpc.stream_stream_rpc_method_handler,
}


def add_service(
    server: grpc.aio.Server, service: ServiceDescriptor, rpcs: Sequence[Rpc], admission: Admission
) -> None:
    methods = {
        method.name: _HANDLER_KINDS[False, method.server_streaming](_answering(serve, admission))
        for method, _, serve in rpcs
    }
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


def _answering(serve: Serve, admission: Admission) -> Callable[[bytes, Context], Awaitable[bytes]]:
    async def answer(data: bytes, context: Context) -> bytes:
        reply = b""
        try:
            reply = await serve(data, context, parse_binary, admission.queue_seconds)
        except CallError as error:
            _set_status(context, error)
        if admission.closing:
            await admission.closing.wait()
        return reply

    return answer


def _behind(guard: Guard, method: Callable[..., Any]) -> Callable[[Any, Context], Awaitable[Any]]:
    async def serve(request: Any, context: Context) -> Any:
        try:
            guard.admit(context)
        except CallError as error:
            _set_status(context, error)
            return None
        result: Any = method(request, context)
        if not inspect.isasyncgenfunction(method):
            return await result
        async for reply in result:
            await context.write(reply)
        return None

    return serve


def _set_status(context: Context, error: CallError) -> None:
    status = status_pb2.Status(code=error.status.value[0], message=str(error))
    for detail in details_of(error):
        status.details.add().Pack(detail)
    trailers: list[tuple[str, str | bytes]] = []
    if isinstance(error, Exhausted):
        trailers.append(("grpc-retry-pushback-ms", str(math.ceil(error.retry_seconds * 1000))))
    context.set_code(error.status)
    context.set_details(str(error))
    context.set_trailing_metadata(
        [*trailers, ("grpc-status-details-bin", status.SerializeToString())]
    )
