"""The child process that encodes images, and the limits on any child."""

import struct
import sys
from tempfile import TemporaryFile

import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps

from fanfold_server.media.transcode import children, encode_image
from fanfold_server.media.transcode.children import BadFile, ChildFailed
from fanfold_server.media.transcode.colours import Colours
from tests.media.support import opened, picture


def animation(frames):
    rest = [Image.new("RGB", (64, 48), (40 * n, 0, 0)) for n in range(1, frames)]
    return picture("GIF", save_all=True, append_images=rest, duration=70, loop=0)


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP"])
def test_a_photo_is_turned_upright_and_keeps_nothing_but_its_colours(encode, image_format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = b"private"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    extras = {"exif": exif, "comment": "private", "xmp": b"private", "icc_profile": profile}
    sent = picture(image_format, (1280, 320), **extras) + b"private"

    result, image, thumbnail = encode(sent, f"image/{image_format.lower()}")

    assert result == {"width": 320, "height": 1280}
    assert (opened(image).size, opened(thumbnail).size) == ((320, 1280), (160, 640))
    for served in (image, thumbnail):
        assert b"private" not in served and not opened(served).getexif()
        assert opened(served).info["icc_profile"] == profile


@pytest.mark.parametrize("orientation", range(10))
def test_every_orientation_is_turned_as_pillow_turns_it(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    sent = opened(picture("PNG", (3, 2), exif=exif))
    sent.putpixel((0, 0), (255, 0, 0))

    turned = encode_image._bare(sent, Colours(sent, b""), longest_side=3)

    assert turned.tobytes() == ImageOps.exif_transpose(sent).tobytes()


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP"])
def test_damaged_metadata_does_not_fail_a_sound_photo(encode, image_format):
    sideways = struct.pack("<HHII", ExifTags.Base.Orientation, 3, 1, 6)
    text_for_a_number = struct.pack("<HHI4s", ExifTags.Base.XResolution, 2, 3, b"72")
    odd = b"II*\0" + struct.pack("<IH", 8, 2) + sideways + text_for_a_number + bytes(4)

    for exif, width in [(odd, 48), (b"no EXIF at all", 64)]:
        sent = picture(image_format, exif=b"Exif\0\0" + exif)
        assert encode(sent, f"image/{image_format.lower()}")[0].get("width") == width


def test_transparency_deep_greys_and_cmyk_survive(encode):
    clear = encode(picture("PNG", mode="RGBA", color=(0, 0, 0, 0)), "image/png")[1]
    grey = encode(picture("PNG", mode="I;16", color=32_896), "image/png")[1]
    red = encode(picture(mode="CMYK", color=(0, 255, 255, 0)), "image/jpeg")[1]

    assert opened(clear).getpixel((0, 0))[3] == 0
    assert opened(grey).getpixel((0, 0)) == pytest.approx((128, 128, 128), abs=3)
    assert opened(red).getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=3)


def test_an_animation_keeps_its_frames_and_has_a_still_thumbnail(encode):
    _, image, thumbnail = encode(animation(3), "image/gif")

    (served := opened(image)).load()
    assert (served.n_frames, served.info["duration"], served.info["loop"]) == (3, 70, 0)
    assert opened(thumbnail).n_frames == 1


def test_pixels_are_counted_over_all_frames(encode):
    assert "width" in encode(animation(3), "image/gif", max_pixels=3 * 64 * 48)[0]
    assert encode(animation(4), "image/gif", max_pixels=3 * 64 * 48)[0] == {"failure": "too_large"}
    for size in [(101, 100), (3_000, 3_000)]:
        bomb = picture("PNG", size, mode="1", color=0)
        assert encode(bomb, "image/png", max_pixels=10_000)[0] == {"failure": "too_large"}


@pytest.mark.parametrize("sent", [b"<svg/>", picture()[:-20], picture("PNG")], ids=len)
def test_what_is_not_a_whole_jpeg_is_corrupt(encode, sent):
    assert encode(sent, "image/jpeg")[0] == {"failure": "corrupt"}


async def test_a_child_is_held_to_its_time_and_output_and_gets_no_secret(monkeypatch):
    monkeypatch.setenv("FANFOLD_S3_SECRET_KEY", "secret")
    with TemporaryFile() as output:
        for command, seconds, failure in [
            (["tail", "-f", "/dev/null"], 0.05, "timed_out"),
            (["cp", "/dev/zero", output], 30, "too_large"),
            (["false"], 30, "corrupt"),
            (["sh", "-c", "exit 255"], 30, "corrupt"),
        ]:
            with pytest.raises(BadFile) as bad:
                await children.run(command, seconds)
            assert bad.value.failure == failure

    assert b"FANFOLD" not in await children.run(["env"], 30)


async def test_a_child_that_is_killed_or_missing_is_not_the_files_fault():
    for command in (["sh", "-c", "kill -9 $$"], ["no-such-program"]):
        with pytest.raises(ChildFailed):
            await children.run(command, 30)


async def test_a_signal_to_the_whole_service_is_not_taken_for_a_bad_file():
    as_ffmpeg_does = """
import os, signal
for stop in (signal.SIGTERM, signal.SIGINT):
    signal.signal(stop, lambda *_: os._exit(255))
    os.kill(os.getpid(), stop)
print("finished")
"""
    assert await children.run([sys.executable, "-c", as_ffmpeg_does], 30) == b"finished\n"
