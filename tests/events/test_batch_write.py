"""BatchWrite, and WaitForFanout."""

import asyncio
from itertools import count

from grpc import StatusCode

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.accounts import writes as accounts
from tests.support.site import code_of

FOLLOW = {"follow": {"user_id": "reader", "target_id": "bakery"}}
POST = {"create_post": {"author_id": "bakery", "text": "Rye", "request_id": "once"}}


def codes(reply):
    names = {status.value[0]: status.name for status in StatusCode}
    return [names[result.error.code] for result in reply.results]


async def test_each_write_has_its_own_result_and_a_failure_spoils_no_other(api):
    missing = {"delete_post": {"author_id": "bakery", "post_id": "absent"}}

    reply = await api.call("BatchWrite", requests=[FOLLOW, missing, {}, POST, POST])
    await api.call("WaitForFanout")

    assert codes(reply) == ["OK", "NOT_FOUND", "INVALID_ARGUMENT", "OK", "OK"]
    followed, refused, _, posted, retried = reply.results
    assert (followed.state, refused.error.reason) == (pb.FOLLOW_STATE_FOLLOWING, "POST_NOT_FOUND")
    assert await api.scroll("reader") == [posted.post_id] == [retried.post_id]


async def test_nothing_is_tried_after_a_write_that_must_be_sent_again(api, monkeypatch):
    monkeypatch.setattr(accounts, "MAX_CHANGES_UNDER_WAY", 0)
    private = {"update_user": {"user_id": "bakery", "private": True}}

    reply = await api.call("BatchWrite", requests=[FOLLOW, private, POST])

    assert codes(reply) == ["OK", "RESOURCE_EXHAUSTED", "RESOURCE_EXHAUSTED"]
    assert await api.profile("bakery") == []


async def test_a_batch_past_the_limit_is_refused_whole(api):
    assert await code_of(api.call("BatchWrite", requests=[POST] * 501)) == "INVALID_ARGUMENT"
    assert await api.profile("bakery") == []


async def test_every_kind_of_write_reaches_a_handler(api):
    empty = [{field.name: {}} for field in pb.Write.DESCRIPTOR.fields]

    assert set(codes(await api.call("BatchWrite", requests=empty))) == {"INVALID_ARGUMENT"}


async def test_waiting_for_fan_out_ends_only_once_the_jobs_have_run(site):
    api = await site.start(run_workers=False)
    await api.follow("reader", "bakery")
    await api.home("reader")
    await api.post("bakery", "rye")
    assert await code_of(api.call("WaitForFanout", timeout=0.2)) == "DEADLINE_EXCEEDED"

    waiting = asyncio.ensure_future(api.call("WaitForFanout"))
    await site.run_jobs(api)
    await waiting

    assert await api.scroll("reader") == ["rye"]


async def test_waiting_for_fan_out_ends_while_others_keep_writing(api):
    async def keep_writing():
        for n in count():
            await api.react("fan", f"busy-{n}", source_version=1)
            await api.post("busy", f"busy-{n}", source_version=0)

    await api.follow("reader", "bakery")
    await api.home("reader")
    await api.post("bakery", "rye")
    writing = asyncio.create_task(keep_writing())
    try:
        await api.call("WaitForFanout")
        assert not writing.done()
    finally:
        writing.cancel()

    assert await api.scroll("reader") == ["rye"]
