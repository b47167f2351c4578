"""FeedService's handlers for uploads."""

import re

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.api.validate import optional_id, required_id
from fanfold_server.infra.errors import InvalidArgument, MediaNotConfigured
from fanfold_server.infra.settings import Settings
from fanfold_server.media.messages import upload_message
from fanfold_server.media.model import SERVED_TYPES
from fanfold_server.media.writes import UploadWrites

# A browser's recording has parameters: video/webm;codecs=vp8,opus. The whole string becomes an HTTP
# header, so its characters are restricted.
_MEDIA_TYPE = re.compile(r"([\w/.+-]{1,64})( ?;[ -~]{,190}[!-~])?", re.ASCII)
# Other names that phones and browsers give the same formats.
_ALIASES = {
    **dict.fromkeys(("image/jpg", "image/pjpeg"), "image/jpeg"),
    **dict.fromkeys(("image/x-png", "image/apng"), "image/png"),
    **dict.fromkeys(("image/heif", "image/heic-sequence", "image/heif-sequence"), "image/heic"),
    **dict.fromkeys(("video/x-m4v", "video/3gpp", "video/3gpp2"), "video/mp4"),
    "video/matroska": "video/x-matroska",
}


class UploadHandlers:
    def __init__(self, uploads: UploadWrites | None, settings: Settings) -> None:
        self._configured = uploads
        self._max_bytes = {
            it: most for it in SERVED_TYPES if (most := settings.max_upload_bytes(it))
        }

    async def create_upload(self, request: pb.CreateUploadRequest) -> pb.CreateUploadResponse:
        uploads, user_id = self._uploads(), required_id("user_id", request.user_id)
        content_type, size_bytes = _plain_type(request.content_type), request.size_bytes
        if not (most := self._max_bytes.get(content_type)):
            raise InvalidArgument("content_type", f"must be one of {', '.join(self._max_bytes)}")
        if not 1 <= size_bytes <= most:
            raise InvalidArgument("size_bytes", f"must be from 1 to {most:,} for {content_type}")
        request_id = optional_id("request_id", request.request_id)
        upload, url = await uploads.create(
            user_id, content_type, request.content_type, size_bytes, request_id
        )
        reply = pb.CreateUploadResponse(
            upload=upload_message(upload),
            url=url,
            headers={"Content-Type": request.content_type, "Content-Length": str(size_bytes)},
        )
        reply.expire_time.FromDatetime(upload.expire_time)
        return reply

    async def complete_upload(self, request: pb.CompleteUploadRequest) -> pb.CompleteUploadResponse:
        upload = await self._uploads().complete(*_user_and_upload(request))
        return pb.CompleteUploadResponse(upload=upload_message(upload))

    async def get_upload(self, request: pb.GetUploadRequest) -> pb.GetUploadResponse:
        upload = await self._uploads().get(*_user_and_upload(request))
        return pb.GetUploadResponse(upload=upload_message(upload))

    def _uploads(self) -> UploadWrites:
        if self._configured is None:
            raise MediaNotConfigured
        return self._configured


def _plain_type(declared: str) -> str:
    match = _MEDIA_TYPE.fullmatch(declared)
    name = match[1].lower() if match else ""
    return _ALIASES.get(name, name)


def _user_and_upload(request: pb.CompleteUploadRequest | pb.GetUploadRequest) -> tuple[str, str]:
    return required_id("user_id", request.user_id), required_id("upload_id", request.upload_id)
