"""From upload to feed, on a real SeaweedFS and ffmpeg."""

import asyncio
import hashlib
import json
import subprocess

import pytest
from botocore.client import BaseClient

from fanfold.v1 import feed_pb2 as pb
from fanfold_loadtest.media.clips import record
from tests.client.manuals import examples
from tests.media.support import NEEDS_SEAWEED, Uploader, fetch, http, opened, picture, s3_event
from tests.support.notifications import Consumer, brief
from tests.support.processes import FANFOLD, environment, running
from tests.support.site import code_of
from tests.support.waiting import eventually

pytestmark = NEEDS_SEAWEED


@pytest.fixture
def probe(seaweed):
    def describe(video):
        command = [seaweed.programs / "ffprobe", "-v", "error", "-of", "json", "-show_streams", "-"]
        return json.loads(subprocess.check_output(command, input=video))["streams"]

    return describe


async def in_the_feed(api, state):
    async def shown():
        items = (await api.home("reader")).items
        return items and items[0].post.attachments[0].state == state and items[0].post

    return await eventually(shown, seconds=90)


async def test_an_image_goes_from_upload_to_feed_on_the_buckets_event(start):
    bakery = await start(events=True)
    await bakery.api.follow("reader", "bakery")

    created = await bakery.put(picture(size=(1600, 1200)))
    await bakery.post("photo", created.upload.upload_id)

    (image,) = (await in_the_feed(bakery.api, pb.UPLOAD_STATE_READY)).attachments
    assert (image.content_type, image.width, image.height) == ("image/jpeg", 1600, 1200)
    assert opened(await fetch(image.url)).size == (1600, 1200)
    assert opened(await fetch(image.thumbnail_url)).size == (640, 480)
    events = [it for it in await Consumer(bakery.api).events() if it.upload_id]
    assert {it.upload_id for it in events} == {created.upload.upload_id}
    # It was created, and was then being checked, and then ready.
    assert [brief(it)[:2] for it in events] == [
        ("UPLOAD_CREATED", "bakery"),
        *[("UPLOAD_UPDATED", "bakery")] * 2,
    ]


async def test_a_video_goes_live_with_its_poster_and_then_gains_the_video(
    start, clip, probe, objects
):
    bakery = await start(media_transcodes=0, post_lru_seconds=0.05)
    await bakery.api.follow("reader", "bakery")
    upload_id = await bakery.send(clip.read_bytes(), "video/mp4")
    await bakery.post("film", upload_id)

    (early,) = (await in_the_feed(bakery.api, pb.UPLOAD_STATE_TRANSCODING)).attachments
    assert not early.url and opened(await fetch(early.thumbnail_url)).size == (320, 180)

    await start()
    post = await in_the_feed(bakery.api, pb.UPLOAD_STATE_READY)
    (video,) = post.attachments
    assert video.thumbnail_url == early.thumbnail_url and not post.HasField("edit_time")
    assert video.duration.ToMilliseconds() == pytest.approx(2_000, abs=100)
    served = await fetch(video.url)
    assert [stream["codec_name"] for stream in probe(served)] == ["h264", "aac"]
    assert served.index(b"moov") < served.index(b"mdat")
    assert b"loci" in clip.read_bytes() and b"loci" not in served[: served.index(b"mdat")]
    await bakery.api.settle()
    assert objects(upload_id) == ["media/ID/full.mp4", "media/ID/thumbnail.jpg"]


async def test_videos_are_turned_upright_shrunk_and_timed(start, seaweed, clip, probe, tmp_path):
    turn = ["-v", "error", "-display_rotation", "90", "-i", clip, "-c", "copy", tmp_path / "a.mov"]
    await asyncio.to_thread(subprocess.check_call, [seaweed.programs / "ffmpeg", *turn])
    # Silent, and with no duration in it, like a browser's recording.
    options = "-an", "-c:v", "libvpx", "-deadline", "realtime", "-live", "1"
    wide = record(seaweed.programs, tmp_path / "b.webm", 1, "2560x202", *options)
    bakery = await start(video_preset="ultrafast")

    for path, content_type, size, seconds in [
        (tmp_path / "a.mov", "video/quicktime", (180, 320), 2),
        (wide, "video/webm", (1280, 102), 1),
    ]:
        video = await bakery.outcome(await bakery.send(path.read_bytes(), content_type))

        stream = probe(await fetch(video.url))[0]
        assert (video.width, video.height) == (stream["width"], stream["height"]) == size
        assert video.duration.ToMilliseconds() == pytest.approx(seconds * 1000, abs=100)
        assert video.content_type == "video/mp4" and "side_data_list" not in stream
        assert stream["profile"] == "Constrained Baseline", "as only that preset gives"


async def test_a_file_is_served_as_what_it_is_whatever_it_was_declared(
    start, hook, seaweed, clip, tmp_path
):
    webm = record(seaweed.programs, tmp_path / "a.webm", 0.5, "64x64", "-c:v", "libvpx")
    bakery = await start(moderation_url=hook.url, video_preset="ultrafast")
    files = [
        (picture("PNG"), "image/jpeg", "image/png", "image/webp"),
        (picture("WEBP"), "image/jpg", "image/webp", "image/webp"),
        (picture(), "image/heif", "image/jpeg", "image/jpeg"),
        (picture("HEIF"), "image/JPEG", "image/heic", "image/webp"),
        (picture("AVIF"), "video/mp4", "image/avif", "image/webp"),
        (webm.read_bytes(), "video/mp4", "video/webm", "video/mp4"),
        (clip.read_bytes(), 'video/webm; codecs="vp8,opus"', "video/mp4", "video/mp4"),
        (clip.read_bytes(), "image/gif", "video/mp4", "video/mp4"),
    ]
    marks = {"image/jpeg": b"JFIF", "image/webp": b"WEBP", "video/mp4": b"ftyp"}
    upload_ids = [await bakery.send(data, declared) for data, declared, *_ in files]
    await bakery.post("mixed", *upload_ids)

    for upload_id, (*_, real, served) in zip(upload_ids, files, strict=True):
        attachment = await bakery.outcome(upload_id)
        (asked,) = (it for it in hook.asked if it["upload_id"] == upload_id)
        assert (asked["content_type"], attachment.content_type) == (real, served)
        assert marks[served] in (await fetch(attachment.url))[:16]
    await bakery.api.settle()
    assert [it.content_type for it in await bakery.shown("mixed")] == [it[3] for it in files]


async def test_a_file_is_held_to_the_limits_of_what_it_really_is(site, seaweed, clip):
    async def failure(data, declared, **limits):
        async with site.serving(**seaweed.settings(), **limits) as api:
            bakery = Uploader(api)
            return (await bakery.outcome(await bakery.send(data, declared))).failure

    too_large = pb.UPLOAD_FAILURE_TOO_LARGE
    assert await failure(picture() + bytes(1 << 20), "video/mp4", max_image_mb=1) == too_large
    assert await failure(clip.read_bytes(), "image/gif", max_video_mb=0) == too_large


async def test_a_recording_whose_sound_steps_back_in_time_is_not_corrupt(
    start, seaweed, probe, tmp_path
):
    codecs = "-c:v", "libvpx", "-c:a", "libopus", "-live", "1"
    in_bursts = "-bsf:a", "setts=ts='floor(N/10)*0.2/TB'"
    sent = record(seaweed.programs, tmp_path / "call.webm", 2, "64x64", *codecs, *in_bursts)
    bakery = await start()

    video = await bakery.outcome(await bakery.send(sent.read_bytes(), "video/webm"))

    assert video.state == pb.UPLOAD_STATE_READY
    seconds = [float(stream["duration"]) for stream in probe(await fetch(video.url))]
    assert seconds == pytest.approx([2, 2], abs=0.25)


async def test_a_recording_whose_clock_starts_late_has_its_own_length(start, seaweed, tmp_path):
    sent = record(seaweed.programs, tmp_path / "part.mkv", 2, "64x64", "-output_ts_offset", "600")
    bakery = await start()

    video = await bakery.outcome(await bakery.send(sent.read_bytes(), "video/x-matroska"))

    assert video.state == pb.UPLOAD_STATE_READY
    assert video.duration.ToMilliseconds() == pytest.approx(2_000, abs=100)


async def test_no_byte_of_a_file_passes_through_a_feed_server(
    site, start, seaweed, clip, monkeypatch, tmp_path
):
    asked, call = set(), BaseClient._make_api_call

    def noted(client, operation, fields):
        asked.add(operation)
        return call(client, operation, fields)

    monkeypatch.setattr(BaseClient, "_make_api_call", noted)
    bakery = await start(media_checks=0, media_transcodes=0, ffmpeg_dir=tmp_path)
    with running(FANFOLD, "worker", env=environment(**site.urls, **seaweed.settings())):
        sent = await bakery.send(picture()), await bakery.send(clip.read_bytes(), "video/mp4")
        await bakery.post("both", *sent)
        for upload_id in sent:
            assert await fetch((await bakery.outcome(upload_id)).url)

    assert asked == {"HeadObject"}


async def test_the_bucket_takes_only_the_signed_type_and_size_and_shows_it_to_no_one(start):
    bakery, photo = await start(), picture()
    created = await bakery.create(len(photo))
    unsigned = created.url.partition("?")[0]

    for url, data, content_type in [
        (created.url, photo + b"more", "image/jpeg"),
        (created.url, photo, "text/html"),
        (unsigned, photo, "image/jpeg"),
    ]:
        assert (await http("PUT", url, data=data, headers={"Content-Type": content_type}))[0] == 403
    assert await code_of(bakery.complete(created.upload.upload_id)) == "FAILED_PRECONDITION"
    assert (await http("PUT", created.url, data=photo, headers=dict(created.headers)))[0] == 200
    assert (await http("GET", unsigned))[0] == 403


async def test_an_event_with_no_file_behind_it_changes_nothing(start, seaweed):
    bakery = await start(events=True)
    upload_id = await bakery.reserve()
    event = s3_event(f"incoming/{upload_id}", bucket=seaweed.settings(True)["s3_bucket"])
    headers = {"Authorization": f"Bearer {seaweed.events_key}"}

    status, _ = await http("POST", f"http://{seaweed.events_listen}/", json=event, headers=headers)

    assert status == 200 and (await bakery.get(upload_id)).state == pb.UPLOAD_STATE_WAITING


async def test_a_bad_file_fails_its_attachment_and_nothing_else(
    start, seaweed, s3, clip, objects, tmp_path
):
    bakery = await start(max_image_pixels=10_000, max_video_seconds=2)
    overgrown = await bakery.reserve()
    bucket = seaweed.settings()["s3_bucket"]
    s3.put_object(Bucket=bucket, Key=f"incoming/{overgrown}", Body=picture())
    await bakery.complete(overgrown)
    film = clip.read_bytes()
    long = record(seaweed.programs, tmp_path / "long.mp4", 4, "64x64").read_bytes()
    endless = record(seaweed.programs, tmp_path / "live.mkv", 4, "64x64", "-live", "1").read_bytes()
    whole = record(seaweed.programs, tmp_path / "whole.mkv", 2, "64x64").read_bytes()
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nfile:{clip}\n#EXT-X-ENDLIST\n"
    corrupt, too_large = pb.UPLOAD_FAILURE_CORRUPT, pb.UPLOAD_FAILURE_TOO_LARGE
    expected = {
        overgrown: too_large,
        await bakery.send(b"not a picture"): corrupt,
        await bakery.send(picture("PNG", (200, 200)), "image/png"): too_large,
        await bakery.send(film[: len(film) * 3 // 4], "video/mp4"): corrupt,
        await bakery.send(whole[: len(whole) // 2], "video/x-matroska"): corrupt,
        await bakery.send(playlist.encode(), "video/mp4"): corrupt,
        await bakery.send(long, "video/mp4"): too_large,
        await bakery.send(endless, "video/x-matroska"): too_large,
    }

    await bakery.post("mixed", *expected, await bakery.send(picture()), text="Rye.")
    for upload_id in expected:
        await bakery.outcome(upload_id)
    await bakery.api.settle()

    *bad, good = await bakery.shown("mixed")
    assert [it.failure for it in bad] == list(expected.values())
    for failed in bad:
        assert failed.state == pb.UPLOAD_STATE_FAILED
        assert not (failed.url or failed.thumbnail_url or objects(failed.upload_id))
    assert await fetch(good.url)
    assert (await bakery.api.call("GetStatus")).set_aside_jobs == 0


async def test_nothing_is_public_until_the_hook_allows_it_and_a_swap_is_never_served(
    start, hook, clip, objects, probe
):
    hook.may_answer.clear()
    bakery, film = await start(moderation_url=hook.url, moderation_token="token"), clip.read_bytes()
    created = await bakery.put(film, "video/mp4")
    await bakery.complete(upload_id := created.upload.upload_id)
    (asked,) = await eventually(lambda: hook.asked)
    await http("PUT", created.url, data=bytes(len(film)), headers=dict(created.headers))

    assert (asked["user_id"], asked["auth"]) == ("bakery", "Bearer token")
    assert asked.keys() == {"auth", *json.loads(*examples("media.md", "json"))}
    assert asked["sha256"] == hashlib.sha256(film).hexdigest()
    assert await fetch(asked["url"]) == film and opened(await fetch(asked["thumbnail_url"]))
    assert not any(key.startswith("media/") for key in objects(upload_id))

    hook.may_answer.set()
    assert probe(await fetch((await bakery.outcome(upload_id)).url))[0]["width"] == 320


async def test_a_hook_that_gives_no_verdict_is_asked_again_and_a_no_is_final(start, hook, objects):
    hook.reply = 500, '{"allow": true}'
    bakery = await start(moderation_url=hook.url, job_attempts=1)
    await bakery.post("photo", upload_id := await bakery.send(picture()))

    for asks, reply in enumerate([(200, '{"allow": "no"}'), (200, '{"allow": false}')], 1):
        await eventually(lambda asks=asks: len(hook.asked) >= asks)
        assert (await bakery.get(upload_id)).state == pb.UPLOAD_STATE_CHECKING
        hook.reply = reply
    await bakery.api.settle()

    assert (await bakery.shown("photo"))[0].failure == pb.UPLOAD_FAILURE_REJECTED
    assert objects(upload_id) == []


async def test_a_killed_workers_upload_is_finished_by_another(site, start, seaweed, hook):
    bakery = await start(media_checks=0)
    hook.may_answer.clear()
    upload_id = await bakery.send(picture())
    settings = {**site.urls, **seaweed.settings(), "moderation_url": hook.url, "lease_seconds": 1}
    with running(FANFOLD, "worker", env=environment(**settings)) as (worker, _):
        await eventually(lambda: hook.asked)
        worker.kill()

    await start()

    assert await fetch((await bakery.outcome(upload_id)).url)


async def test_jobs_that_repeat_and_overlap_change_nothing(site, start, clip, objects):
    bakery = await start(run_workers=False)
    await bakery.post("film", upload_id := await bakery.send(clip.read_bytes(), "video/mp4"))
    done = []
    while jobs := await site.take_jobs():
        done += jobs
        await asyncio.gather(*map(bakery.api.parts.worker.handlers.run, done * 2))
        await site.run_jobs(bakery.api, jobs)

    assert [job.kind for job in done] == ["check", "post", "transcode"]
    assert (await bakery.shown("film"))[0].state == pb.UPLOAD_STATE_READY
    assert objects(upload_id) == ["media/ID/full.mp4", "media/ID/thumbnail.jpg"]
