"""Every way for an upload to end takes its objects out of a real SeaweedFS."""

import pytest

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.media import uploads
from fanfold_server.media.bucket import Bucket
from tests.media.support import NEEDS_SEAWEED, fetch, http, picture
from tests.support.site import code_of
from tests.support.waiting import eventually

pytestmark = NEEDS_SEAWEED

ENDINGS = {
    "DeletePost": {"author_id": "bakery", "post_id": "photo"},
    "TakeDownPost": {"post_id": "photo"},
    "EditPost": {
        "author_id": "bakery",
        "post_id": "photo",
        "update_mask": {"paths": ["attachments"]},
    },
    "DeleteUser": {"user_id": "bakery"},
}
SERVED = ["media/ID/full.jpg", "media/ID/thumbnail.jpg"]


async def hours_pass(site, hours):
    await site.sql.execute(
        """UPDATE fanfold.uploads SET expire_time = expire_time - make_interval(hours => $1),
           due_time = due_time - make_interval(hours => $1),
           sweep_time = sweep_time - make_interval(hours => $1)""",
        hours,
    )
    await uploads.queue_sweeps(site.sql, 100)


@pytest.mark.parametrize("ending", ENDINGS)
async def test_an_upload_that_leaves_its_post_is_deleted(start, objects, ending):
    bakery = await start()
    await bakery.post("photo", upload_id := await bakery.send(picture()))
    await bakery.api.settle()
    (image,) = await bakery.shown("photo")
    assert objects(upload_id) == SERVED

    await bakery.api.call(ending, **ENDINGS[ending])
    await bakery.api.settle()

    assert objects(upload_id) == [] and (await http("GET", image.url))[0] == 404
    assert await code_of(bakery.get(upload_id)) == "NOT_FOUND"


async def test_an_edit_keeps_the_uploads_that_it_repeats(start, objects):
    bakery = await start()
    kept, dropped, added = [await bakery.send(picture()) for _ in range(3)]
    await bakery.post("photo", kept, dropped)
    await bakery.api.settle()

    attachments = [{"upload_id": added}, (await bakery.shown("photo"))[0]]
    await bakery.api.call("EditPost", author_id="bakery", post_id="photo", attachments=attachments)
    await bakery.api.settle()

    assert [objects(it) for it in (kept, dropped, added)] == [SERVED, [], SERVED]
    assert [bool(await fetch(it.url)) for it in await bakery.shown("photo")] == [True, True]
    assert await code_of(bakery.post("again", dropped)) == "NOT_FOUND"


async def test_a_deleted_user_loses_uploads_that_are_in_no_post(start, objects):
    bakery = await start()
    ready, waiting = await bakery.send(picture()), (await bakery.put(picture())).upload.upload_id
    await bakery.outcome(ready)

    await bakery.api.call("DeleteUser", user_id="bakery")
    await bakery.api.settle()

    assert objects(ready) == objects(waiting) == []


async def test_what_a_worker_writes_after_the_deletion_is_deleted_too(start, objects, monkeypatch):
    bakery, put, written = await start(), Bucket.put, []
    await bakery.post("photo", upload_id := (await bakery.put(picture())).upload.upload_id)

    async def swept():
        return await bakery.api.pending_jobs() == 1

    async def put_after_a_deletion(bucket, key, *rest):
        await bakery.api.delete("bakery", "photo")
        await eventually(swept)
        await put(bucket, key, *rest)
        written.extend(objects(upload_id))

    monkeypatch.setattr(Bucket, "put", put_after_a_deletion)
    await bakery.complete(upload_id)
    await bakery.api.settle()

    assert written == SERVED[:1] and objects(upload_id) == []


async def test_a_url_that_is_used_again_leaves_nothing_behind(site, start, objects):
    bakery = await start()
    made = {post_id: await bakery.put(picture()) for post_id in ("kept", "deleted")}
    for post_id, created in made.items():
        await bakery.complete(created.upload.upload_id)
        await bakery.post(post_id, created.upload.upload_id)
    await bakery.api.delete("bakery", "deleted")
    await bakery.api.settle()
    for created in made.values():
        await http("PUT", created.url, data=picture(), headers=dict(created.headers))
        assert "incoming/ID" in objects(created.upload.upload_id)

    await hours_pass(site, 2)
    await bakery.api.settle()

    assert [objects(created.upload.upload_id) for created in made.values()] == [SERVED, []]
    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.uploads") == 1


async def test_time_settles_the_uploads_that_nobody_finished(site, start, objects):
    bakery = await start()
    unattached, never_sent = await bakery.send(picture()), await bakery.reserve()
    never_announced = (await bakery.put(picture())).upload.upload_id
    await bakery.post("photo", never_sent, never_announced)

    await hours_pass(site, 1)
    await bakery.api.settle()
    missing, found = await bakery.shown("photo")
    assert (missing.failure, found.state) == (pb.UPLOAD_FAILURE_NOT_RECEIVED, pb.UPLOAD_STATE_READY)
    assert objects(unattached) == SERVED

    await hours_pass(site, 24)
    await bakery.api.settle()
    assert (objects(unattached), objects(never_announced)) == ([], SERVED)
    assert await code_of(bakery.post("late", unattached)) == "NOT_FOUND"


async def test_an_upload_that_gets_no_verdict_in_a_day_fails(site, start, hook, objects):
    hook.reply = 503, ""
    bakery = await start(moderation_url=hook.url)
    await bakery.post("photo", upload_id := await bakery.send(picture()))
    await eventually(lambda: hook.asked)

    await hours_pass(site, 25)
    await bakery.api.settle()

    assert (await bakery.shown("photo"))[0].failure == pb.UPLOAD_FAILURE_TIMED_OUT
    assert objects(upload_id) == []
