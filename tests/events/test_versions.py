"""Writes with a `source_version`, one rule at a time."""

from itertools import permutations

import pytest

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.infra.cluster import clock
from fanfold_server.infra.queues import LIVE_QUEUES
from tests.support.histories import replay, write
from tests.support.site import code_of, refusal
from tests.support.waiting import eventually


@pytest.fixture
async def api(site):
    return await site.start(can_reset=True, post_lru_seconds=0)


def by_bakery(kind, version, **fields):
    return write(kind, version, author_id="bakery", post_id="rye", **fields)


def by_reader(kind, version, **fields):
    return write(kind, version, user_id="reader", target_id="bakery", **fields)


async def outcomes_in_every_order(api, writes, look):
    outcomes = set()
    for order in permutations(writes):
        await api.reset()
        await api.home("reader")
        await replay(api, order)
        await api.call("WaitForFanout")
        outcomes.add(await look())
    return outcomes


async def test_a_delete_ahead_of_its_create_leaves_no_post_and_none_of_its_text(site, api):
    await api.follow("reader", "bakery")
    await replay(api, [by_bakery("delete_post", 2), by_bakery("create_post", 1, text="Secret")])
    await api.call("WaitForFanout")

    assert await api.scroll("reader") == await api.profile("bakery") == []
    assert await site.sql.fetchval("SELECT text FROM fanfold.posts") == ""


async def test_a_create_above_a_delete_brings_the_post_back(api):
    async def texts():
        return tuple(item.post.text for item in (await api.home("bakery")).items)

    writes = [
        by_bakery("create_post", 1, text="First"),
        by_bakery("delete_post", 2),
        by_bakery("create_post", 3, text="Second"),
    ]

    assert await outcomes_in_every_order(api, writes, texts) == {("Second",)}


async def test_edits_that_would_leave_a_post_blank_on_the_way_come_to_the_same(api):
    async def content():
        post = (await api.call("GetPost", post_id="rye")).post
        return post.text, post.payload, (await api.call("GetStatus")).held_writes

    writes = [
        by_bakery("create_post", 1, text="First"),
        by_bakery("edit_post", 2, payload=b"photo"),
        by_bakery("edit_post", 3, update_mask={"paths": ["text"]}),
    ]

    assert await outcomes_in_every_order(api, writes, content) == {("", b"photo", 0)}


async def test_a_thread_that_comes_last_reply_first_is_whole_after_the_wait(api):
    names = [f"post-{n}" for n in range(8)]
    thread = [
        write(
            "create_post", n, author_id="bakery", post_id=name, text="Hi", reply_to_post_id=parent
        )
        for n, (name, parent) in enumerate(zip(names, ["", *names], strict=False))
    ]

    await replay(api, thread[::-1])
    await api.call("WaitForFanout")

    assert await api.profile("bakery") == names[::-1]


async def test_deferred_writes_that_wait_for_their_job_do_not_hold_up_refreshes(site):
    api = await site.start(worker_lanes=LIVE_QUEUES)
    await api.react("fan", "rye", source_version=2)
    await api.post("bakery", "rye", source_version=1)
    async with api.parts.caches.database.connection() as connection:
        now = await clock.next_position(connection)

    await eventually(lambda: api.parts.caches.cluster.watermark > now)

    assert (await api.call("GetStatus")).held_writes == 1


async def test_an_upload_is_refused_before_it_is_deferred_on_a_server_with_no_bucket(api):
    fields = {"author_id": "bakery", "post_id": "re", "attachments": [{"upload_id": "photo"}]}

    for call in (
        api.call("CreatePost", reply_to_post_id="absent", source_version=1, **fields),
        api.call("EditPost", source_version=2, **fields),
    ):
        assert await code_of(call) == "FAILED_PRECONDITION"


async def test_a_request_to_follow_is_judged_by_the_privacy_at_its_own_version(api):
    async def state():
        return (await api.relate("GetRelationship", "reader", "bakery")).following

    def private(version, is_private):
        return write("update_user", version, user_id="bakery", private=is_private)

    before = [by_reader("follow", 1), private(2, True)]
    during = [private(1, True), by_reader("follow", 2), private(3, False)]

    assert await outcomes_in_every_order(api, before, state) == {pb.FOLLOW_STATE_FOLLOWING}
    assert await outcomes_in_every_order(api, during, state) == {pb.FOLLOW_STATE_REQUESTED}


async def test_a_block_that_was_lifted_still_ends_the_follow_before_it(api):
    async def standing():
        found = await api.relate("GetRelationship", "reader", "bakery")
        return found.following, found.blocking

    writes = [by_reader("follow", 1), by_reader("block", 2), by_reader("unblock", 3)]

    assert await outcomes_in_every_order(api, writes, standing) == {(pb.FOLLOW_STATE_NONE, False)}


async def test_a_follow_that_comes_ahead_of_its_unblock_shows_nothing_until_then(api):
    await api.post("bakery", "rye")
    await api.home("reader")

    await replay(api, [by_reader("block", 1), by_reader("follow", 3)])
    await api.call("WaitForFanout")
    assert await api.scroll("reader") == []

    await replay(api, [by_reader("unblock", 2)])
    await api.call("WaitForFanout")
    assert await api.scroll("reader") == ["rye"]


@pytest.mark.parametrize("comes_by", ["version", "plain write", "import"])
async def test_writes_are_deferred_until_the_post_that_they_name_has_come(api, comes_by):
    early = [
        write("create_post", 2, author_id="fan", post_id="re", text="Yum", reply_to_post_id="rye"),
        write("react", 3, user_id="fan", post_id="rye"),
        by_bakery("edit_post", 4, text="Edited"),
    ]
    await replay(api, early)
    assert (await api.call("GetStatus")).held_writes == 3 and not await api.can_get("re")

    post = {"author_id": "bakery", "post_id": "rye", "text": "First", "create_time": {"seconds": 9}}
    if comes_by == "import":
        await api.call("ImportRecords", records={"posts": [post]})
    else:
        await api.call("CreatePost", **post, source_version=1 if comes_by == "version" else None)
    await api.call("WaitForFanout")

    found = (await api.call("GetPost", post_id="rye")).post
    assert (found.text, found.counts.replies, found.counts.reactions) == ("Edited", 1, 1)
    assert (await api.call("GetStatus")).held_writes == 0


async def test_a_take_down_and_a_deleted_user_are_final_at_any_version(api):
    await replay(api, [by_bakery("create_post", 1, text="Taken down")])
    await api.call("TakeDownPost", post_id="rye")
    await api.call("DeleteUser", user_id="gone", source_version=1)

    late = write("create_post", 9, author_id="gone", post_id="late", text="Late")
    await replay(api, [by_bakery("create_post", 9, text="Again"), late])

    assert not await api.can_get("rye") and not await api.can_get("late")


async def test_deleting_a_user_erases_what_was_deferred_for_them(site, api):
    reply = {"post_id": "re", "text": "Secret", "reply_to_post_id": "absent"}
    edit = by_bakery("edit_post", 2, text="Secret")
    await replay(api, [write("create_post", 1, author_id="bakery", **reply), edit])

    await api.call("DeleteUser", user_id="bakery")
    await api.call("WaitForFanout")

    deferred = await site.sql.fetchval(
        "SELECT string_agg(arguments::text, '') FROM fanfold.held_writes"
    )
    assert "Secret" not in deferred


async def test_a_version_gives_no_right_to_anothers_post(api):
    await api.post("bakery", "rye")
    theirs = {"author_id": "rival", "post_id": "rye", "source_version": 9}

    assert await code_of(api.call("CreatePost", text="Mine", **theirs)) == "ALREADY_EXISTS"
    assert await code_of(api.call("EditPost", text="Mine", **theirs)) == "PERMISSION_DENIED"
    assert await code_of(api.call("DeletePost", **theirs)) == "PERMISSION_DENIED"


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"post_id": "rye", "source_version": -1}, "source_version"),
        ({"source_version": 1}, "post_id"),
        ({"post_id": "rye", "reply_to_post_id": "rye", "source_version": 1}, "post_id"),
        ({"create_time": {"seconds": 2**33}}, "create_time"),
        ({"create_time": {"seconds": -5}}, "create_time"),
    ],
)
async def test_a_bad_version_or_time_is_refused_by_name(api, fields, field):
    error = await refusal(api.post("bakery", **fields))

    assert error.code().name == "INVALID_ARGUMENT" and error.details().startswith(field)
