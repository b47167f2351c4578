"""What the calls decide before any file is sent."""

import asyncio
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import pytest

from fanfold._errors import error_from
from fanfold.v1 import feed_pb2 as pb
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import load_settings
from tests.client.manuals import examples
from tests.media.support import Uploader
from tests.support.site import refusal
from tests.support.waiting import eventually


async def reason(call):
    return error_from(await refusal(call)).reason


async def field(call):
    return error_from(await refusal(call)).field


@pytest.fixture
async def bakery(site, bucket_down):
    return Uploader(await site.start(**bucket_down, max_unattached_uploads=3))


async def test_with_no_bucket_the_media_calls_say_so_and_the_rest_works(api):
    bakery = Uploader(api)
    await api.post("bakery", "plain")
    edit = {"author_id": "bakery", "post_id": "plain", "attachments": [{"upload_id": "id"}]}

    calls = bakery.create(), bakery.complete("id"), bakery.get("id"), bakery.post("post", "id")
    for call in (*calls, api.call("EditPost", **edit)):
        assert await reason(call) == "MEDIA_NOT_CONFIGURED"
    assert await api.scroll("bakery") == ["plain"]


def test_a_server_imports_the_media_extra_only_for_a_bucket():
    script = (
        "import sys, fanfold_server.app.server, fanfold_server.cli.main\n"
        "assert not {'aiohttp', 'boto3', 'PIL'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


async def test_a_missing_extra_is_named_at_start_up(site, bucket_down, monkeypatch):
    monkeypatch.delitem(sys.modules, "fanfold_server.app.media", raising=False)
    monkeypatch.setitem(sys.modules, "PIL", None)

    with pytest.raises(SetupError, match="`media` extra"):
        await site.start(**bucket_down)


async def test_settings_that_cannot_work_are_named_at_start_up(site, bucket_down, tmp_path):
    for changes, named in [
        ({"cdn_url": None}, "cdn_url"),
        ({"cdn_url": "https://cdn.example/" + "x" * 200}, "cdn_url"),
        ({"s3_secret_key": None}, "s3_secret_key"),
        ({"moderation_url": "file:///hook"}, "moderation_url"),
        ({"max_video_mb": 1, "ffmpeg_dir": tmp_path}, "ffmpeg_dir"),
        ({"bucket_events_listen": "127.0.0.1:0"}, "bucket_events_keys"),
    ]:
        with pytest.raises(SetupError, match=named):
            await site.start(**bucket_down | changes)


async def test_only_a_pool_that_decodes_needs_ffmpeg(site, bucket_down, tmp_path):
    no_ffmpeg = bucket_down | {"max_video_mb": 1, "ffmpeg_dir": tmp_path}

    await site.start(**no_ffmpeg, worker_lanes="small,sweep")
    with pytest.raises(SetupError, match="ffmpeg_dir"):
        await site.start(**no_ffmpeg, worker_lanes="small,check")


async def test_the_url_signs_the_type_and_the_size_for_the_public_endpoint(site, bucket_down):
    api = await site.start(**bucket_down, s3_public_endpoint="https://uploads.example")

    created = await Uploader(api).create(1234, "image/png")

    url = urlsplit(created.url)
    assert url[:3] == ("https", "uploads.example", f"/bucket/incoming/{created.upload.upload_id}")
    assert parse_qs(url.query)["X-Amz-SignedHeaders"] == ["content-length;content-type;host"]
    assert created.headers == {"Content-Type": "image/png", "Content-Length": "1234"}


async def test_the_manuals_settings_name_the_bucket_and_its_region(site, bucket_down, tmp_path):
    (path := tmp_path / "fanfold.toml").write_text(*examples("media.md", "toml"))
    api = await site.start(**bucket_down | load_settings(path).model_dump(exclude_unset=True))

    url = urlsplit((await Uploader(api).create()).url)

    assert url.path.startswith("/fanfold-media/")
    assert "/eu-west-1/s3/" in parse_qs(url.query)["X-Amz-Credential"][0]


async def test_bad_input_is_named(bakery):
    upload_id = await bakery.reserve()

    for size in (0, -1, (64 << 20) + 1):
        assert await field(bakery.create(size)) == "size_bytes"
    for content_type in ("", "image/svg+xml", "video/mp4", "image/jpeg\r\nx: y", "image/png;\nx"):
        assert await field(bakery.create(content_type=content_type)) == "content_type"
    assert await field(bakery.get("")) == await field(bakery.complete("\0")) == "upload_id"
    assert await field(bakery.post("post", upload_id, upload_id)) == "attachments[1].upload_id"


async def test_retries_give_one_upload_and_one_post(bakery):
    first, second = await asyncio.gather(*(bakery.create(request_id="upload") for _ in range(2)))
    assert (first.upload, first.expire_time) == (second.upload, second.expire_time)
    assert await field(bakery.create(101, request_id="upload")) == "request_id"

    post = {"author_id": "bakery", "attachments": [first.upload.attachment], "request_id": "post"}
    one, other = await asyncio.gather(*(bakery.api.call("CreatePost", **post) for _ in range(2)))
    assert one == other and one.post.attachments == [first.upload.attachment]


async def test_a_retry_gets_no_new_url_once_the_first_has_ended(site, bakery):
    await bakery.create(request_id="upload")
    await site.sql.execute("UPDATE fanfold.uploads SET expire_time = now() - interval '1 second'")

    assert not (await bakery.create(request_id="upload")).url


async def test_no_one_can_attach_read_or_complete_anothers_upload(bakery):
    upload_id, thief = await bakery.reserve(), Uploader(bakery.api, "thief")
    await thief.post("own")
    edit = {"author_id": "thief", "post_id": "own", "attachments": [{"upload_id": upload_id}]}

    assert await reason(thief.api.call("EditPost", **edit)) == "UPLOAD_NOT_FOUND"
    for call in (thief.post("stolen", upload_id), thief.get(upload_id), thief.complete(upload_id)):
        assert await reason(call) == "UPLOAD_NOT_FOUND"
    assert await thief.api.profile("thief") == ["own"]
    await bakery.post("stolen", upload_id)


async def test_an_upload_serves_one_post_even_in_a_race(bakery):
    upload_id = await bakery.reserve()

    posts = (bakery.post(f"post-{n}", upload_id) for n in range(4))
    results = await asyncio.gather(*posts, return_exceptions=True)

    refused = [error_from(it).reason for it in results if isinstance(it, Exception)]
    assert refused == ["UPLOAD_IN_USE"] * 3


async def test_a_caller_cannot_choose_an_uploads_url_or_state(bakery):
    forged = pb.Attachment(
        upload_id=await bakery.reserve(),
        alt_text="Rye",
        url="https://elsewhere.example/a.jpg",
        thumbnail_url="https://elsewhere.example/b.jpg",
        state=pb.UPLOAD_STATE_READY,
    )
    await bakery.api.post("bakery", "post", attachments=[forged])

    (shown,) = await bakery.shown("post")
    assert (shown.url, shown.thumbnail_url, shown.alt_text) == ("", "", "Rye")
    assert shown.state == pb.UPLOAD_STATE_WAITING


async def test_a_post_keeps_room_for_its_uploads_urls(bakery):
    upload_ids = [await bakery.reserve() for _ in range(3)]
    fits = "x" * (18_000 - 3 * 600)

    assert await field(bakery.post("post", *upload_ids, text=fits + "x")) == "attachments"
    await bakery.post("post", *upload_ids, text=fits)
    await bakery.api.call("EditPost", author_id="bakery", post_id="post", text=fits.upper())


async def test_a_user_has_only_so_many_uploads_outside_posts(bakery):
    upload_ids = [await bakery.reserve() for _ in range(3)]
    assert await reason(bakery.create()) == "TOO_MANY_UPLOADS"

    await bakery.post("post", upload_ids[0])
    await bakery.create()


async def test_a_bucket_that_is_down_holds_up_neither_feeds_nor_deletes(site, bakery):
    api, upload_id = bakery.api, await bakery.reserve()
    await api.follow("reader", "bakery")
    await bakery.post("photo", upload_id)
    assert await reason(bakery.complete(upload_id)) == "BUCKET_UNAVAILABLE"

    await api.delete("bakery", "photo")
    await api.post("bakery", "later")

    position = await site.position("later")
    await eventually(lambda: api.parts.cluster.watermark > position)
    assert await api.scroll("reader") == ["later"]
    assert (
        await site.sql.fetchval("SELECT state FROM fanfold.jobs WHERE lane = 'sweep'") == "pending"
    )
