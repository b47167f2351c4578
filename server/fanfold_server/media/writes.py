"""Creating uploads, and starting their processing once their files have come."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from fanfold.v1.admin_pb2 import EVENT_TYPE_UPLOAD_CREATED
from fanfold_server.events.changes import Change, Write
from fanfold_server.events.reports import LogEvent
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.writer import Writer
from fanfold_server.infra.errors import FailedPrecondition, UploadNotFound
from fanfold_server.infra.postgres.database import Database
from fanfold_server.media import bucket_events, object_keys, uploads
from fanfold_server.media.model import Upload, UploadState

if TYPE_CHECKING:
    from fanfold_server.media.bucket import Bucket


@dataclass
class CreateUpload(Change):
    """Its result is the upload's ID."""

    content_type: str
    size_bytes: int

    @staticmethod
    async def apply(transaction: Transaction, writes: "Sequence[Write[CreateUpload]]") -> None:
        connection, settings = transaction.connection, transaction.settings
        most = settings.max_unattached_uploads
        lifetimes = settings.upload_url_seconds, settings.upload_keep_hours * 3600
        for write in writes:
            change, owner = write.change, write.user.number
            if write.earlier:
                write.result = write.earlier.outcome
            elif await uploads.count_unattached(connection, owner) >= most:
                message = f"a user may have {most:,} uploads that are in no post"
                write.error = FailedPrecondition("TOO_MANY_UPLOADS", message)
            else:
                write.result = write.outcome = await uploads.create(
                    connection, owner, change.content_type, change.size_bytes, *lifetimes
                )
                kind = EVENT_TYPE_UPLOAD_CREATED
                write.log(LogEvent(kind, write.user_id, upload_id=write.result))

    def content(self) -> tuple[object, ...]:
        return "upload", self.content_type, self.size_bytes, ""


@dataclass(frozen=True)
class UploadWrites:
    database: Database
    writer: Writer
    wake_worker: Callable[[], None]
    bucket: "Bucket"

    async def create(
        self, user_id: str, content_type: str, type_header: str, size_bytes: int, request_id: str
    ) -> tuple[Upload, str]:
        """Returns the upload and the URL for its file.

        A retry's URL expires when the first one does, and is empty once it is too late to upload.

        The URL is signed for `type_header`, the caller's own spelling of the type.
        """
        change = CreateUpload(user_id, content_type, size_bytes, request_id=request_id)
        upload_id = await self.writer.write(change)
        upload = await self.get(user_id, upload_id)
        seconds = math.ceil((upload.expire_time - datetime.now(UTC)).total_seconds())
        if upload.state is not UploadState.WAITING or seconds <= 0:
            return upload, ""
        key = object_keys.incoming(upload_id)
        return upload, await self.bucket.url_to_put(key, type_header, size_bytes, seconds)

    async def get(self, user_id: str, upload_id: str) -> Upload:
        async with self.database.connection() as connection:
            upload = await uploads.get(connection, upload_id)
        if not upload or upload.owner_id != user_id or upload.state is UploadState.DELETED:
            raise UploadNotFound
        return upload

    async def complete(self, user_id: str, upload_id: str) -> Upload:
        await self._start_if_arrived(await self.get(user_id, upload_id))
        if (upload := await self.get(user_id, upload_id)).state is UploadState.WAITING:
            raise FailedPrecondition("FILE_NOT_RECEIVED", "the upload's file is not in the bucket")
        return upload

    async def take_notification(self, notification: bytes) -> None:
        """For a bucket's event, from any transport. It may be repeated, late or untrue."""
        if upload_ids := bucket_events.created_uploads(notification, self.bucket.name):
            async with self.database.connection() as connection:
                found = await uploads.find(connection, upload_ids)
            for upload in found.values():
                await self._start_if_arrived(upload)

    async def _start_if_arrived(self, upload: Upload) -> None:
        key = object_keys.incoming(upload.upload_id)
        if upload.state is UploadState.WAITING and await self.bucket.has(key):
            async with self.database.transaction() as connection:
                await uploads.advance(connection, upload, UploadState.CHECKING)
            self.wake_worker()
