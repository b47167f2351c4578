"""`make media-bench`: how long a 30-second 720p clip takes to be ready in a follower's feed."""

import argparse
import os
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from fanfold import Client
from fanfold.v1 import feed_pb2 as pb
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.launcher import own_server
from fanfold_loadtest.media.clips import record
from fanfold_loadtest.media.seaweed import running_seaweed
from fanfold_server.infra.telemetry.logs import configure_logs

_AS_A_PHONE_RECORDS = ("-c:v", "libx264", "-preset", "veryfast", "-b:v", "8M", "-c:a", "aac")
_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 900


def time_one(client: Client, clip: Path) -> tuple[float, float]:
    """The seconds from CreateUpload until the follower's feed has the poster, and the video."""
    started, poster_seconds = time.monotonic(), 0.0
    upload = client.upload_file("harbour", clip, wait_seconds=0)
    post_id = client.create_post("harbour", attachments=[upload.attachment]).post.post_id
    while time.monotonic() - started < _PATIENCE_SECONDS:
        time.sleep(_POLL_SECONDS)
        items = client.get_home_feed("reader", page_size=1).items
        seconds = time.monotonic() - started
        for video in (it.post.attachments[0] for it in items if it.post.post_id == post_id):
            if video.failure:
                raise CannotRun(f"the clip failed: {pb.UploadFailure.Name(video.failure)}")
            if video.thumbnail_url:
                poster_seconds = poster_seconds or seconds
            if video.url:
                return poster_seconds, seconds
    raise CannotRun("the clip never became ready")


def measure(folder: Path, clip: Path | None, rounds: int) -> None:
    with running_seaweed(folder) as seaweed:
        clip = clip or record(
            seaweed.programs, folder / "clip.mp4", 30, "1280x720", *_AS_A_PHONE_RECORDS
        )
        print(f"A clip of {clip.stat().st_size / 1e6:.1f} MB, on {os.cpu_count()} cores")
        with (
            own_server(folder / "data", folder / "server.log", **seaweed.settings()) as address,
            Client(address) as client,
        ):
            client.follow("reader", "harbour")
            times = [time_one(client, clip) for _ in range(rounds)]
    for name, seconds in zip(("Poster", "Video"), zip(*times, strict=True), strict=True):
        spread = f"{min(seconds):.1f} to {max(seconds):.1f}"
        print(f"{name} in the feed: median {statistics.median(seconds):.1f} s ({spread})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clip", type=Path, help="a video of your own, for the generated one")
    parser.add_argument("--rounds", type=int, choices=range(1, 101), default=3, metavar="N")
    arguments = parser.parse_args()
    configure_logs(for_people=True)
    try:
        with TemporaryDirectory(prefix="fanfold-media-") as folder:
            measure(Path(folder), arguments.clip, arguments.rounds)
    except (CannotRun, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
