"""Turns an uploaded file into the files that are served, once the moderation hook allows it."""

import json
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from tempfile import TemporaryFile
from typing import IO

from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.media import object_keys, uploads
from fanfold_server.media.bucket import Bucket
from fanfold_server.media.model import SERVED_TYPES, Rendition, Upload, UploadFailure
from fanfold_server.media.moderation import ModerationHook
from fanfold_server.media.transcode import children, formats
from fanfold_server.media.transcode.children import BadFile
from fanfold_server.media.transcode.videos import POSTER_TYPE, Videos

# This bounds how long a CDN goes on serving what was deleted.
_PUBLIC_CACHING = "public, max-age=3600, s-maxage=60"
_PRIVATE_CACHING = "no-store"
_HOOK_SPARE_SECONDS = 60
_MAX_IMAGE_OUTPUT_BYTES = 64 << 20


class Overtaken(Exception):
    """The upload was deleted, or another run of its job has finished."""


class Processing:
    def __init__(
        self,
        database: Database,
        bucket: Bucket,
        hook: ModerationHook | None,
        videos: Videos,
        cdn_url: str,
        settings: Settings,
    ) -> None:
        self._database = database
        self._bucket = bucket
        self._hook = hook
        self._videos = videos
        self._cdn_url = cdn_url
        self._settings = settings

    async def check(self, upload: Upload) -> Upload:
        """Publishes an image and its thumbnail, or a video's poster.

        Gives the upload with its rendition, and with its source's true type and SHA-256.
        """
        with _scratch_files(3) as (source, thumbnail, image):
            sha256 = await self._fetch(upload, object_keys.incoming(upload.upload_id), source)
            upload = replace(upload, content_type=formats.content_type_of(source))
            if upload.size_bytes > self._settings.max_upload_bytes(upload.content_type):
                raise BadFile(UploadFailure.TOO_LARGE)
            if upload.is_video:
                rendition = await self._videos.poster(upload.content_type, source, thumbnail)
                still_type = POSTER_TYPE
            else:
                rendition = await self._encode_image(upload, source, image, thumbnail)
                still_type = SERVED_TYPES[upload.content_type]

            source_key = object_keys.private(upload.upload_id, sha256, "source")
            if upload.is_video or self._hook:
                await self._bucket.put(source_key, source, upload.content_type, _PRIVATE_CACHING)
            if self._hook:
                thumbnail_key = object_keys.private(upload.upload_id, sha256, "thumbnail")
                await self._bucket.put(thumbnail_key, thumbnail, still_type, _PRIVATE_CACHING)
                question = await self._question(upload, rendition, source_key, thumbnail_key)
                if not await self._hook.allows({**question, "sha256": sha256}):
                    raise BadFile(UploadFailure.REJECTED)

            url = "" if upload.is_video else await self._publish(upload, "full", image, still_type)
            thumbnail_url = await self._publish(upload, "thumbnail", thumbnail, still_type)
        rendition = rendition._replace(url=url, thumbnail_url=thumbnail_url)
        return replace(upload, rendition=rendition, sha256=sha256)

    async def transcode(self, upload: Upload) -> Upload:
        key = object_keys.private(upload.upload_id, upload.sha256, "source")
        with _scratch_files(2) as (source, video):
            await self._fetch(upload, key, source)
            rendition = await self._videos.transcode(
                upload.content_type, source, video, upload.rendition
            )
            url = await self._publish(upload, "full", video, SERVED_TYPES[upload.content_type])
        return replace(upload, rendition=rendition._replace(url=url))

    async def _fetch(self, upload: Upload, key: str, file: IO[bytes]) -> str:
        """Downloads the file, and returns its SHA-256.

        Not every store enforces a PUT's signed size.
        """
        download = await self._bucket.download(key, file, upload.size_bytes)
        if download is None:
            raise BadFile(UploadFailure.NOT_RECEIVED)
        if download.size_bytes > upload.size_bytes:
            raise BadFile(UploadFailure.TOO_LARGE)
        if download.size_bytes < upload.size_bytes:
            raise BadFile(UploadFailure.CORRUPT)
        return download.sha256

    async def _encode_image(
        self, upload: Upload, source: IO[bytes], image: IO[bytes], thumbnail: IO[bytes]
    ) -> Rendition:
        types = upload.content_type, SERVED_TYPES[upload.content_type]
        command = children.script("encode_image.py", *types, self._settings.max_image_pixels)
        printed = await children.run(
            [*command, source, image, thumbnail],
            self._settings.media_timeout_seconds,
            _MAX_IMAGE_OUTPUT_BYTES,
            # It reports a bad file itself, so any other failure is this machine's.
            fails_on_bad_files=False,
        )
        if failure := (result := json.loads(printed)).get("failure"):
            raise BadFile(UploadFailure(failure))
        return Rendition(width=result["width"], height=result["height"])

    async def _question(
        self, upload: Upload, rendition: Rendition, source_key: str, thumbnail_key: str
    ) -> dict[str, object]:
        seconds = math.ceil(self._settings.moderation_timeout_seconds) + _HOOK_SPARE_SECONDS
        return {
            "upload_id": upload.upload_id,
            "user_id": upload.owner_id,
            "content_type": upload.content_type,
            "size_bytes": upload.size_bytes,
            "duration_ms": rendition.duration_ms,
            "url": await self._bucket.url_to_get(source_key, seconds),
            "thumbnail_url": await self._bucket.url_to_get(thumbnail_key, seconds),
        }

    async def _publish(self, upload: Upload, name: str, file: IO[bytes], content_type: str) -> str:
        async with self._database.connection() as connection:
            current = await uploads.get(connection, upload.upload_id)
        if not current or current.state is not upload.state:
            raise Overtaken
        key = object_keys.public(upload.upload_id, name, content_type)
        await self._bucket.put(key, file, content_type, _PUBLIC_CACHING)
        return f"{self._cdn_url}/{key}"


@contextmanager
def _scratch_files(count: int) -> Iterator[list[IO[bytes]]]:
    """They have no names, so a killed worker leaves nobody's files on its disk."""
    with ExitStack() as stack:
        yield [stack.enter_context(TemporaryFile()) for _ in range(count)]
