"""A throwaway SeaweedFS on loopback, which checks signatures and stands in for the CDN too."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.fleet.daemon import Daemon
from fanfold_loadtest.fleet.ports import reserve_ports
from fanfold_server.infra.embedded.binaries import Bundle, fetched_programs

if TYPE_CHECKING:
    from types_boto3_s3 import S3Client

PROGRAMS = Bundle(
    "SeaweedFS and ffmpeg",
    "seaweedfs4-ffmpeg8",
    ("seaweedfs 4.*", "ffmpeg 8.* gpl*"),
    "Only the media tests and their measurement need them.",
)
_QUIET_BUCKET, _BUCKET_WITH_EVENTS = "quiet", "eventful"
_PORT_FLAGS = [
    f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]
_START_SECONDS = 90
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Seaweed:
    programs: Path
    endpoint: str
    access_key: str
    secret_key: str
    events_listen: str
    events_key: str

    def settings(self, events: bool = False) -> dict[str, str]:
        """For a server that uses a bucket which posts its events, or one which does not."""
        bucket = _BUCKET_WITH_EVENTS if events else _QUIET_BUCKET
        hearing = {
            "bucket_events_listen": self.events_listen,
            "bucket_events_keys": self.events_key,
        }
        return (hearing if events else {}) | {
            "s3_bucket": bucket,
            "s3_endpoint": self.endpoint,
            "s3_access_key": self.access_key,
            "s3_secret_key": self.secret_key,
            "cdn_url": f"{self.endpoint}/{bucket}",
            "ffmpeg_dir": str(self.programs),
        }

    def client(self) -> "S3Client":
        return boto3.Session(self.access_key, self.secret_key, region_name="us-east-1").client(
            "s3", endpoint_url=self.endpoint, config=Config(retries={"total_max_attempts": 1})
        )


@contextmanager
def running_seaweed(folder: Path) -> Iterator[Seaweed]:
    programs = fetched_programs(PROGRAMS)
    events_port, *free = reserve_ports(1 + len(_PORT_FLAGS))
    ports = dict(zip(_PORT_FLAGS, free, strict=True))
    seaweed = Seaweed(
        programs,
        endpoint=f"http://127.0.0.1:{ports['-s3.port']}",
        access_key=secrets.token_hex(8),
        secret_key=secrets.token_hex(16),
        events_listen=f"127.0.0.1:{events_port}",
        events_key=secrets.token_hex(16),
    )
    _configure(seaweed, folder)
    command = [
        *(programs / "weed", "server", "-dir=."),
        *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *("-master.volumeSizeLimitMB=256", "-volume.max=100", "-volume.minFreeSpace=0"),
        *("-s3", "-s3.config=s3.json", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0"),
        *(f"{flag}={port}" for flag, port in ports.items()),
    ]
    try:
        with Daemon(command, folder / "weed.log", {"HOME": str(folder)}) as daemon:
            _make_buckets(seaweed, daemon)
            yield seaweed
    finally:
        # SeaweedFS leaves sockets in /tmp, named by port, and has no flag to move them.
        for port in ports.values():
            for left in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                left.unlink(missing_ok=True)


def _configure(seaweed: Seaweed, folder: Path) -> None:
    keys = {"accessKey": seaweed.access_key, "secretKey": seaweed.secret_key}
    public = [f"Read:{bucket}/media/*" for bucket in (_QUIET_BUCKET, _BUCKET_WITH_EVENTS)]
    identities = [
        {"name": "fanfold", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]},
        {"name": "anonymous", "actions": public},
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    (folder / "notification.toml").write_text(
        f"""[notification.webhook]
enabled = true
endpoint = "http://{seaweed.events_listen}/"
bearer_token = "{seaweed.events_key}"
path_prefixes = ["/buckets/{_BUCKET_WITH_EVENTS}/incoming/"]
"""
    )


def _make_buckets(seaweed: Seaweed, daemon: Daemon) -> None:
    """It is ready once each bucket has stored an object."""
    deadline, wanted = time.monotonic() + _START_SECONDS, [_QUIET_BUCKET, _BUCKET_WITH_EVENTS]
    with closing(seaweed.client()) as client:
        while wanted:
            try:
                if wanted[-1] not in [it["Name"] for it in client.list_buckets()["Buckets"]]:
                    client.create_bucket(Bucket=wanted[-1])
                client.put_object(Bucket=wanted[-1], Key="ready", Body=b"ready")
                wanted.pop()
            except (BotoCoreError, ClientError):
                if not daemon.is_running or time.monotonic() > deadline:
                    raise CannotRun(
                        f"SeaweedFS did not start:\n{daemon.log.read_text()[-2000:]}"
                    ) from None
                time.sleep(_POLL_SECONDS)
