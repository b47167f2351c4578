import pytest
from grpc import StatusCode

from fanfold import AsyncClient, Client
from fanfold.v1.feed_pb2 import (
    NOTIFICATION_TYPE_FOLLOW,
    NOTIFICATION_TYPE_MENTION,
    MarkNotificationsReadRequest,
)
from tests.client.either_client import closing, next_of
from tests.client.proxy import fail_with, lose_reply


@pytest.fixture
def mention(client, reader, bakery):
    def post(*texts):
        for text in texts:
            client.create_post(bakery, text, mentioned_user_ids=[reader])
        client.wait_for_fanout()

    return post


def unread(client, user, **options):
    return client.count_unread_notifications(user, **options).unread_count


def test_a_pagers_token_marks_its_pages_and_nothing_later(client, reader, mention):
    mention("rye", "spelt", "oat")
    groups = client.iter_notifications(reader, page_size=2)
    assert (groups.unread_count, groups.read_token) == (None, "")

    assert [group.post.text for group in groups] == ["oat", "spelt", "rye"]
    assert groups.unread_count == 3
    mention("barley")
    client.mark_notifications_read(reader, groups.read_token)

    assert [it.post.text for it in client.iter_notifications(reader) if it.unread] == ["barley"]


async def test_types_are_values_or_names_and_hold_for_every_page(
    client, async_client, reader, bakery, mention
):
    client.follow(bakery, reader)
    mention("rye", "spelt")

    groups = async_client.iter_notifications(
        reader, page_size=1, types=iter([NOTIFICATION_TYPE_MENTION])
    )
    assert [group.post.text async for group in groups] == ["spelt", "rye"]
    await async_client.mark_notifications_read(reader, groups.read_token)

    assert unread(client, reader, types=["NOTIFICATION_TYPE_MENTION"]) == 0
    assert unread(client, reader, types=[NOTIFICATION_TYPE_FOLLOW]) == 1


def test_a_batch_can_mark_notifications(client, reader, mention):
    mention("rye")
    token = client.list_notifications(reader).read_token

    reply = client.batch_write([MarkNotificationsReadRequest(user_id=reader, read_token=token)])

    assert not reply.results[0].HasField("error")
    assert unread(client, reader) == 0


def test_a_mark_whose_reply_is_lost_is_repeated_as_it_was(client, proxy, proxied, reader, mention):
    mention("rye")
    proxy.faults.append(lose_reply)

    proxied.mark_notifications_read(reader, client.list_notifications(reader).read_token)

    first, second = proxy.requests
    assert first == second and MarkNotificationsReadRequest.FromString(first).request_id
    assert unread(client, reader) == 0


@pytest.mark.parametrize("kind", [Client, AsyncClient])
async def test_a_watch_of_the_badge_reconnects_and_repeats_no_count(kind, proxy, reader, mention):
    proxy.faults.extend([fail_with(StatusCode.UNAVAILABLE)] * 2)
    async with closing(kind(proxy.address, max_attempts=2)) as watcher:
        watch = watcher.watch_unread_notifications(reader, timeout=30)
        assert (await next_of(watch)).unread_count == 0
        mention("rye")
        assert (await next_of(watch)).unread_count == 1
    assert len(proxy.requests) >= 2
