"""Hands the RPCs to the Connect library, which speaks the protocol."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.request import RequestContext
from connectrpc.server import ConnectASGIApplication, Endpoint
from google.protobuf.descriptor import Descriptor

from fanfold_server.api.call import Parse
from fanfold_server.api.dispatch import Rpc, parse_binary
from fanfold_server.api.http.backlog import waited_seconds
from fanfold_server.api.http.errors import TooLarge, as_connect_error
from fanfold_server.api.http.json_mapping import to_json
from fanfold_server.api.http.json_requests import parse_json
from fanfold_server.api.statuses import for_caller
from fanfold_server.infra.errors import CallError, Exhausted, Overloaded, Unauthenticated
from fanfold_server.infra.limits import MAX_REQUEST_BYTES

# A stranger can make the server hold this much of a request, and no more.
_SMALL_BYTES = 64 << 10

Context = RequestContext[bytes, bytes]


@dataclass(frozen=True)
class Encoding:
    """As Connect's codec it passes bytes through, so that they are parsed only after auth."""

    label: str
    max_request_bytes: int
    parse: Parse
    render: Callable[[Descriptor, bytes], bytes]

    def name(self) -> str:
        return self.label

    def encode(self, message: bytes) -> bytes:
        return message

    def decode(self, data: bytes | bytearray, message_class: type[bytes]) -> bytes:
        return bytes(data)


ENCODINGS = (
    Encoding("proto", MAX_REQUEST_BYTES, parse_binary, lambda _, reply: reply),
    # JSON takes far longer to parse, and other calls wait meanwhile.
    Encoding("json", 4 << 20, parse_json, to_json),
)


class Calls(ConnectASGIApplication[None]):
    """Serves every RPC, by its path, in one encoding."""

    def __init__(self, rpcs: Mapping[str, Rpc], encoding: Encoding) -> None:
        endpoints: Any = {path: _endpoint(rpc, encoding) for path, rpc in rpcs.items()}
        super().__init__(
            service=None,
            endpoints=lambda _: endpoints,
            interceptors=[_Forgetting(), _BeforeTheBody(rpcs, encoding.max_request_bytes)],
            read_max_bytes=encoding.max_request_bytes,
            # Clients ask for gzip by default, which would add to the cost of every page.
            compressions=(),
            codecs=[encoding],
        )

    @property
    def path(self) -> str:
        return "/"


class _HttpCall:
    """A `Call`. A stream's replies wait here, one at a time, until Connect has sent them."""

    __slots__ = ("_context", "replies")
    replies: asyncio.Queue[bytes | None]

    def __init__(self, context: Context) -> None:
        self._context = context

    def invocation_metadata(self) -> Iterable[tuple[str, str]]:
        return self._context.request_headers.allitems()

    def time_remaining(self) -> float | None:
        left_ms = self._context.timeout_ms
        return None if left_ms is None else max(0, left_ms / 1000)

    async def write(self, message: bytes, /) -> None:
        self.replies.put_nowait(message)
        await self.replies.join()


class _Forgetting:
    """Frees a failed call's request at once, since the collector runs seldom.

    Connect keeps the error in a frame that the error's own traceback holds.
    """

    async def on_start(self, context: Context) -> None:
        """The library takes an interceptor only if it has both methods."""

    async def on_end(self, token: None, context: Context, error: Exception | None) -> None:
        link: BaseException | None = error if isinstance(error, ConnectError) else None
        while link:
            link.__traceback__, link = None, link.__cause__ or link.__context__


@dataclass(frozen=True)
class _BeforeTheBody:
    """Refuses a call before its request is read, if it cannot succeed."""

    rpcs: Mapping[str, Rpc]
    max_bytes: int

    async def on_start(self, context: Context) -> None:
        # Unlike int, float takes any number of digits. With no length, the body is in chunks.
        length, method = float(context.request_headers.get("content-length", "nan")), context.method
        try:
            if waited_seconds.get() == math.inf:
                raise Overloaded
            if length <= _SMALL_BYTES:
                return
            self.rpcs[f"/{method.service_name}/{method.name}"].guard.admit(_HttpCall(context))
            if length > self.max_bytes:
                limit = f"the request must be at most {self.max_bytes >> 20} MiB"
                raise TooLarge("REQUEST_TOO_LARGE", limit)
        except CallError as error:
            raise _failure(for_caller(error, method.name), context) from None

    async def on_end(self, token: None, context: Context, error: Exception | None) -> None:
        """The library takes an interceptor only if it has both methods."""


def _endpoint(rpc: Rpc, encoding: Encoding) -> Endpoint[bytes, bytes]:
    method, serve, parse, render = rpc.method, rpc.serve, encoding.parse, encoding.render
    output = method.output_type

    def failure(error: Exception, context: Context) -> ConnectError:
        known = error if isinstance(error, CallError) else for_caller(error, method.name)
        return _failure(known, context)

    async def unary(data: bytes, context: Context) -> bytes:
        try:
            return render(
                output, await serve(data, _HttpCall(context), parse, waited_seconds.get())
            )
        except Exception as error:
            raise failure(error, context) from None

    async def stream(data: bytes, context: Context) -> AsyncIterator[bytes]:
        call = _HttpCall(context)
        replies = call.replies = asyncio.Queue()
        # A task of its own can be ended, and free what it holds, while a send is stuck.
        serving = asyncio.ensure_future(serve(data, call, parse, waited_seconds.get()))
        serving.add_done_callback(lambda _: replies.put_nowait(None))
        try:
            while (reply := await replies.get()) is not None:
                yield render(output, reply)
                replies.task_done()
            await serving
        except Exception as error:
            raise failure(error, context) from None
        finally:
            serving.cancel()
            await asyncio.wait([serving])
            # Until it is taken, a task holds its error, whose traceback holds the request.
            with suppress(asyncio.CancelledError):
                serving.exception()

    info = MethodInfo(
        name=method.name,
        service_name=method.containing_service.full_name,
        input=bytes,
        output=bytes,
        idempotency_level=IdempotencyLevel.UNKNOWN,
        stream_type=StreamType.SERVER_STREAM if method.server_streaming else StreamType.UNARY,
    )
    if method.server_streaming:
        return Endpoint.server_stream(info, stream)
    return Endpoint.unary(info, unary)


def _failure(error: CallError, context: Context) -> ConnectError:
    if isinstance(error, Exhausted):
        context.response_headers["retry-after"] = str(math.ceil(error.retry_seconds))
    elif isinstance(error, Unauthenticated):
        context.response_headers["www-authenticate"] = "Bearer"
    return as_connect_error(error)
