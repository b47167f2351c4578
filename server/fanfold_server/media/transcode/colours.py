"""Keeps a picture looking the same in RGB. It runs in the child that encodes images."""

import io
from contextlib import suppress

import pillow_heif
from PIL import Image, ImageCms, ImageFilter

from fanfold_server.media.transcode import tone_mapping

_MAX_PROFILE_BYTES = 1 << 16
_MOST_POINTS = 65


class Colours:
    def __init__(self, image: Image.Image, source: bytes) -> None:
        self._profile: bytes = image.info.get("icc_profile") or b""
        self._table = None
        if image.format in ("HEIF", "AVIF") and not self._profile:
            self._table = _table_for(source)
        # A grey or CMYK profile would not describe RGB pixels, so it is applied and not served.
        is_served = self._profile[16:20] == b"RGB " and len(self._profile) <= _MAX_PROFILE_BYTES
        self.served_profile = self._profile if is_served else b""

    def in_rgb(self, frame: Image.Image) -> Image.Image:
        """RGBA if it has transparency."""
        alpha = frame.getchannel("A") if frame.mode in ("LA", "RGBA") else None
        if self._profile and not self.served_profile:
            # A damaged profile must not fail sound pixels.
            with suppress(ImageCms.PyCMSError, OSError):
                frame = self._in_srgb(frame.convert(frame.mode.removesuffix("A")))
        frame = frame.convert("RGB")
        if self._table:
            frame = frame.filter(self._table)
        if alpha:
            frame.putalpha(alpha)
        return frame

    def _in_srgb(self, frame: Image.Image) -> Image.Image:
        own = ImageCms.ImageCmsProfile(io.BytesIO(self._profile))
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(frame, own, srgb, outputMode="RGB") or frame


def _table_for(source: bytes) -> ImageFilter.Color3DLUT | None:
    """HEIC and AVIF can name their colours by number. Pillow does not say what an AVIF names."""
    try:
        named = pillow_heif.open_heif(source).info["nclx_profile"]
    except Exception:
        return None
    transfer, primaries = named["transfer_characteristics"], named["color_primaries"]
    if not tone_mapping.is_needed(transfer, primaries):
        return None
    # PQ is steep, and Pillow's way of blending between points would darken its greys.
    points = _MOST_POINTS if transfer == tone_mapping.PQ else tone_mapping.POINTS_A_SIDE
    table = tone_mapping.table(transfer, primaries, points)
    return ImageFilter.Color3DLUT(points, [level for colour in table for level in colour])
