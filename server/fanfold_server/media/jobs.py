"""Takes an upload one step on, and then makes its post and the bucket agree with Postgres.

A step is stored only if the upload is still where the step found it, and states never go back. So
jobs may repeat, overlap or race a deletion: whichever ends last removes what should not be there.
"""

from collections.abc import Awaitable, Callable

from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.queues import Queue
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs.model import Job, JobKind
from fanfold_server.media import object_keys, uploads
from fanfold_server.media.bucket import Bucket
from fanfold_server.media.model import Upload, UploadFailure, UploadState
from fanfold_server.media.processing import Overtaken, Processing
from fanfold_server.media.transcode.children import BadFile

_SWEEPS_AT_ONCE = 4
_UNDER_WAY = (UploadState.CHECKING, UploadState.TRANSCODING)


class MediaJobs:
    def __init__(
        self,
        database: Database,
        update_post: Callable[[int], Awaitable[None]],
        bucket: Bucket,
        processing: Processing,
        settings: Settings,
    ) -> None:
        """`update_post` makes the post at a position, cached too, agree with its uploads."""
        self.jobs_at_once = {
            Queue.CHECK: settings.media_checks,
            Queue.TRANSCODE: settings.media_transcodes,
            Queue.SWEEP: _SWEEPS_AT_ONCE,
        }
        self._database = database
        self._update_post = update_post
        self._bucket = bucket
        self._processing = processing

    async def run(self, job: Job) -> None:
        kind, upload_id = JobKind(job.kind), job.subject["upload_id"]
        upload = await self._get(upload_id)
        if upload and kind is JobKind.SWEEP:
            await self._sweep(upload)
        elif upload:
            await self._process(kind, upload)
        await self._settle(upload_id)

    async def _process(self, kind: JobKind, upload: Upload) -> None:
        try:
            match kind, upload.state:
                case JobKind.CHECK, UploadState.CHECKING:
                    # Its post may still say that it is waiting.
                    await self._show(upload)
                    upload = await self._processing.check(upload)
                case JobKind.TRANSCODE, UploadState.TRANSCODING:
                    upload = await self._processing.transcode(upload)
                case _:
                    return
        except Overtaken:
            return
        except BadFile as error:
            await self._fail(upload, error.failure)
            return
        state = UploadState.READY if upload.rendition.url else UploadState.TRANSCODING
        async with self._database.transaction() as connection:
            await uploads.advance(connection, upload, state, upload.rendition, upload.sha256)

    async def _sweep(self, upload: Upload) -> None:
        async with self._database.transaction() as connection:
            if upload.is_overdue:
                await uploads.discard_if_unattached(connection, upload.upload_id)
            if upload.state is UploadState.WAITING:
                # Its upload URL has expired. If the file came but the event was lost, the check
                # finds it.
                await uploads.advance(connection, upload, UploadState.CHECKING)
        if upload.is_overdue and upload.state in _UNDER_WAY:
            await self._fail(upload, UploadFailure.TIMED_OUT)

    async def _fail(self, upload: Upload, failure: UploadFailure) -> None:
        async with self._database.transaction() as connection:
            await uploads.advance(connection, upload, UploadState.FAILED, failure=failure)

    async def _settle(self, upload_id: str) -> None:
        upload = await self._get(upload_id)
        state = upload.state if upload else UploadState.DELETED
        if upload and state is not UploadState.DELETED:
            await self._show(upload)
        if state in (UploadState.FAILED, UploadState.DELETED):
            await self._bucket.delete_folder(object_keys.public_folder(upload_id))
        if state not in (UploadState.WAITING, UploadState.CHECKING):
            await self._bucket.delete(object_keys.incoming(upload_id))
        if state not in (UploadState.WAITING, *_UNDER_WAY):
            await self._bucket.delete_folder(object_keys.private_folder(upload_id))
        if upload and upload.is_overdue and state is UploadState.DELETED:
            async with self._database.connection() as connection:
                await uploads.forget(connection, upload_id)

    async def _show(self, upload: Upload) -> None:
        if upload.post:
            await self._update_post(upload.post)

    async def _get(self, upload_id: str) -> Upload | None:
        async with self._database.connection() as connection:
            return await uploads.get(connection, upload_id)
