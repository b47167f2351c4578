"""Pictures as phones, cameras and editors save them."""

import io
import json
import struct
from tempfile import TemporaryFile

import pytest
from PIL import ExifTags, Image, ImageCms, ImageFile, PngImagePlugin

from fanfold_server.media.transcode import children, encode_image, formats
from fanfold_server.media.transcode.children import BadFile
from tests.media.support import HDR_BARS, assert_tone_mapped, bars, opened, picture


def saved(image, image_format, **options):
    image.save(encoded := io.BytesIO(), image_format, **options)
    return encoded.getvalue()


def type_of(data):
    with TemporaryFile(buffering=0) as file:
        file.write(data)
        return formats.content_type_of(file)


def test_a_format_is_told_by_its_content():
    avif, heic = picture("AVIF"), picture("HEIF")
    for data, content_type in [
        *((picture(it), f"image/{it.lower()}") for it in ("JPEG", "PNG", "GIF", "WEBP", "AVIF")),
        (heic, "image/heic"),
        (heic[:8] + b"mif1" + heic[12:], "image/heic"),
        (avif[:8] + b"mif1" + avif[12:], "image/avif"),
    ]:
        assert type_of(data) == content_type
    for data in [b"", b"<svg/>", b"#EXTM3U\n", *map(picture, ("TIFF", "BMP", "EPS", "JPEG2000"))]:
        with pytest.raises(BadFile):
            type_of(data)


@pytest.mark.parametrize("image_format", ["HEIF", "AVIF"])
def test_a_heic_or_avif_photo_is_upright_and_has_no_location(encode, image_format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = b"private"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    extras = {"exif": exif.tobytes(), "xmp": b"private", "icc_profile": profile}
    sent = saved(bars(["red", "lime", "blue"]), image_format, **extras)
    assert b"private" in sent and b"irot" in sent

    result, image, thumbnail = encode(sent, type_of(sent))

    assert result == {"width": 64, "height": 96}
    for served in (image, thumbnail):
        assert opened(served).getpixel((32, 16)) == pytest.approx((255, 0, 0), abs=8)
        assert b"private" not in served and not opened(served).getexif()
        assert opened(served).info["icc_profile"] == profile


@pytest.mark.parametrize("image_format", ["HEIF", "AVIF"])
def test_a_cut_out_stays_clear_and_half_a_file_is_corrupt(encode, image_format):
    sent = picture(image_format, mode="RGBA", color=(0, 0, 0, 0))

    assert opened(encode(sent, type_of(sent))[1]).getpixel((0, 0))[3] == 0
    assert encode(sent[:-30], type_of(sent))[0] == {"failure": "corrupt"}


@pytest.mark.parametrize("transfer", HDR_BARS)
@pytest.mark.parametrize("image_format", ["HEIF", "AVIF"])
def test_an_hdr_photo_is_tone_mapped(encode, image_format, transfer):
    sent = saved(bars(HDR_BARS[transfer]), image_format, quality=95)
    at = sent.index(b"colrnclx") + 8
    sent = sent[:at] + struct.pack(">HH", 9, transfer) + sent[at + 4 :]

    assert_tone_mapped(opened(encode(sent, type_of(sent))[1]))


def test_only_the_main_picture_of_a_burst_or_a_motion_photo_is_served(encode):
    others = {"save_all": True, "append_images": [Image.new("RGB", (128, 128), "red")]}
    for sent, width in [
        (picture("MPO", **others), 64),
        (picture() + b"\0\0\0\x18ftypmp42 and a clip", 64),
        (picture("HEIF", **others), 64),
        (picture("HEIF", **others, primary_index=1), 128),
    ]:
        result, image, _ = encode(sent, type_of(sent))
        assert result["width"] == width and getattr(opened(image), "n_frames", 1) == 1


@pytest.mark.parametrize("image_format", ["AVIF", "PNG", "WEBP"])
def test_an_animation_of_any_format_moves(encode, image_format):
    red = Image.new("RGB", (64, 48), "red")
    sent = picture(image_format, save_all=True, append_images=[red], duration=70, loop=0)

    served = opened(encode(sent, type_of(sent))[1])

    served.seek(1)
    assert served.convert("RGB").getpixel((9, 9)) == pytest.approx((255, 0, 0), abs=8)
    assert (served.n_frames, served.info["duration"], served.info["loop"]) == (2, 70, 0)


@pytest.mark.parametrize(
    ("image_format", "sent", "served"),
    [
        ("PNG", (1_080, 12_000), (1_080, 12_000)),
        ("JPEG", (20_000, 100), (20_000, 100)),
        ("PNG", (100, 32_766), (50, 16_383)),
    ],
)
def test_a_long_picture_keeps_its_short_side_as_far_as_its_format_allows(
    encode, image_format, sent, served
):
    data = picture(image_format, sent, "L", 128)

    assert opened(encode(data, type_of(data), max_pixels=64_000_000)[1]).size == served


@pytest.mark.parametrize(
    ("sent", "served"), [((9_248, 6_936), (4_624, 3_468)), ((12_000, 9_000), (4_729, 3_547))]
)
async def test_a_huge_photo_is_decoded_at_a_reduced_scale(tmp_path, sent, served):
    """A whole decode would take 4 bytes a pixel."""
    (tmp_path / "source").write_bytes(picture(size=sent))
    paths = [str(tmp_path / name) for name in ("source", "image", "thumbnail")]
    script = children.script("encode_image.py", "image/jpeg", "image/jpeg", 64_000_000, *paths)
    limited = "sh", "-c", f'ulimit -d {sent[0] * sent[1] * 4 >> 10} && exec "$@"', "sh"

    printed = await children.run([*limited, *script], 120, 64 << 20)

    assert tuple(json.loads(printed).values()) == served


@pytest.mark.parametrize("image_format", ["JPEG", "HEIF", "AVIF", "PNG", "WEBP", "GIF"])
def test_a_picture_past_its_limit_is_refused_before_it_is_decoded(
    encode, monkeypatch, image_format
):
    sent = picture(image_format, (128, 128))
    limit = 128 * 128 // (4 if image_format in encode_image.PHOTO_FORMATS else 1)
    assert "width" in encode(sent, type_of(sent), max_pixels=limit)[0]

    monkeypatch.delattr(ImageFile.ImageFile, "load_prepare")
    assert encode(sent, type_of(sent), max_pixels=limit - 1)[0] == {"failure": "too_large"}


def linear_grey_profile():
    """The least that a grey ICC profile needs: a white point, and a curve with a gamma of 1."""
    d50 = struct.pack(">3i", 63_190, 65_536, 54_061)
    header = struct.pack(
        ">I4x4s4s4s4s12x4s28x", 188, b"\2\x10\0\0", b"mntr", b"GRAY", b"XYZ ", b"acsp"
    )
    tags = struct.pack(">I4sII4sII", 2, b"wtpt", 156, 20, b"kTRC", 176, 12)
    return (header + d50).ljust(128, b"\0") + tags + b"XYZ \0\0\0\0" + d50 + b"curv" + bytes(8)


def test_a_profile_that_cannot_be_served_is_applied_and_a_damaged_one_is_ignored(encode):
    for profile, level in [(linear_grey_profile(), 188), (linear_grey_profile()[:140], 128)]:
        sent = picture("PNG", mode="LA", color=(128, 200), icc_profile=profile)

        served = opened(encode(sent, "image/png")[1])

        assert served.getpixel((0, 0)) == pytest.approx((level, level, level, 200), abs=3)
        assert not served.info.get("icc_profile")


def test_an_editors_long_history_does_not_fail_a_png(encode):
    (history := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", "x" * (2 << 20), zip=True)

    assert encode(picture("PNG", pnginfo=history), "image/png")[0].get("width") == 64
