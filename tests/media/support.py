"""Files to upload, a user who uploads them, and a moderation hook."""

import asyncio
import io
from contextlib import asynccontextmanager

import aiohttp
import pillow_heif
import pytest
from aiohttp import web
from PIL import Image

from fanfold.v1 import feed_pb2 as pb
from fanfold_loadtest.fleet.ports import reserve_ports
from tests.support.waiting import eventually

pillow_heif.register_heif_opener()

FINAL = (pb.UPLOAD_STATE_READY, pb.UPLOAD_STATE_FAILED)
# Whichever test comes first may have to fetch it, and ffmpeg.
NEEDS_SEAWEED = [pytest.mark.extended, pytest.mark.timeout(900)]
# By the number of their transfer function, PQ or HLG, in BT.2020's primaries: grey of 26 nits,
# paper of 203, a lamp of 1,000, and the purest red of an ordinary screen.
HDR_BARS = {
    16: [(97, 97, 97), (148, 148, 148), (192, 192, 192), (136, 83, 56)],
    18: [(97, 97, 97), (191, 191, 191), (255, 255, 255), (181, 68, 33)],
}


def picture(image_format="JPEG", size=(64, 48), mode="RGB", color="teal", **options):
    Image.new(mode, size, color).save(encoded := io.BytesIO(), image_format, **options)
    return encoded.getvalue()


def bars(colours):
    """Side by side, each 32 pixels wide."""
    image = Image.new("RGB", (32 * len(colours), 64))
    for at, colour in enumerate(colours):
        image.paste(colour, (32 * at, 0, 32 * at + 32, 64))
    return image


def assert_tone_mapped(image):
    """For a picture of HDR_BARS."""
    grey, paper, lamp, red = (image.convert("RGB").getpixel((32 * at + 16, 32)) for at in range(4))
    assert grey == pytest.approx((100, 100, 100), abs=6)
    assert paper == pytest.approx((225, 225, 225), abs=6)
    assert lamp == pytest.approx((249, 249, 249), abs=6)
    assert red[0] > 190 and max(red[1:]) < 45


def s3_event(key, name="ObjectCreated:Put", bucket="bucket"):
    where = {"bucket": {"name": bucket}, "object": {"key": key}}
    return {"Records": [{"eventName": name, "s3": where}]}


def opened(data):
    return Image.open(io.BytesIO(data))


async def http(method, url, **options):
    async with aiohttp.request(method, url, **options) as reply:
        return reply.status, await reply.read()


async def fetch(url):
    status, body = await http("GET", url)
    assert status == 200, body
    return body


class Uploader:
    def __init__(self, api, user="bakery"):
        self.api = api
        self.user = user

    async def create(self, size=100, content_type="image/jpeg", **fields):
        return await self.api.call(
            "CreateUpload", user_id=self.user, content_type=content_type, size_bytes=size, **fields
        )

    async def reserve(self):
        return (await self.create()).upload.upload_id

    async def put(self, data, content_type="image/jpeg"):
        created = await self.create(len(data), content_type)
        sent, headers = io.BytesIO(data), dict(created.headers)
        status, body = await http("PUT", created.url, data=sent, headers=headers)
        assert status == 200, body
        return created

    async def send(self, data, content_type="image/jpeg"):
        upload_id = (await self.put(data, content_type)).upload.upload_id
        await self.complete(upload_id)
        return upload_id

    async def complete(self, upload_id):
        reply = await self.api.call("CompleteUpload", user_id=self.user, upload_id=upload_id)
        return reply.upload

    async def get(self, upload_id):
        return (await self.api.call("GetUpload", user_id=self.user, upload_id=upload_id)).upload

    async def outcome(self, upload_id, states=FINAL):
        async def reached():
            upload = await self.get(upload_id)
            return upload.state in states and upload.attachment

        return await eventually(reached, seconds=90)

    async def post(self, post_id, *upload_ids, **fields):
        attachments = [{"upload_id": upload_id} for upload_id in upload_ids]
        return await self.api.post(self.user, post_id, attachments=attachments, **fields)

    async def shown(self, post_id):
        return (await self.api.call("GetPost", post_id=post_id)).post.attachments


class Hook:
    """The app's side of moderation. It answers with `reply`, while `may_answer` is set."""

    def __init__(self, url):
        self.url = url
        self.reply = 200, '{"allow": true}'
        self.asked = []
        self.may_answer = asyncio.Event()
        self.may_answer.set()

    async def answer(self, request):
        self.asked.append(await request.json() | {"auth": request.headers.get("Authorization")})
        await self.may_answer.wait()
        status, text = self.reply
        return web.Response(status=status, text=text)


@asynccontextmanager
async def running_hook():
    (port,) = reserve_ports(1)
    hook, app = Hook(f"http://127.0.0.1:{port}/"), web.Application()
    app.router.add_post("/", hook.answer)
    await (runner := web.AppRunner(app, access_log=None)).setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port).start()
        yield hook
    finally:
        hook.may_answer.set()
        await runner.cleanup()
