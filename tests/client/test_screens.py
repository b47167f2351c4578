"""Includes, threads, batches of IDs and moderation, through both clients."""

from datetime import UTC, datetime, timedelta

import pytest

from fanfold import AsyncClient, Client
from fanfold.v1 import admin_pb2 as admin
from fanfold.v1 import feed_pb2 as pb
from tests.client.either_client import all_of, closing, result
from tests.client.proxy import lose_reply

HIDDEN = pb.MODERATION_STATE_HIDDEN
USERS = [pb.INCLUDE_USERS]


@pytest.fixture(params=[Client, AsyncClient])
async def either(request, proxy):
    async with closing(request.param(proxy.address)) as client:
        yield client


def payloads(users):
    return {user_id: user.payload for user_id, user in users.items()}


async def test_an_iterator_keeps_the_first_page_and_the_users_of_every_page(either, client, bakery):
    authors = [f"{bakery}-{number}" for number in range(5)]
    for author, parent in zip(authors, ["", *authors], strict=False):
        client.update_user(author, payload=author.encode())
        client.create_post(author, "Rye?", post_id=author, reply_to_post_id=parent)

    thread = either.iter_thread(authors[1], page_size=1, include=USERS)
    assert (thread.first_page, thread.users) == (None, {})
    items = await all_of(thread)

    assert [(it.depth, it.post.post_id) for it in items] == list(enumerate(authors[2:], start=1))
    first = thread.first_page
    assert [it.post.post_id for it in (*first.ancestors, first.focus)] == authors[:2]
    assert payloads(thread.users) == {author: author.encode() for author in authors}
    assert authors[2] not in thread.last_page.users


async def test_posts_users_and_reactions_are_read_together(either, client, reader, bakery):
    end = datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)
    await result(either.create_post(bakery, "Rye.", post_id=bakery, expire_time=end))
    await result(either.update_user(reader, payload=b"\0\xff"))
    client.react(bakery, bakery, "wow")
    assert (await result(either.react(reader, bakery))).counts.reactions == 2

    posts = await result(either.batch_get_posts(["unknown", bakery], viewer_id=reader))
    users = await result(either.batch_get_users(reader))
    likes = either.iter_reactions(bakery, kind="like", include=USERS)

    missing, found = posts.results
    assert missing.HasField("error")
    assert (found.post.expire_time.ToDatetime(UTC), found.reaction) == (end, "like")
    assert [it.user.payload for it in users.results] == [b"\0\xff"]
    assert [it.user_id for it in await all_of(likes)] == [reader]
    assert payloads(likes.users) == {reader: b"\0\xff"}
    assert client.update_user(reader, private=True).user.payload == b"\0\xff"
    assert client.update_user(reader, payload=b"").user.payload == b""


async def test_a_retried_moderation_or_hide_does_not_undo_a_later_one(
    either, proxy, client, reader, bakery
):
    client.create_post(bakery, "Rye.", post_id=bakery)
    client.create_post(reader, "Stale.", post_id=reader, reply_to_post_id=bakery)

    def undo_and_lose_reply(reply, context):
        assert not client.get_thread(bakery).items
        client.moderate(pb.MODERATION_STATE_VISIBLE, post_id=reader)
        client.hide_reply(bakery, reader, hidden=False)
        lose_reply(reply, context)

    for write in (
        lambda: either.moderate(HIDDEN, post_id=reader),
        lambda: either.hide_reply(bakery, reader),
    ):
        proxy.faults.append(undo_and_lose_reply)
        await result(write())
        assert [item.post.text for item in client.get_thread(bakery).items] == ["Stale."]
    assert len(proxy.requests) == 4


async def test_what_a_batch_hides_is_reviewed_and_exported(either, client, reader, bakery):
    client.create_post(bakery, "Rye.", post_id=bakery)
    client.create_post(reader, "Stale.", post_id=reader, reply_to_post_id=bakery)
    client.create_post(reader, "Sorry.")
    writes = [
        pb.HideReplyRequest(user_id=bakery, post_id=reader, hidden=True),
        pb.ModerateRequest(post_id=reader, state=HIDDEN, reason="Rude."),
    ]

    written = await result(either.batch_write(writes))

    assert [it.HasField("error") for it in written.results] == [False, False]
    item = (await result(either.get_moderation(post_id=reader))).item
    assert (item.post.text, item.moderation.reason) == ("Stale.", "Rude.")
    listed = await all_of(either.iter_moderations(state=HIDDEN))
    assert listed[0].moderation == item.moderation
    reviewed = await all_of(either.iter_review_posts(reader, page_size=1))
    assert [it.post.text for it in reviewed] == ["Sorry.", "Stale."]
    for kind in (admin.RECORD_KIND_MODERATIONS, admin.RECORD_KIND_REPLY_HIDES):
        assert reader in {record.post_id for record in await all_of(either.iter_records(kind))}
