"""Makes dump.sql and outside_postgres.json, by running a release's own server and workers.

Check out 9af8ffe in another folder, and run `make install` there. Then, from this repository:

    .venv/bin/python -m tests.infra.postgres.released.record OTHER_FOLDER/.venv/bin/fanfold
"""

import asyncio
import base64
import json
import os
import re
import subprocess
import sys
from contextlib import AsyncExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import asyncpg
import grpc

from fanfold import AsyncClient
from fanfold_loadtest.fleet.postgres_server import new_postgres
from fanfold_loadtest.fleet.redis_server import RedisServer
from fanfold_loadtest.media.seaweed import running_seaweed
from fanfold_server.infra.embedded.binaries import SERVERS, fetched_programs
from tests.infra.postgres.released import writes
from tests.infra.postgres.released.restore import CDN_URL, DUMP, OUTSIDE_POSTGRES
from tests.media.support import picture
from tests.support.processes import environment, running, serving
from tests.support.site import QUERY_SLOT_LOCK, Api
from tests.support.waiting import eventually

_HEADING = (
    "-- What release 9af8ffe stored. record.py wrote this file. Its key signs nothing else.\n"
)
# Comments, psql's own commands, and settings that would outlast the restore or need a new Postgres.
_NOT_KEPT = re.compile(
    r"^(--.*|\\.*|SET \w+ = .*;|SELECT pg_catalog.set_config.*|)\n", re.MULTILINE
)
_PENDING = "SELECT count(*) FROM fanfold.jobs WHERE state = 'pending' AND kind = $1"


class Recording:
    def __init__(self, program, settings, api, client, sql):
        self._program = program
        self._settings = settings
        self._api = api
        self._client = client
        self._sql = sql
        self.kept = {"tokens": {}, "post_ids": {}}

    async def run(self, folder, ffmpeg):
        with self._worker():
            await self._send(writes.SETTLED)
            await self._api.settle()
        for name, (method, fields) in writes.FIRST_PAGES.items():
            page = await self._api.call(method, **fields)
            self.kept["tokens"][name] = page.next_page_token
            if name == "home":
                self.kept["tokens"]["refresh"] = page.refresh_token
        await self._send(writes.HALF_DONE)
        await self._work_off("account")
        await self._leave_media_jobs(folder, ffmpeg)
        await self._send(writes.PENDING)
        await self._leave_a_rebuild_job()

    def _worker(self, *flags):
        return running(self._program, "worker", *flags, env=environment(**self._settings))

    async def _work_off(self, kind):
        """For a kind of job that has a queue of its own, with the same name."""

        async def is_done():
            return not await self._sql.fetchval(_PENDING, kind)

        with self._worker("--lanes", kind):
            await eventually(is_done)

    async def _send(self, some_writes):
        for method, fields in some_writes:
            reply = await self._api.call(method, **fields)
            if method == "CreatePost" and "post_id" not in fields:
                self.kept["post_ids"][fields["text"]] = reply.post.post_id

    async def _leave_media_jobs(self, folder, ffmpeg):
        """The video awaits its transcode, one photo its check, and the other its deletion."""
        clip, photo = folder / "clip.mp4", folder / "photo.jpg"
        photo.write_bytes(picture())
        source = "-f", "lavfi", "-i", "color=teal:64x48:rate=5:duration=1"
        command = ffmpeg, "-v", "error", *source, "-pix_fmt", "yuv420p", clip
        await asyncio.to_thread(subprocess.run, command, check=True)
        await self._post_file("video", clip)
        await self._work_off("check")
        await self._post_file("photo", photo)
        self.kept["discarded_upload_id"] = await self._post_file("discarded", photo)
        await self._api.delete("studio", "discarded")

    async def _post_file(self, post_id, path):
        upload = await self._client.upload_file("studio", path, wait_seconds=0)
        await self._api.post("studio", post_id, attachments=[upload.attachment])
        return upload.upload_id

    async def _leave_a_rebuild_job(self):
        """A rebuild becomes a job when other servers hold every slot of the concurrency limit."""
        take = "SELECT pg_advisory_xact_lock($1, slot) FROM generate_series(1, 16) AS slot"
        async with self._sql.transaction():
            await self._sql.execute(take, QUERY_SLOT_LOCK)
            await self._api.home("bob")
            await eventually(lambda: self._sql.fetchval(_PENDING, "rebuild"))


def _objects_in(seaweed):
    bucket = seaweed.settings()["s3_bucket"]
    with closing(seaweed.client()) as s3:
        keys = sorted(it["Key"] for it in s3.list_objects_v2(Bucket=bucket)["Contents"])
        return {
            key: base64.b64encode(s3.get_object(Bucket=bucket, Key=key)["Body"].read()).decode()
            for key in keys
            if "/" in key
        }


def _dump(url):
    flags = "--schema=fanfold", "--no-owner", "--column-inserts", "--rows-per-insert=1000"
    text = subprocess.check_output([fetched_programs(SERVERS) / "pg_dump", *flags, url], text=True)
    body = _NOT_KEPT.sub("", text)
    return f"{_HEADING}SET check_function_bodies = false;\n{body}RESET check_function_bodies;\n"


async def record(program, folder):
    async with AsyncExitStack() as stack:
        postgres = stack.enter_context(new_postgres())
        redis = stack.enter_context(RedisServer(folder))
        seaweed = stack.enter_context(running_seaweed(folder))
        settings = seaweed.settings() | {
            "postgres_url": postgres.url(),
            "redis_url": f"redis://{redis.address}",
            "cdn_url": CDN_URL,
            "celebrity_threshold": 2,
            "drain_seconds": 0,
        }
        sql = await asyncpg.connect(postgres.url())
        stack.push_async_callback(sql.close)
        with serving(folder, "--no-workers", executable=program, **settings) as server:
            async with (
                grpc.aio.insecure_channel(server.address) as channel,
                AsyncClient(server.address) as client,
            ):
                recording = Recording(program, settings, Api(None, channel), client, sql)
                await recording.run(folder, seaweed.programs / "ffmpeg")
        kept = recording.kept | {"bucket": _objects_in(seaweed)}
        OUTSIDE_POSTGRES.write_text(json.dumps(kept, indent=1) + "\n")
        DUMP.write_text(_dump(postgres.url()))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    # boto3 must never look for credentials beyond this machine.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with TemporaryDirectory(prefix="fanfold-record-") as name:
        asyncio.run(record(Path(sys.argv[1]).absolute(), Path(name)))
