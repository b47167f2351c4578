"""The steps of `upload_file` that are not RPCs."""

import mimetypes
import time
import urllib.error
import urllib.request
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from fanfold.v1 import feed_pb2 as feed

_SILENCE_SECONDS = 60
_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 1
# Some Pythons and systems lack these, or have other names for them.
_TYPES = {
    **dict.fromkeys((".heic", ".heif", ".hif"), "image/heic"),
    **dict.fromkeys((".m4v", ".3gp", ".3g2"), "video/mp4"),
    **dict.fromkeys((".jfif", ".mpo"), "image/jpeg"),
    ".apng": "image/png",
    ".avif": "image/avif",
    ".webp": "image/webp",
    ".mkv": "video/x-matroska",
}


class LocalFile(NamedTuple):
    path: Path
    content_type: str
    size_bytes: int

    @classmethod
    def at(cls, given: str | PathLike[str], content_type: str) -> "LocalFile":
        path = Path(given)
        suffix = path.suffix.lower()
        known = content_type or _TYPES.get(suffix) or mimetypes.guess_type(f"file{suffix}")[0]
        if not known:
            raise ValueError("the file's extension does not tell its content_type")
        return cls(path, known, path.stat().st_size)

    def send(self, created: feed.CreateUploadResponse) -> None:
        """Raises OSError, whose text leaves out the URL: that is a credential."""
        if not created.url:
            return
        if not created.url.startswith(("http://", "https://")):
            raise OSError("the upload's URL is not HTTP")
        with self.path.open("rb") as body:
            request = urllib.request.Request(created.url, body, dict(created.headers), method="PUT")
            try:
                urllib.request.urlopen(request, timeout=_SILENCE_SECONDS).close()
            except urllib.error.HTTPError as refusal:
                refusal.close()
                raise OSError(f"the bucket refused the file, with HTTP {refusal.code}") from None


class Wait:
    """Paces the polls of an upload."""

    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self._pause = _FIRST_PAUSE_SECONDS

    def next_pause(self, upload: feed.Upload) -> float:
        """0 when there is no more to wait for, or no more time."""
        if upload.state not in (feed.UPLOAD_STATE_WAITING, feed.UPLOAD_STATE_CHECKING):
            return 0
        self._pause = min(self._pause * 1.25, _LONGEST_PAUSE_SECONDS)
        return max(0, min(self._pause, self._deadline - time.monotonic()))
