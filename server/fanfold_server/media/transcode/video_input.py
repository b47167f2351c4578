"""What ffmpeg may read of a video, and which of its streams are served."""

import json
from typing import IO, Any, NamedTuple

from fanfold_server.media.model import UploadFailure
from fanfold_server.media.transcode.children import Argument, BadFile

# The file's first bytes pick the demuxer. Left to guess, ffmpeg would obey a playlist.
DEMUXERS = {
    "video/mp4": "mov",
    "video/quicktime": "mov",
    "video/webm": "matroska",
    "video/x-matroska": "matroska",
}
# What `Streams.from_ffprobe` needs.
ENTRIES = (
    "stream=index,codec_type,codec_name,width,height,color_transfer,color_primaries"
    ":stream_disposition=attached_pic:format=start_time,duration"
)

# These containers can hold hundreds of codecs. Only those of phones, browsers, cameras, screen
# recorders and editors reach a decoder.
_VIDEO_CODECS = [
    *("h264", "hevc", "vp8", "vp9", "av1", "mpeg4", "mpeg2video", "h263", "mjpeg"),
    *("prores", "apv", "dnxhd", "qtrle", "png"),
]
_AUDIO_CODECS = [
    *("aac", "opus", "vorbis", "mp3", "mp2", "flac", "alac", "ac3", "eac3", "dts"),
    *("amr_nb", "amr_wb", "adpcm_ima_qt", "adpcm_ima_wav", "pcm_u8", "pcm_alaw", "pcm_mulaw"),
    *(f"pcm_{it}{order}" for it in ("s16", "s24", "s32", "f32") for order in ("le", "be")),
]
# The decoders that are not named after their codecs.
_OTHER_DECODERS = ["libdav1d", "libaom-av1", "mp3float", "dca", "amrnb", "amrwb"]
# Captions are not served, but ffprobe fails unless it may open a decoder for every stream.
_CAPTION_DECODERS = ["mov_text", "cc_dec", "srt", "subrip", "ass", "ssa", "webvtt", "text"]
_DECODERS = ",".join([*_VIDEO_CODECS, *_AUDIO_CODECS, *_OTHER_DECODERS, *_CAPTION_DECODERS])


def only_input(demuxer: str, file: IO[bytes]) -> list[Argument]:
    return [
        *("-protocol_whitelist", "file", "-format_whitelist", demuxer),
        *("-codec_whitelist", _DECODERS, "-f", demuxer, "-i", file),
    ]


class Streams(NamedTuple):
    demuxer: str
    # By index.
    picture: int
    sound: int | None
    width: int
    height: int
    transfer: str
    primaries: str
    # 0 if the file does not say, as with a browser's recording.
    seconds: float

    @classmethod
    def from_ffprobe(cls, demuxer: str, printed: bytes) -> "Streams":
        found = json.loads(printed)
        container, streams = found.get("format", {}), found.get("streams", [])
        streams = [it for it in streams if not it["disposition"]["attached_pic"]]
        picture = _first_usable(streams, "video", _VIDEO_CODECS)
        sound = _first_usable(streams, "audio", _AUDIO_CODECS)
        if not (picture and picture.get("width")):
            raise BadFile(UploadFailure.CORRUPT)
        # A recording's duration is when it ends, and a part of a longer one starts late.
        start = max(0, float(container.get("start_time", 0)))
        seconds = float(container.get("duration", 0)) - start
        return cls(
            demuxer,
            picture["index"],
            sound["index"] if sound else None,
            picture["width"],
            picture["height"],
            picture.get("color_transfer", ""),
            picture.get("color_primaries", ""),
            max(0, seconds),
        )


def _first_usable(streams: list[Any], kind: str, codecs: list[str]) -> Any:
    """None if there is no stream of that kind. A phone stores spatial sound, in a codec of its own,
    beside the same sound in AAC."""
    of_kind = [it for it in streams if it.get("codec_type") == kind]
    usable = [it for it in of_kind if it.get("codec_name") in codecs]
    if of_kind and not usable:
        raise BadFile(UploadFailure.CORRUPT)
    return usable[0] if usable else None
