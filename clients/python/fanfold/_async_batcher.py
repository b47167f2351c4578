"""Batches the home-feed reads of one event loop's tasks."""

import asyncio
from collections.abc import Awaitable, Callable

import grpc

from fanfold._batch import Batch, Read
from fanfold._batching import Batcher, OpenStream
from fanfold._errors import error_from
from fanfold._retries import Attempts
from fanfold.v1.feed_pb2 import GetHomeFeedRequest, GetHomeFeedResponse


class AsyncBatcher(Batcher):
    def __init__(self, open_stream: OpenStream, max_size: int) -> None:
        super().__init__(open_stream, max_size)
        self._departure: asyncio.Handle | None = None
        self._streams: dict[asyncio.Task[None], Batch] = {}

    async def read(
        self,
        request: GetHomeFeedRequest,
        attempts: Attempts,
        send_alone: Callable[[], Awaitable[GetHomeFeedResponse]],
    ) -> GetHomeFeedResponse:
        loop = asyncio.get_running_loop()
        settled: asyncio.Future[None] = loop.create_future()
        read = Read(request, attempts, lambda: None if settled.done() else settled.set_result(None))
        if not self._accepts(read):
            return await send_alone()
        deadline = loop.call_later(attempts.seconds_left(), read.expire)
        batch = self._join(read)
        try:
            await settled
            page = self._page_of(read)
            return await send_alone() if page is None else page
        finally:
            deadline.cancel()
            self._leave(batch, read)

    async def close(self) -> None:
        self._shut(list(self._streams.values()))
        await asyncio.gather(*self._streams, return_exceptions=True)

    def _on_open(self, batch: Batch) -> None:
        if self._unanswered:
            loop = asyncio.get_running_loop()
            self._departure = loop.call_later(self._wait_seconds, self._depart)
        else:
            self._on_idle()

    def _on_idle(self) -> None:
        """Lets the tasks that are ready run first, so that callers woken together go together."""
        self._call_off_departure()
        self._departure = asyncio.get_running_loop().call_soon(self._depart)

    def _on_departure(self, batch: Batch) -> None:
        self._call_off_departure()
        if batch.is_awaited():
            # A task of its own, so that no caller's cancellation reaches the shared call.
            task = asyncio.create_task(self._stream(batch))
            batch.cancel = task.cancel
            self._streams[task] = batch
            task.add_done_callback(self._streams.pop)

    def _call_off_departure(self) -> None:
        if self._departure:
            self._departure.cancel()

    async def _stream(self, batch: Batch) -> None:
        stream = error = None
        try:
            async for message in (stream := self._open_stream(batch.call())):
                self._receive(batch, message)
        except grpc.RpcError as failure:
            error = error_from(failure)
        finally:
            self._end(batch, error)
            if stream:
                stream.cancel()
