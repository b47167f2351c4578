import os
import socket
from contextlib import closing

import pytest
from PIL import Image

from fanfold_loadtest.media.clips import record
from fanfold_loadtest.media.seaweed import running_seaweed
from fanfold_server.media.model import SERVED_TYPES
from fanfold_server.media.transcode import encode_image
from tests.media.support import Uploader, running_hook

# boto3 must never look for credentials beyond this machine.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    with running_seaweed(tmp_path_factory.mktemp("seaweed")) as seaweed:
        yield seaweed


@pytest.fixture(scope="session")
def s3(seaweed):
    with closing(seaweed.client()) as client:
        yield client


@pytest.fixture
def objects(s3, seaweed):
    """Gives the keys that the bucket holds for an upload, with ID in place of its ID."""

    def of(upload_id):
        listed = s3.list_objects_v2(Bucket=seaweed.settings()["s3_bucket"]).get("Contents", [])
        keys = [it["Key"] for it in listed if upload_id in it["Key"]]
        return sorted(key.replace(upload_id, "ID") for key in keys)

    return of


@pytest.fixture(scope="session")
def clip(seaweed, tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / "clip.mp4"
    options = "-movflags", "+faststart", "-metadata", "location=+51.5-000.1/"
    return record(seaweed.programs, path, 2, "320x180", *options)


@pytest.fixture
def start(site, seaweed):
    async def uploader_on_a_new_server(events=False, **changes):
        return Uploader(await site.start(**seaweed.settings(events) | changes))

    return uploader_on_a_new_server


@pytest.fixture
async def hook():
    async with running_hook() as hook:
        yield hook


@pytest.fixture
def encode(tmp_path, monkeypatch):
    """Gives the script's result, the image and the thumbnail."""
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
    paths = [tmp_path / name for name in ("source", "image", "thumbnail")]

    def run(data, content_type, max_pixels=10_000_000):
        for path, content in zip(paths, (data, b"", b""), strict=True):
            path.write_bytes(content)
        served = SERVED_TYPES[content_type]
        result = encode_image.main(content_type, served, str(max_pixels), *map(str, paths))
        return result, paths[1].read_bytes(), paths[2].read_bytes()

    return run


@pytest.fixture
def bucket_down():
    """Settings for a bucket that refuses connections. Signing a URL does not need it."""
    with socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        yield {
            "s3_bucket": "bucket",
            "s3_endpoint": f"http://127.0.0.1:{never_listening.getsockname()[1]}",
            "s3_access_key": "access",
            "s3_secret_key": "secret",
            "cdn_url": "https://cdn.example",
            "max_video_mb": 0,
        }
