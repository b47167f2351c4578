"""Posters and transcodes, by ffmpeg."""

import os
from typing import IO

from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings
from fanfold_server.media.model import Rendition, UploadFailure
from fanfold_server.media.transcode import children, video_filters
from fanfold_server.media.transcode.children import Argument, BadFile, ChildFailed
from fanfold_server.media.transcode.video_input import DEMUXERS, ENTRIES, Streams, only_input

POSTER_TYPE = "image/jpeg"

# 8K, with the padding that a decoder adds.
_MAX_SOURCE_PIXELS = 8_192 * 4_352
# Each thread of a decoder holds frames of its own, so above this there are only two.
_MANY_THREADS_PIXELS = 4_096 * 4_096
_VIDEO_KBPS = 3_000
_AUDIO_KBPS = 128
_THREADS = str(min(os.cpu_count() or 1, 8))
_MAX_POSTER_BYTES = 8 << 20
_SPARE_BYTES = 4 << 20
_SLACK_SECONDS = 0.5
_START_SECONDS = 60

_NO_METADATA = ["-map_metadata", "-1", "-map_chapters", "-1"]


class Videos:
    def __init__(self, settings: Settings) -> None:
        folder = settings.ffmpeg_dir.expanduser() if settings.ffmpeg_dir else None
        self._ffmpeg, self._ffprobe = (
            [str(folder / name) if folder else name, "-v", "error"]
            for name in ("ffmpeg", "ffprobe")
        )
        self._preset = settings.video_preset
        self._max_seconds = settings.max_video_seconds
        self._timeout_seconds = settings.media_timeout_seconds

    async def require_ffmpeg(self) -> None:
        """Without this, a build that lacks the encoder would find every video corrupt."""
        try:
            await children.run([*self._ffprobe, "-version"], _START_SECONDS)
            if b" libx264 " in await children.run([*self._ffmpeg, "-encoders"], _START_SECONDS):
                return
        except (BadFile, ChildFailed):
            pass
        raise SetupError(
            "videos need ffprobe, and ffmpeg with libx264: put them on PATH or set ffmpeg_dir, "
            "or set max_video_mb to 0"
        )

    async def poster(self, content_type: str, source: IO[bytes], poster: IO[bytes]) -> Rendition:
        """The poster has the size that the video will."""
        sent = await self._probe(DEMUXERS[content_type], source)
        if sent.width * sent.height > _MAX_SOURCE_PIXELS:
            raise BadFile(UploadFailure.TOO_LARGE)
        self._require_short_enough(sent)
        # The most typical of the first frames, since the very first is often black.
        async with video_filters.tone_mapped(sent.transfer, sent.primaries) as to_sdr:
            filters = f"{video_filters.FIT},thumbnail=30,{to_sdr},{video_filters.TO_JPEG}"
            options = ["-vf", filters, "-frames:v", "1", "-q:v", "3", "-f", "mjpeg"]
            await self._convert(sent, source, options, poster, _MAX_POSTER_BYTES)
        made = await self._probe("mjpeg", poster)
        duration_ms = round(sent.seconds * 1000)
        return Rendition(width=made.width, height=made.height, duration_ms=duration_ms)

    async def transcode(
        self, content_type: str, source: IO[bytes], video: IO[bytes], poster: Rendition
    ) -> Rendition:
        """To H.264 and AAC in an MP4 that can play while it downloads."""
        sent = await self._probe(DEMUXERS[content_type], source)
        # A file can understate its length, so one that reaches this cut is refused afterwards.
        cut_seconds = self._max_seconds + 2 * _SLACK_SECONDS
        options = [
            *(() if sent.sound is None else ("-map", f"0:{sent.sound}")),
            *("-t", str(cut_seconds), "-fpsmax", "60"),
            *("-c:v", "libx264", "-preset", self._preset, "-crf", "23"),
            *("-maxrate", f"{_VIDEO_KBPS}k", "-bufsize", f"{2 * _VIDEO_KBPS}k"),
            # A live recording's sound can step back in time, which the muxer would refuse.
            *("-af", "aresample=async=1"),
            *("-c:a", "aac", "-b:a", f"{_AUDIO_KBPS}k", "-ac", "2", "-ar", "48000"),
            *("-movflags", "+faststart", "-f", "mp4"),
        ]
        expected_bytes = (_VIDEO_KBPS + _AUDIO_KBPS) * 1000 / 8 * cut_seconds
        max_bytes = int(2 * expected_bytes) + _SPARE_BYTES
        size = poster.width, poster.height
        async with video_filters.tone_mapped(sent.transfer, sent.primaries) as to_sdr:
            filters = f"{video_filters.fill(*size)},{to_sdr},{video_filters.centre(*size)}"
            await self._convert(sent, source, ["-vf", filters, *options], video, max_bytes)
        made = await self._probe("mov", video)
        self._require_short_enough(made)
        # ffmpeg takes some truncated files for short ones.
        if made.seconds < 0.9 * poster.duration_ms / 1000 - _SLACK_SECONDS:
            raise BadFile(UploadFailure.CORRUPT)
        return poster._replace(duration_ms=round(made.seconds * 1000))

    def _require_short_enough(self, video: Streams) -> None:
        if video.seconds > self._max_seconds + _SLACK_SECONDS:
            raise BadFile(UploadFailure.TOO_LARGE)

    async def _convert(
        self,
        sent: Streams,
        source: IO[bytes],
        options: list[str],
        output: IO[bytes],
        max_bytes: int,
    ) -> None:
        decoder_threads = "2" if sent.width * sent.height > _MANY_THREADS_PIXELS else _THREADS
        command: list[Argument] = [
            *(*self._ffmpeg, "-nostdin", "-xerror", "-y", "-filter_threads", _THREADS),
            *("-threads", decoder_threads, "-max_pixels", str(_MAX_SOURCE_PIXELS)),
            *only_input(sent.demuxer, source),
            *("-map", f"0:{sent.picture}", *_NO_METADATA, "-threads", _THREADS, *options),
            output,
        ]
        await children.run(command, self._timeout_seconds, max_bytes)

    async def _probe(self, demuxer: str, file: IO[bytes]) -> Streams:
        command = [*self._ffprobe, "-of", "json", "-show_entries", ENTRIES]
        printed = await children.run([*command, *only_input(demuxer, file)], self._timeout_seconds)
        return Streams.from_ffprobe(demuxer, printed)
