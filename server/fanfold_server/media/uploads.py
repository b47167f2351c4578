"""Stored uploads, and their copies in posts. A post is always locked before its uploads."""

import json
import uuid
from collections.abc import Sequence
from dataclasses import replace

from fanfold_server.infra.errors import FailedPrecondition, UploadNotFound
from fanfold_server.infra.postgres.database import Connection, queries, row_count
from fanfold_server.infra.queues import Queue
from fanfold_server.jobs.model import JobKind
from fanfold_server.media.model import Attachment, Rendition, Upload, UploadFailure, UploadState
from fanfold_server.posts import store as posts
from fanfold_server.posts.model import Content, Post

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
    """Moves it on, with the job for its next step, unless it has left the state it was read in."""
    await connection.execute(
        _SQL["advance"],
        *(upload.upload_id, upload.state, state, failure or "", sha256),
        *(json.dumps(rendition._asdict()), *_JOBS.get(state, (None, None))),
        upload.content_type,
    )


async def attach(connection: Connection, post: Post, content: Content) -> Content:
    """Binds the content's uploads to the post, and fills them in. It needs a transaction.

    The lock puts a worker's step either before this, or after it and in sight of the post.
    """
    if not (upload_ids := content.upload_ids):
        return content
    await connection.execute(_SQL["lock"], upload_ids, post.author)
    found = await find(connection, upload_ids)
    for at, attachment in enumerate(content.attachments):
        if attachment.upload_id:
            field, upload = f"attachments[{at}].upload_id", found.get(attachment.upload_id)
            if not upload or upload.owner != post.author or upload.state is UploadState.DELETED:
                raise UploadNotFound(field)
            if upload.post not in (None, post.position):
                raise FailedPrecondition("UPLOAD_IN_USE", f"{field} belongs to another post")
    await connection.execute(_SQL["attach"], upload_ids, post.position)
    return _fill_in(content, found)


async def attach_to_new(connection: Connection, post: Post) -> Post:
    if not post.content.upload_ids:
        return post
    content = await attach(connection, post, post.content)
    await store_in_post(connection, post.position, content)
    return replace(post, content=content)


async def filled_in(connection: Connection, content: Content) -> Content:
    """With its uploads as they now stand."""
    upload_ids = content.upload_ids
    return _fill_in(content, await find(connection, upload_ids)) if upload_ids else content


async def store_in_post(connection: Connection, position: int, content: Content) -> None:
    """Unlike an edit, it leaves no `edit_time`."""
    column = posts.attachments_column(content.attachments)
    await connection.execute(_SQL["store_in_post"], position, column)


async def refresh_post(connection: Connection, position: int) -> None:
    """Makes the post agree with its uploads. It needs a transaction."""
    await connection.execute(_SQL["lock_post"], position)
    stored = (await posts.at_position(connection, position)).content
    if (content := await filled_in(connection, stored)) != stored:
        await store_in_post(connection, position, content)


async def discard_if_unattached(connection: Connection, upload_id: str) -> None:
    await connection.execute(_SQL["discard_if_unattached"], upload_id)


async def forget(connection: Connection, upload_id: str) -> None:
    await connection.execute(_SQL["forget"], upload_id)


async def queue_sweeps(connection: Connection, limit: int) -> int:
    return row_count(await connection.execute(_SQL["queue_sweeps"], limit))


def _fill_in(content: Content, found: dict[str, Upload]) -> Content:
    def current(upload_id: str, alt_text: str) -> Attachment:
        upload = found.get(upload_id)
        if upload and upload.state is not UploadState.DELETED:
            return upload.attachment(alt_text)
        # Only the retry of a call whose post has since lost the upload gets here.
        return Attachment(upload_id=upload_id, alt_text=alt_text, state=UploadState.FAILED)

    attachments = (
        current(it.upload_id, it.alt_text) if it.upload_id else it for it in content.attachments
    )
    return content._replace(attachments=tuple(attachments))
