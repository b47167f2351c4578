"""Tells a file's format from its first bytes, since its name and its declared type often lie.

The answer picks the one parser that may read the file.
"""

import os
import re
from typing import IO

from fanfold_server.media.model import UploadFailure
from fanfold_server.media.transcode.children import BadFile

_HEAD_BYTES = 256
_SIGNATURES = {
    rb"\xff\xd8\xff": "image/jpeg",
    rb"\x89PNG\r\n\x1a\n": "image/png",
    rb"GIF8[79]a": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"\x1a\x45\xdf\xa3.{,40}webm": "video/webm",
    rb"\x1a\x45\xdf\xa3": "video/x-matroska",
    # The first brand of an `ftyp` box. After a general one, a later brand may name the codec.
    rb"....ftyp(avi[fs]|m[is]f1(....){1,8}?avi[fs])": "image/avif",
    rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)": "image/heic",
    rb"....(ftypqt  |moov|mdat|wide|free|skip)": "video/quicktime",
    rb"....ftyp": "video/mp4",
}


def content_type_of(file: IO[bytes]) -> str:
    head = os.pread(file.fileno(), _HEAD_BYTES, 0)
    for signature, content_type in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return content_type
    raise BadFile(UploadFailure.CORRUPT)
