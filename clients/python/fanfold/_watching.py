"""Iterators over the Watch RPCs, which reconnect when a stream breaks.

A message with a count holds the whole count, so its watch just sends the same request again. A
watch of events asks for those after the latest cursor that it has yielded.
"""

import asyncio
import copy
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, Self, TypeVar

import grpc
from google.protobuf.message import Message

from fanfold._calls import Call, Reply
from fanfold._connection import Connection
from fanfold._errors import FanfoldError, closed_error, error_from
from fanfold.v1.admin_pb2 import WatchEventsRequest
from fanfold.v1.feed_pb2 import NewPosts, WatchHomeFeedResponse

# What a watch yields: each reply, or a part of it.
News = TypeVar("News", bound=Message)


def new_posts(reply: WatchHomeFeedResponse) -> NewPosts:
    return reply.new_posts


def whole_reply(reply: Reply) -> Reply:
    return reply


class _Streams(Generic[News]):
    """The state of a watch across reconnections: its current stream, and what it last yielded."""

    def __init__(
        self, client: Connection, call: Call[Reply], news_of: Callable[[Reply], News]
    ) -> None:
        self._client = client
        self._call: Call[Any] = call
        self._news_of: Callable[[Any], News] = news_of
        self._attempts = client._attempts(call, is_stream=True)
        self._stream: Any = None
        self._told: News | None = None

    def _open(self) -> None:
        if self._client._closed:
            raise self._client._about(self._call, closed_error())
        self._stream = self._client._sender(self._call, is_stream=True)(
            self._next_request(), timeout=self._attempts.timeout(), metadata=self._client._metadata
        )

    def _next_request(self) -> Message:
        request = copy.copy(self._call.request)
        if isinstance(request, WatchEventsRequest):
            # The server ignores `from_now` once the request has a cursor.
            request.cursor = getattr(self._told, "cursor", request.cursor)
        return request

    def _hang_up(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            stream.cancel()

    def _news_in(self, reply: Message) -> News | None:
        news = self._news_of(reply)
        if news == self._told:
            return None
        # A copy, since the caller may change the one that it is given.
        self._told = copy.deepcopy(news)
        self._attempts.persist()
        return news

    def _pause_after(self, failure: grpc.RpcError | None) -> float:
        """Returns the pause before reconnecting. `failure` is None if the stream ended with OK."""
        self._hang_up()
        ended = FanfoldError(grpc.StatusCode.UNAVAILABLE, "the stream ended")
        error = ended if failure is None else error_from(failure)
        # A proxy resets a stream whose server has died. The server's own errors have a reason.
        if error.code is grpc.StatusCode.INTERNAL and not error.reason and self._told is not None:
            error = ended
        return self._client._pause_after(error, self._call, self._attempts)


class Watch(_Streams[News]):
    """Yields new counts or pages of events. `close()` ends the iteration, from any thread."""

    def __init__(
        self, client: Connection, call: Call[Reply], news_of: Callable[[Reply], News]
    ) -> None:
        super().__init__(client, call, news_of)
        self._closed = threading.Event()
        # No stream may be opened just after `close` has looked for one.
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._hang_up()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> News:
        while (stream := self._current_stream()) is not None:
            failure = None
            try:
                for reply in stream:
                    if (news := self._news_in(reply)) is not None:
                        return news
            except grpc.RpcError as error:
                failure = error
            if not self._closed.is_set():
                self._closed.wait(self._pause_after(failure))
        raise StopIteration

    def _current_stream(self) -> Any:
        with self._lock:
            if self._stream is None and not self._closed.is_set():
                self._open()
            return self._stream


class AsyncWatch(_Streams[News]):
    """A `Watch` for `async with` and `async for`."""

    def __init__(
        self, client: Connection, call: Call[Reply], news_of: Callable[[Reply], News]
    ) -> None:
        super().__init__(client, call, news_of)
        self._closed = asyncio.Event()

    async def close(self) -> None:
        self._closed.set()
        self._hang_up()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> News:
        while not self._closed.is_set():
            if self._stream is None:
                self._open()
            stream, failure = self._stream, None
            try:
                while isinstance(reply := await stream.read(), Message):
                    if (news := self._news_in(reply)) is not None:
                        return news
            except grpc.RpcError as error:
                failure = error
            except asyncio.CancelledError:
                self._hang_up()
                # Closing the watch or the client ends a read this way too.
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
                continue
            if not self._closed.is_set():
                pause = self._pause_after(failure)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._closed.wait(), pause)
        raise StopAsyncIteration
