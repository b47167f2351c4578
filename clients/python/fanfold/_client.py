"""The blocking client."""

import time
from os import PathLike
from typing import Any, Self, cast

import grpc

from fanfold._calls import Call, Reply
from fanfold._connection import Connection
from fanfold._errors import FanfoldError, error_from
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
from fanfold._sync_batcher import SyncBatcher
from fanfold._uploading import LocalFile, Wait
from fanfold.v1.feed_pb2 import GetHomeFeedRequest, Upload


@with_methods(is_async=False)
class Client(Connection, Methods):
    """One method per RPC, which returns its reply or raises `FanfoldError`. Thread-safe."""

    _batcher: SyncBatcher | None = None

    def upload_file(
        self,
        user_id: str,
        path: str | PathLike[str],
        *,
        content_type: str = "",
        request_id: str = "",
        wait_seconds: float = 60,
    ) -> Upload:
        """Uploads an image or a video, and waits until it has a thumbnail or has failed.

        After `wait_seconds` it returns the upload as it stands, which can be attached all the same.
        The type defaults to that of the file's extension.
        """
        file = LocalFile.at(path, content_type)
        created = self.create_upload(
            user_id, file.content_type, file.size_bytes, request_id=request_id
        )
        file.send(created)
        upload = self.complete_upload(user_id, created.upload.upload_id).upload
        wait = Wait(wait_seconds)
        while pause := wait.next_pause(upload):
            time.sleep(pause)
            upload = self.get_upload(user_id, upload.upload_id).upload
        return upload

    def import_follows(
        self, follows: Follows, *, timeout: float | None = None
    ) -> ImportFollowsResult:
        """Stores one batch of (follower, followee) pairs: at most 50,000, and 16 MiB.

        It is safe to repeat. If any pair is invalid, it raises INVALID_ARGUMENT and stores nothing.
        """
        check = dry_run_of(follows, timeout)
        deadline = self._attempts(check)
        if error := first_invalid(self._send(check)):
            raise self._about(check, error)
        return result_of(self._send(real_run_of(check, deadline.seconds_left())))

    def close(self) -> None:
        """Cancels the calls in flight, and refuses new ones."""
        channels = self._retire_channels()
        if self._batcher:
            self._batcher.close()
        for channel in channels:
            channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start_batching(self, max_size: int) -> None:
        self._batcher = SyncBatcher(self._open_batch, max_size)

    def _open_channel(self) -> grpc.Channel:
        if self._tls:
            return grpc.secure_channel(self._target, self._tls.credentials, self._options)
        return grpc.insecure_channel(self._target, self._options)

    def _send(self, call: Call[Reply]) -> Reply:
        attempts = self._attempts(call)
        while True:
            try:
                return cast(Reply, self._attempt(call, attempts))
            except FanfoldError as error:
                pause = self._pause_after(error, call, attempts)
            time.sleep(pause)

    def _attempt(self, call: Call[Any], attempts: Attempts) -> Any:
        if self._batcher and isinstance(call.request, GetHomeFeedRequest):
            return self._batcher.read(
                call.request, attempts, lambda: self._send_once(call, attempts)
            )
        return self._send_once(call, attempts)

    def _send_once(self, call: Call[Reply], attempts: Attempts) -> Reply:
        send, timeout = self._sender(call), attempts.seconds_left()
        try:
            return cast(Reply, send(call.request, timeout=timeout, metadata=self._metadata))
        except grpc.RpcError as failure:
            raise error_from(failure) from None
