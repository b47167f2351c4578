"""Binds uploads to posts, and keeps each post's copy of them up to date.

A post is always locked before its uploads.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from fanfold_server.infra.errors import FailedPrecondition, MediaNotConfigured, UploadNotFound
from fanfold_server.infra.postgres.database import Connection
from fanfold_server.infra.settings import Settings
from fanfold_server.media import uploads
from fanfold_server.media.model import Attachment, Upload, UploadState
from fanfold_server.posts import store
from fanfold_server.posts.model import Content, Post


def require_a_bucket_for(upload_ids: Collection[str], settings: Settings) -> None:
    if upload_ids and not settings.s3_bucket:
        raise MediaNotConfigured


async def attach(connection: Connection, post: Post, content: Content) -> Content:
    """Binds the content's uploads to the post, and fills them in.

    The lock puts a worker's next step on an upload either before this, or after it and in sight
    of the post.
    """
    if not (upload_ids := content.upload_ids):
        return content
    found = await uploads.lock(connection, upload_ids, post.author)
    for at, attachment in enumerate(content.attachments):
        if attachment.upload_id:
            field, upload = f"attachments[{at}].upload_id", found.get(attachment.upload_id)
            if not upload or upload.owner != post.author or upload.state is UploadState.DELETED:
                raise UploadNotFound(field)
            if upload.post not in (None, post.position):
                raise FailedPrecondition("UPLOAD_IN_USE", f"{field} belongs to another post")
    await uploads.attach(connection, upload_ids, post.position)
    return _fill_in(content, found)


async def attach_to_new(connection: Connection, post: Post) -> Post:
    if not post.content.upload_ids:
        return post
    content = await attach(connection, post, post.content)
    await store.set_attachments(connection, post.position, content.attachments)
    return replace(post, content=content)


async def filled_in(connection: Connection, content: Content) -> Content:
    """With its uploads as they now stand."""
    upload_ids = content.upload_ids
    return _fill_in(content, await uploads.find(connection, upload_ids)) if upload_ids else content


async def update_post(connection: Connection, position: int) -> None:
    """Makes the post agree with its uploads. It needs a transaction."""
    await store.lock_positions(connection, [position])
    stored = (await store.at_position(connection, position)).content
    if (content := await filled_in(connection, stored)) != stored:
        await store.set_attachments(connection, position, content.attachments)


def _fill_in(content: Content, found: Mapping[str, Upload]) -> Content:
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
