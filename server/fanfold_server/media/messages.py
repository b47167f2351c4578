"""Uploads and attachments as protobuf."""

from fanfold.v1 import feed_pb2
from fanfold_server.media.model import Attachment, Upload


def upload_message(upload: Upload) -> feed_pb2.Upload:
    attachment = attachment_message(upload.attachment())
    return feed_pb2.Upload(
        upload_id=upload.upload_id, state=attachment.state, attachment=attachment
    )


def attachment_message(attachment: Attachment) -> feed_pb2.Attachment:
    message = feed_pb2.Attachment(
        url=attachment.url,
        content_type=attachment.content_type,
        width=attachment.width,
        height=attachment.height,
        alt_text=attachment.alt_text,
        thumbnail_url=attachment.thumbnail_url,
    )
    if attachment.duration_ms:
        message.duration.FromMilliseconds(attachment.duration_ms)
    if attachment.upload_id:
        message.upload_id = attachment.upload_id
        message.state = feed_pb2.UploadState.Value(f"UPLOAD_STATE_{attachment.state.upper()}")
        if failure := attachment.failure:
            message.failure = feed_pb2.UploadFailure.Value(f"UPLOAD_FAILURE_{failure.upper()}")
    return message
