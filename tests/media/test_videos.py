"""Clips as phones and browsers save them, on a real ffmpeg and with no server."""

import json
import subprocess
import tempfile
from tempfile import TemporaryFile
from typing import NamedTuple

import pytest
from PIL import Image

from fanfold_loadtest.media.seaweed import PROGRAMS
from fanfold_server.infra.embedded.binaries import fetched_programs
from fanfold_server.infra.settings import Settings
from fanfold_server.media.transcode import formats
from fanfold_server.media.transcode.children import BadFile
from fanfold_server.media.transcode.videos import Videos
from tests.media.support import HDR_BARS, NEEDS_SEAWEED, assert_tone_mapped, bars, opened

pytestmark = NEEDS_SEAWEED
SOUND = ("-f", "lavfi", "-i", "sine")
VP8 = ("-c:v", "libvpx", "-deadline", "realtime")


def moving(size, rate=30):
    return "-f", "lavfi", "-i", f"testsrc=size={size}:rate={rate}"


class Served(NamedTuple):
    poster: Image.Image
    last_frame: Image.Image
    streams: list
    seconds: float


class Studio:
    def __init__(self, folder):
        self._folder = folder
        self._programs = fetched_programs(PROGRAMS)
        self._videos = Videos(Settings(ffmpeg_dir=self._programs, video_preset="ultrafast"))

    def make(self, name, *options):
        self._run("ffmpeg", "-y", *options, self._folder / name)
        return self._folder / name

    async def serve(self, path):
        served = self._folder / "served.mp4"
        with path.open("rb") as source, TemporaryFile() as poster, served.open("w+b") as video:
            content_type = formats.content_type_of(source)
            early = await self._videos.poster(content_type, source, poster)
            final = await self._videos.transcode(content_type, source, video, early)
            poster.seek(0)
            still = opened(poster.read())
        shown = "-of", "json", "-show_streams", "-show_frames", "-read_intervals", "%+#1"
        found = json.loads(self._run("ffprobe", *shown, served))
        assert "Mastering" not in str(found) and "Content light" not in str(found)
        last = self.make("last.png", "-i", served, "-update", "1")
        frame = opened(last.read_bytes())
        assert still.size == frame.size == (final.width, final.height)
        return Served(still, frame, found["streams"], final.duration_ms / 1000)

    def _run(self, program, *options):
        return subprocess.check_output([self._programs / program, "-v", "error", *options])


@pytest.fixture
def studio(tmp_path):
    return Studio(tmp_path)


@pytest.mark.parametrize("transfer", HDR_BARS)
async def test_hdr_video_is_tone_mapped(studio, tmp_path, monkeypatch, transfer):
    (awkward := tmp_path / "it's a: [folder], too").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(awkward))
    bars(HDR_BARS[transfer]).save(tmp_path / "bars.png")
    name = {16: "smpte2084", 18: "arib-std-b67"}[transfer]
    in_hdr = (
        "scale=out_color_matrix=bt2020:out_range=tv,format=yuv420p10le,"
        f"setparams=color_primaries=bt2020:color_trc={name}:colorspace=bt2020nc"
    )
    screen = "master-display=G(8500,39850)B(6550,2300)R(35400,14600)WP(15635,16450)L(10000000,1)"
    sent = studio.make(
        "hdr.mov",
        *("-loop", "1", "-i", tmp_path / "bars.png", "-t", "0.3", "-vf", in_hdr),
        *("-c:v", "libx265", "-x265-params", f"log-level=none:max-cll=1000,400:{screen}"),
    )

    served = await studio.serve(sent)

    assert_tone_mapped(served.poster)
    assert_tone_mapped(served.last_frame)
    tags = {served.streams[0][it] for it in ("color_space", "color_transfer", "color_primaries")}
    assert tags == {"bt709"} and served.streams[0]["pix_fmt"] == "yuv420p"


@pytest.mark.parametrize("levels", ["tv", "pc"])
async def test_ordinary_video_keeps_its_colours(studio, tmp_path, levels):
    colours = [(200, 40, 40), (40, 200, 40), (30, 30, 30)]
    bars(colours).save(tmp_path / "bars.png")
    tagged = f"scale=out_color_matrix=bt709:out_range={levels},format=yuv420p"
    sent = studio.make(
        "sdr.mp4", "-loop", "1", "-i", tmp_path / "bars.png", "-t", "0.3", "-vf", tagged
    )

    served = await studio.serve(sent)

    for picture in (served.poster, served.last_frame):
        for at, colour in enumerate(colours):
            assert picture.getpixel((32 * at + 16, 32)) == pytest.approx(colour, abs=6)


CLIPS = {
    "Safari's recording": (
        ("a.mp4", *moving("96x64"), *SOUND, "-movflags", "frag_keyframe+empty_moov"),
        (96, 64),
    ),
    "a late part of such a recording": (
        (
            *("a.mp4", *moving("96x64"), *SOUND, "-movflags", "empty_moov+frag_discont"),
            *("-output_ts_offset", "600", "-avoid_negative_ts", "disabled"),
        ),
        (96, 64),
    ),
    "Chrome's H.264 recording": (
        ("a.mkv", *moving("96x64"), *SOUND, "-c:a", "pcm_f32le", "-live", "1"),
        (96, 64),
    ),
    "a tab of an odd size, in VP9": (
        ("a.webm", *moving("97x63"), *SOUND, "-deadline", "realtime", "-live", "1"),
        (98, 64),
    ),
    "AV1": (
        ("a.webm", *moving("64x64", 5), *SOUND, "-c:v", "libaom-av1", "-cpu-used", "8"),
        (64, 64),
    ),
    "slow motion": (("a.mov", *moving("64x64", 240), *SOUND), (64, 64)),
    "an old phone's": (("a.3gp", *moving("176x144"), *SOUND, "-c:a", "aac"), (176, 144)),
    "ProRes": (
        ("a.mov", *moving("64x64", 5), *SOUND, "-c:v", "prores", "-c:a", "pcm_s24le"),
        (64, 64),
    ),
}


@pytest.mark.parametrize("kind", CLIPS)
async def test_a_clip_is_served_whole(studio, kind):
    options, size = CLIPS[kind]

    served = await studio.serve(studio.make(*options, "-t", "1"))

    assert served.poster.size == size and served.seconds == pytest.approx(1, abs=0.15)
    assert [it["codec_name"] for it in served.streams] == ["h264", "aac"]


async def test_8k_is_served_and_anything_larger_is_not(studio):
    def one_frame(size):
        flat = "-f", "lavfi", "-i", f"color=size={size}:rate=10"
        return studio.make("a.mp4", *flat, "-frames:v", "1", "-preset", "ultrafast")

    assert (await studio.serve(one_frame("7680x4320"))).poster.size == (1280, 720)
    with pytest.raises(BadFile) as bad:
        await studio.serve(one_frame("8192x4608"))
    assert bad.value.failure == "too_large"


async def test_a_recording_that_turns_midway_is_not_stretched(studio, tmp_path):
    for name, size in [("wide", "128x64"), ("tall", "64x128")]:
        studio.make(f"{name}.webm", "-f", "lavfi", "-i", f"color=white:{size}:d=1.5", *VP8)
    (parts := tmp_path / "parts").write_text("file wide.webm\nfile tall.webm\n")
    sent = studio.make("a.webm", "-f", "concat", "-i", parts, "-c", "copy", "-live", "1")

    frame = (await studio.serve(sent)).last_frame.convert("L")

    assert frame.size == (128, 64)
    assert frame.point(lambda level: level > 128).getbbox() == (48, 0, 80, 64)


async def test_only_accepted_codecs_are_decoded_and_other_streams_are_passed_over(studio, tmp_path):
    (captions := tmp_path / "a.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nRye\n")
    inputs = *moving("64x64"), *SOUND, "-i", captions, "-t", "1"
    all_streams = "-map", "0", "-map", "1", "-map", "1", "-map", "2"

    codecs = "-c:a:0", "alac", "-c:a:1", "aac", "-c:s", "mov_text", "-timecode", "01:00:00:00"
    spatial = studio.make("a.mov", *inputs, *all_streams, *codecs)
    spatial.write_bytes(spatial.read_bytes().replace(b"alac", b"apac"))

    for sent in (spatial, studio.make("a.mkv", *inputs)):
        assert [it["codec_name"] for it in (await studio.serve(sent)).streams] == ["h264", "aac"]

    for codec in [("-c:v", "huffyuv"), ("-c:a", "wavpack")]:
        with pytest.raises(BadFile) as bad:
            await studio.serve(studio.make("a.mkv", *inputs, *codec))
        assert bad.value.failure == "corrupt"
