"""The rows of uploads."""

import json
import uuid
from collections.abc import Sequence

from fanfold.v1.admin_pb2 import EVENT_TYPE_UPLOAD_UPDATED
from fanfold_server.events.reports import LogEvent
from fanfold_server.events.transaction import record
from fanfold_server.infra.postgres.database import Connection, queries, row_count
from fanfold_server.infra.queues import Queue
from fanfold_server.jobs.model import JobKind
from fanfold_server.media.model import Rendition, Upload, UploadFailure, UploadState

_SQL = queries(__file__)
_NOTHING = Rendition()
# The job that takes an upload on from each state.
_JOBS = {
    UploadState.CHECKING: (Queue.CHECK, JobKind.CHECK),
    UploadState.TRANSCODING: (Queue.TRANSCODE, JobKind.TRANSCODE),
}


async def create(
    connection: Connection,
    owner: int,
    content_type: str,
    size_bytes: int,
    url_seconds: float,
    keep_seconds: float,
) -> str:
    upload_id = str(uuid.uuid4())
    await connection.execute(
        _SQL["create"], upload_id, owner, content_type, size_bytes, url_seconds, keep_seconds
    )
    return upload_id


async def count_unattached(connection: Connection, owner: int) -> int:
    """Failed ones hold no objects, and are left out."""
    count: int = await connection.fetchval(_SQL["count_unattached"], owner)
    return count


async def find(connection: Connection, upload_ids: Sequence[str]) -> dict[str, Upload]:
    found = {}
    for row in await connection.fetch(_SQL["find"], upload_ids):
        columns = dict(row)
        columns["state"] = UploadState(row["state"])
        columns["rendition"] = Rendition(**json.loads(row["rendition"]))
        found[row["upload_id"]] = Upload(**columns)
    return found


async def get(connection: Connection, upload_id: str) -> Upload | None:
    return (await find(connection, [upload_id])).get(upload_id)


async def advance(
    connection: Connection,
    upload: Upload,
    state: UploadState,
    rendition: Rendition = _NOTHING,
    sha256: str = "",
    failure: UploadFailure | None = None,
) -> None:
    """Sets the new state and queues its job, unless the state changed since it was read.

    It needs a transaction.
    """
    post_id = await connection.fetchval(
        _SQL["advance"],
        *(upload.upload_id, upload.state, state, failure or "", sha256),
        *(json.dumps(rendition._asdict()), *_JOBS.get(state, (None, None))),
        upload.content_type,
    )
    if post_id is not None:
        event = LogEvent(
            EVENT_TYPE_UPLOAD_UPDATED, upload.owner_id, post_id=post_id, upload_id=upload.upload_id
        )
        await record(connection, [], logged=[event])


async def lock(connection: Connection, upload_ids: Sequence[str], owner: int) -> dict[str, Upload]:
    """Locks the uploads that are the owner's, and returns all that exist, whoever owns them."""
    await connection.execute(_SQL["lock"], upload_ids, owner)
    return await find(connection, upload_ids)


async def attach(connection: Connection, upload_ids: Sequence[str], position: int) -> None:
    await connection.execute(_SQL["attach"], upload_ids, position)


async def discard_if_unattached(connection: Connection, upload_id: str) -> None:
    await connection.execute(_SQL["discard_if_unattached"], upload_id)


async def forget(connection: Connection, upload_id: str) -> None:
    await connection.execute(_SQL["forget"], upload_id)


async def queue_sweeps(connection: Connection, limit: int) -> int:
    return row_count(await connection.execute(_SQL["queue_sweeps"], limit))
