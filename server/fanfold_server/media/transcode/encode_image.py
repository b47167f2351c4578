"""A script: encode_image.py TYPE SERVED_TYPE MAX_PIXELS SOURCE IMAGE THUMBNAIL

It encodes both anew from the pixels, so nothing else of the source is served but its colour
profile. It prints JSON: the image's `width` and `height`, or a `failure`.
"""

import io
import json
import math
import signal
import sys
import warnings
from pathlib import Path
from typing import Any

import pillow_heif
from PIL import ExifTags, Image, ImageSequence, PngImagePlugin

from fanfold_server.media.transcode.colours import Colours

# A limit on area leaves a long screenshot or a panorama its short side.
IMAGE_PIXELS = 4_096 * 4_096
# The most that each served format can hold.
LONGEST_SIDES = {"JPEG": 65_500, "WEBP": 16_383}
THUMBNAIL_SIDE = 640
MAX_FRAMES = 1_000
QUALITY = 85
# Cameras save these, with up to 200 million pixels. A still one may have this many times the limit.
PHOTO_FORMATS, PHOTO_ALLOWANCE = ("JPEG", "HEIF", "AVIF"), 4
# The further pictures in these are previews, depth maps and bursts, and are left out.
STILL_FORMATS = ("JPEG", "HEIF")
# By EXIF orientation.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# An embedded thumbnail need not show the same picture.
pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# An editor's history can pass Pillow's 1 MiB for a chunk. Its limit on all chunks still holds.
PngImagePlugin.MAX_TEXT_CHUNK = 16 << 20


def encode(
    source: bytes, source_format: str, served_format: str, max_pixels: int
) -> tuple[bytes, bytes, tuple[int, int]]:
    # Pillow checks the header against this, and only warns up to twice as many.
    Image.MAX_IMAGE_PIXELS = max_pixels * (PHOTO_ALLOWANCE if source_format in PHOTO_FORMATS else 1)
    warnings.simplefilter("error", Image.DecompressionBombWarning)
    longest_side = LONGEST_SIDES[served_format]
    with Image.open(io.BytesIO(source), formats=[source_format]) as image:
        colours = Colours(image, source)
        # A GIF with no count plays once. An AVIF's count is not known, and most loop.
        loops = image.info.get("loop", int(source_format != "AVIF"))
        if source_format not in STILL_FORMATS and getattr(image, "is_animated", False):
            frames, durations = _frames(image, colours, longest_side, max_pixels)
        else:
            _decode_no_more_than_needed(image, longest_side, max_pixels)
            frames, durations = [_bare(image, colours, longest_side)], []
    first, *rest = frames
    options: dict[str, Any] = {"quality": QUALITY, "icc_profile": colours.served_profile}
    motion = {"save_all": True, "append_images": rest, "duration": durations, "loop": loops}
    full = _saved(first, served_format, options | (motion if rest else {}))
    size = first.size
    first.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    return full, _saved(first, served_format, options), size


def _decode_no_more_than_needed(image: Image.Image, longest_side: int, max_pixels: int) -> None:
    """A JPEG can be decoded at a half, a quarter or an eighth of its size. The others ignore it."""
    width, height = _fitted(image.size, longest_side)
    if image.width * image.height > max_pixels:
        width, height = min(width, image.width // 2), min(height, image.height // 2)
    image.draft(None, (max(1, width), max(1, height)))


def _frames(
    image: Image.Image, colours: Colours, longest_side: int, max_pixels: int
) -> tuple[list[Image.Image], list[int]]:
    frames: list[Image.Image] = []
    durations, pixels = [], 0
    for frame in ImageSequence.Iterator(image):
        pixels += frame.width * frame.height
        if pixels > max_pixels or len(frames) == MAX_FRAMES:
            raise Image.DecompressionBombError
        frames.append(_bare(frame, colours, longest_side))
        # WebP gives a frame's duration only once it is decoded.
        durations.append(int(frame.info.get("duration") or 100))
    return frames, durations


def _bare(frame: Image.Image, colours: Colours, longest_side: int) -> Image.Image:
    """A copy that is upright, no larger than is served, and has no metadata."""
    frame.load()
    turn = _turn(frame)
    if frame.mode.startswith("I"):
        # Converting 16 bits would clip them.
        frame = frame.point(lambda value: value / 257).convert("L")
    if frame.mode in ("1", "P", "PA", "RGBa") or "transparency" in frame.info:
        # A palette's indexes cannot be averaged, nor can a colour that stands for clear.
        frame = frame.convert("RGBA" if frame.has_transparency_data else "RGB")
    # Before the other steps, since each makes a copy.
    frame = frame.resize(_fitted(frame.size, longest_side), reducing_gap=1.5)
    frame = colours.in_rgb(frame)
    if turn is not None:
        frame = frame.transpose(turn)
    frame.info = {}
    return frame


def _fitted(size: tuple[int, int], longest_side: int) -> tuple[int, int]:
    width, height = size
    scale = min(1, math.sqrt(IMAGE_PIXELS / (width * height)), longest_side / max(size))
    return max(1, int(width * scale)), max(1, int(height * scale))


def _turn(frame: Image.Image) -> Image.Transpose | None:
    """Damaged metadata must not fail sound pixels, as it does in Pillow's `exif_transpose`."""
    try:
        return TURNS.get(frame.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:
        return None


def _saved(image: Image.Image, image_format: str, options: dict[str, Any]) -> bytes:
    image.save(encoded := io.BytesIO(), image_format, **options)
    return encoded.getvalue()


def main(source_type: str, served_type: str, max_pixels: str, *paths: str) -> dict[str, object]:
    source, image, thumbnail = map(Path, paths)
    source_format, served_format = (
        it.removeprefix("image/").replace("heic", "heif").upper()
        for it in (source_type, served_type)
    )
    # The disk is used outside the `try`, so that its failures are not blamed on the file.
    sent = source.read_bytes()
    try:
        full, small, (width, height) = encode(sent, source_format, served_format, int(max_pixels))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning, MemoryError):
        return {"failure": "too_large"}
    except Exception:
        return {"failure": "corrupt"}
    image.write_bytes(full)
    thumbnail.write_bytes(small)
    return {"width": width, "height": height}


if __name__ == "__main__":
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    print(json.dumps(main(*sys.argv[1:])))
