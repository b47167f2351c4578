"""Wires the parts that need the `media` extra. It is imported only where a bucket is set."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing, nullcontext
from dataclasses import dataclass
from importlib.util import find_spec

# Only a child process decodes images. This finds at start-up that it could not.
import PIL  # noqa: F401

from fanfold_server.api import webhook
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.queues import Queue
from fanfold_server.infra.settings import Settings
from fanfold_server.media.bucket import Bucket
from fanfold_server.media.jobs import MediaJobs
from fanfold_server.media.moderation import ModerationHook
from fanfold_server.media.processing import Processing
from fanfold_server.media.transcode.videos import Videos
from fanfold_server.media.writes import UploadWrites
from fanfold_server.posts import attachments
from fanfold_server.posts.cache import Posts

# With it, an upload's URLs fit the room that a post sets aside for them.
_MAX_CDN_URL_BYTES = 200


@dataclass(frozen=True)
class Media:
    bucket: Bucket
    hook: ModerationHook | None
    cdn_url: str
    settings: Settings

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings) -> AsyncIterator["Media"]:
        """It does not call the bucket, so feeds can start while that is down."""
        assert settings.s3_bucket
        if not settings.cdn_url or len(settings.cdn_url.encode()) > _MAX_CDN_URL_BYTES:
            raise SetupError(f"s3_bucket needs a cdn_url, of at most {_MAX_CDN_URL_BYTES} bytes")
        url = settings.moderation_url
        hook = ModerationHook(url.get_secret_value(), settings) if url else None
        with closing(await asyncio.to_thread(Bucket, settings.s3_bucket, settings)) as bucket:
            yield cls(bucket, hook, settings.cdn_url.rstrip("/"), settings)

    async def jobs(self, database: Database, posts: Posts, will_run: bool) -> MediaJobs:
        settings, videos = self.settings, Videos(self.settings)
        # Found and not imported, so that its libraries are loaded only by the child.
        if will_run and not find_spec("pillow_heif"):
            raise SetupError("pillow-heif is missing: in Fanfold's folder, pip install '.[media]'")
        at_once = {Queue.CHECK: settings.media_checks, Queue.TRANSCODE: settings.media_transcodes}
        decodes = any(at_once.get(queue) for queue in settings.worker_lanes or at_once)
        if will_run and settings.max_video_mb and decodes:
            await videos.require_ffmpeg()
        processing = Processing(database, self.bucket, self.hook, videos, self.cdn_url, settings)

        async def update_post(position: int) -> None:
            async with database.transaction() as connection:
                await attachments.update_post(connection, position)
            await posts.show_edits([position])

        return MediaJobs(database, update_post, self.bucket, processing, settings)

    def taking_events(self, uploads: UploadWrites) -> AbstractAsyncContextManager[None]:
        listen = self.settings.bucket_events_listen
        return webhook.listening(listen, uploads, self.settings) if listen else nullcontext()
