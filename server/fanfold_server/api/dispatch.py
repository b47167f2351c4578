"""Binds a service's handlers to its descriptor, behind the guards and the admission control.

The result knows no protocol. The gRPC listener and the HTTP one both serve it.
"""

import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING, Any, NamedTuple

from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from pydantic.alias_generators import to_snake

from fanfold_server.api.admission import Admission, Pace
from fanfold_server.api.auth.callers import Callers
from fanfold_server.api.auth.guard import Guard
from fanfold_server.api.call import Call, Parse, Serve
from fanfold_server.api.statuses import for_caller
from fanfold_server.api.streams import Streams
from fanfold_server.infra import deadline
from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.infra.telemetry import metrics

if TYPE_CHECKING:
    from fanfold_server.api.tracing import Tracing

Streamer = Callable[[Any], AsyncGenerator[Message, None]]

# For admission, each of these counts as many calls as it has reads. A BatchWrite counts as one.
_READ_BATCHES = {"BatchGetHomeFeeds", "StreamHomeFeeds"}


class Rpc(NamedTuple):
    method: MethodDescriptor
    guard: Guard
    serve: Serve


def handler_named(name: str, handlers: Sequence[object]) -> Any:
    (handler,) = (getattr(group, name) for group in handlers if hasattr(group, name))
    return handler


def rpcs_of(
    service: ServiceDescriptor,
    handlers: Sequence[object],
    callers: Callers | None,
    admission: Admission,
    streams: Streams,
    tracing: "Tracing | None",
) -> list[Rpc]:
    """Each RPC is served by the one method, among `handlers`, that has its name."""
    rpcs = []
    for method in service.methods:
        handler = handler_named(to_snake(method.name), handlers)
        guard = Guard(method.full_name, callers)
        if method.server_streaming and method.name not in _READ_BATCHES:
            serve = _stream(method, handler, guard, admission, streams)
        else:
            serve = _serve(method, handler, guard, admission, streams)
            if tracing:
                serve = tracing.around(f"{service.full_name}/{method.name}", serve)
        rpcs.append(Rpc(method, guard, serve))
    return rpcs


def parse_binary(request_class: type[Message], data: bytes) -> Message:
    try:
        return request_class.FromString(data)
    except DecodeError:
        raise InvalidArgument("request", "is malformed, or has text that is not UTF-8") from None


def _serve(
    method: MethodDescriptor, handler: Any, guard: Guard, admission: Admission, streams: Streams
) -> Serve:
    """For the calls that end by themselves, with one reply or a few."""
    request_class = GetMessageClass(method.input_type)
    is_batch, has_parts = method.name in _READ_BATCHES, method.server_streaming
    seconds, pace = metrics.RPC_SECONDS.labels(method.name), Pace()

    async def serve(data: bytes, call: Call, parse: Parse, queued: float) -> bytes:
        started = time.perf_counter()
        reply: Message | bytes = b""
        try:
            caller = guard.admit(call)
            request: Any = parse(request_class, data)
            if caller:
                guard.check_request(caller, request)
            weight = max(1, len(request.requests)) if is_batch else 1
            admission.enter(seconds_left := call.time_remaining(), weight, pace.seconds, queued)
            try:
                deadline.begin_call(seconds_left)
                if has_parts:
                    await streams.send_all(call, handler(request))
                else:
                    reply = await handler(request)
            finally:
                admission.leave(weight)
                pace.note(time.perf_counter() - started)
        except Exception as error:
            raise for_caller(error, method.name) from None
        finally:
            # Also for a call that its deadline cancelled: those are the slowest.
            seconds.observe(queued + time.perf_counter() - started)
        # A handler that has spliced its reply from stored bytes returns those.
        return reply.SerializeToString() if isinstance(reply, Message) else reply

    return serve


def _stream(
    method: MethodDescriptor,
    handler: Streamer,
    guard: Guard,
    admission: Admission,
    streams: Streams,
) -> Serve:
    request_class = GetMessageClass(method.input_type)

    async def serve(data: bytes, call: Call, parse: Parse, queued: float) -> bytes:
        try:
            caller = guard.admit(call)
            request = parse(request_class, data)
            if caller:
                guard.check_request(caller, request)
            # A stream can be refused as it opens, but does not count as a running call after that.
            admission.enter(call.time_remaining())
            admission.leave()
            async with streams.held(), aclosing(handler(request)) as replies:
                async for reply in replies:
                    # Its JWT may have expired since.
                    guard.admit(call)
                    await streams.send(call, reply.SerializeToString())
        except Exception as error:
            raise for_caller(error, method.name) from None
        return b""

    return serve
