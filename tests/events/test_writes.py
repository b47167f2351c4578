"""Posts, follows and request IDs."""

import asyncio
import uuid
from datetime import UTC, datetime

import pytest
from grpc import StatusCode

from fanfold.v1 import feed_pb2
from tests.support.site import refusal


async def test_a_post_reads_back_as_it_was_stored(api):
    before = datetime.now(UTC).timestamp()
    created = (await api.call("CreatePost", author_id="author", text=" two\nlines ")).post

    assert uuid.UUID(created.post_id)
    assert (created.author_id, created.text) == ("author", " two\nlines ")
    assert created.create_time.ToMilliseconds() >= int(before * 1000)
    assert (await api.call("GetPost", post_id=created.post_id)).post == created
    assert (await api.home("author")).items[0].post == created


async def test_a_taken_or_deleted_id_already_exists(api):
    await api.post("author", "taken")
    await api.post("author", "deleted")
    await api.delete("author", "deleted")

    for author, post_id in [("author", "taken"), ("other", "taken"), ("author", "deleted")]:
        error = await refusal(api.post(author, post_id, request_id="new"))
        assert error.code() == StatusCode.ALREADY_EXISTS


async def test_only_its_author_deletes_a_post(api, site):
    await api.post("author", "post", text="secret")

    assert (await refusal(api.delete("other", "post"))).code() == StatusCode.PERMISSION_DENIED
    assert (await refusal(api.delete("author", "none"))).code() == StatusCode.NOT_FOUND
    assert await api.profile("author") == ["post"]

    await api.delete("author", "post")
    await api.delete("author", "post")
    assert (await refusal(api.call("GetPost", post_id="post"))).code() == StatusCode.NOT_FOUND
    assert await site.sql.fetchval("SELECT text FROM fanfold.posts") == ""


@pytest.mark.parametrize("post_id", ["", "own-id"])
async def test_concurrent_retries_make_one_post(api, site, post_id):
    made = await asyncio.gather(*(api.post("author", post_id, request_id="r") for _ in range(12)))

    assert len(set(made)) == 1
    assert await api.profile("author") == made[:1]
    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.jobs WHERE kind = 'post'") == 1


async def test_a_request_id_belongs_to_its_user_and_its_write(api):
    first = await api.post("author", request_id="r")

    assert await api.post("other", request_id="r") != first
    for different in (
        api.post("author", text="else", request_id="r"),
        api.follow("author", "x", request_id="r"),
    ):
        error = await refusal(different)
        assert error.code() == StatusCode.INVALID_ARGUMENT and "request_id" in error.details()


async def test_a_late_retry_undoes_nothing_that_came_after(api):
    post_id = await api.post("friend", request_id="post")
    await api.delete("friend", post_id)
    await api.follow("reader", "friend", request_id="follow")
    await api.unfollow("reader", "friend")
    await api.unfollow("reader", "kept", request_id="unfollow")
    await api.follow("reader", "kept")

    assert await api.post("friend", request_id="post") == post_id
    await api.follow("reader", "friend", request_id="follow")
    await api.unfollow("reader", "kept", request_id="unfollow")

    assert await api.profile("friend") == []
    assert [
        edge.target_id for edge in (await api.call("ListFollows", user_id="reader")).follows
    ] == ["kept"]


async def test_a_post_its_request_id_and_its_job_commit_together(api, site):
    await site.sql.execute("ALTER TABLE fanfold.jobs ADD CONSTRAINT refuse CHECK (false)")

    error = await refusal(api.post("author", request_id="r"))

    assert error.code() == StatusCode.INTERNAL and "refuse" not in error.details()
    for table in ("posts", "requests"):
        assert await site.sql.fetchval(f"SELECT count(*) FROM fanfold.{table}") == 0


async def test_new_users_can_follow_each_other_at_the_same_time(api):
    pairs = [(f"a{n}", f"b{n}") for n in range(20)]

    await asyncio.gather(*(api.follow(*order) for pair in pairs for order in (pair, pair[::-1])))

    assert len((await api.call("ListFollowers", user_id="a7")).follows) == 1


async def test_follows_stop_at_the_limit(site):
    api = await site.start(max_follows=2)
    await api.follow("reader", "a", "b")

    assert (await refusal(api.follow("reader", "c"))).code() == StatusCode.FAILED_PRECONDITION
    again = await api.call("Follow", user_id="reader", target_id="a")
    assert again.state == feed_pb2.FOLLOW_STATE_FOLLOWING


@pytest.mark.parametrize(
    ("method", "side"), [("ListFollowers", "user_id"), ("ListFollows", "target_id")]
)
async def test_lists_page_from_the_newest_follow_even_through_ties(api, site, method, side):
    others = [f"user{n}" for n in range(6)]
    await api.import_follows(pair for other in others for pair in [("me", other), (other, "me")])

    async def listed():
        found, token = [], ""
        for _ in range(3):
            page = await api.call(method, user_id="me", page_size=2, page_token=token)
            found, token = (
                found + [getattr(edge, side) for edge in page.follows],
                page.next_page_token,
            )
        assert not token
        return found

    assert await listed() == others[::-1]
    await site.sql.execute("UPDATE fanfold.follows SET create_time = now()")
    assert sorted(await listed()) == others
    assert not (await api.call(method, user_id="nobody")).follows
