"""The asyncio client."""

import asyncio
from os import PathLike
from typing import Any, Self, cast

import grpc

from fanfold._async_batcher import AsyncBatcher
from fanfold._calls import Call, Reply
from fanfold._connection import Connection
from fanfold._errors import FanfoldError, closed_error, error_from
from fanfold._follow_import import (
    Follows,
    ImportFollowsResult,
    dry_run_of,
    first_invalid,
    real_run_of,
    result_of,
)
from fanfold._method_kinds import with_methods
from fanfold._methods import Methods
from fanfold._retries import Attempts
from fanfold._uploading import LocalFile, Wait
from fanfold.v1.feed_pb2 import GetHomeFeedRequest, Upload


@with_methods(is_async=True)
class AsyncClient(Connection, Methods):
    """`Client`'s methods as coroutines. It belongs to the event loop of its first call."""

    _batcher: AsyncBatcher | None = None

    async def upload_file(
        self,
        user_id: str,
        path: str | PathLike[str],
        *,
        content_type: str = "",
        request_id: str = "",
        wait_seconds: float = 60,
    ) -> Upload:
        """As `Client.upload_file`. The file is sent from a thread."""
        file = await asyncio.to_thread(LocalFile.at, path, content_type)
        created = await self.create_upload(
            user_id, file.content_type, file.size_bytes, request_id=request_id
        )
        await asyncio.to_thread(file.send, created)
        upload = (await self.complete_upload(user_id, created.upload.upload_id)).upload
        wait = Wait(wait_seconds)
        while pause := wait.next_pause(upload):
            await asyncio.sleep(pause)
            upload = (await self.get_upload(user_id, upload.upload_id)).upload
        return upload

    async def import_follows(
        self, follows: Follows, *, timeout: float | None = None
    ) -> ImportFollowsResult:
        """As `Client.import_follows`."""
        check = dry_run_of(follows, timeout)
        deadline = self._attempts(check)
        if error := first_invalid(await self._send(check)):
            raise self._about(check, error)
        return result_of(await self._send(real_run_of(check, deadline.seconds_left())))

    async def close(self) -> None:
        """Fails the calls under way as CANCELLED, and refuses new ones."""
        channels = self._retire_channels()
        if self._batcher:
            await self._batcher.close()
        for channel in channels:
            await channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _start_batching(self, max_size: int) -> None:
        self._batcher = AsyncBatcher(self._open_batch, max_size)

    def _open_channel(self) -> grpc.aio.Channel:
        if self._tls:
            return grpc.aio.secure_channel(self._target, self._tls.credentials, self._options)
        return grpc.aio.insecure_channel(self._target, self._options)

    async def _send(self, call: Call[Reply]) -> Reply:
        attempts = self._attempts(call)
        while True:
            try:
                return cast(Reply, await self._attempt(call, attempts))
            except FanfoldError as error:
                pause = self._pause_after(error, call, attempts)
            await asyncio.sleep(pause)
            if self._closed:
                raise self._about(call, closed_error())

    async def _attempt(self, call: Call[Any], attempts: Attempts) -> Any:
        if self._batcher and isinstance(call.request, GetHomeFeedRequest):
            return await self._batcher.read(
                call.request, attempts, lambda: self._send_once(call, attempts)
            )
        return await self._send_once(call, attempts)

    async def _send_once(self, call: Call[Reply], attempts: Attempts) -> Reply:
        send, timeout = self._sender(call), attempts.seconds_left()
        try:
            return cast(Reply, await send(call.request, timeout=timeout, metadata=self._metadata))
        except grpc.RpcError as failure:
            raise error_from(failure) from None
        except asyncio.CancelledError:
            # gRPC ends a closed channel's calls this way too, in tasks that nobody cancelled.
            task = asyncio.current_task()
            if self._closed and task and not task.cancelling():
                raise closed_error() from None
            raise
