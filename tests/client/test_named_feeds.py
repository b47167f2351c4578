"""Named feeds, filters and mutes, through the Python clients."""

from datetime import UTC, datetime, timedelta

import pytest

from fanfold.v1 import feed_pb2 as pb
from tests.client.proxy import lose_reply

PHOTOS = pb.FeedFilter(labels=["photo"])


def texts(items):
    return [item.post.text for item in items]


def test_a_group_is_paged_and_refreshed_with_a_filter(client, bakery):
    group = client.create_feed(bakery, f"{bakery}-news", pb.FEED_KIND_GROUP).feed.feed_id

    def post(*numbers):
        for number in numbers:
            labels = ["photo"] * (number % 2)
            client.create_post(bakery, str(number), feed_ids=[group], labels=labels)
        client.wait_for_fanout()

    post(1, 2, 3)
    scroll = client.iter_feed(group, viewer_id=bakery, filter=PHOTOS, page_size=1)
    assert texts(scroll) == ["3", "1"]

    post(4, 5)
    token = scroll.refresh_token
    news = client.iter_feed(group, viewer_id=bakery, filter=PHOTOS, refresh_token=token)
    assert texts(news) == ["5"]


def test_new_posts_are_counted_and_watched_with_a_filter(client, reader):
    client.create_post(reader, "Old.", labels=["photo"])
    token = client.get_home_feed(reader, filter=PHOTOS).refresh_token
    client.create_post(reader, "Words.")
    client.create_post(reader, "A photo.", labels=["photo"])
    client.wait_for_fanout()

    assert client.count_new_posts(reader, token, filter=PHOTOS).new_posts.count == 1
    with client.watch_home_feed(reader, token, filter=PHOTOS, timeout=30) as watch:
        assert next(watch).count == 1
    assert texts(client.iter_home_feed(reader, refresh_token=token, filter=PHOTOS)) == ["A photo."]


def test_a_scroll_opens_at_a_saved_post_and_its_refresh_gives_the_newer_ones(client, reader):
    posts = [client.create_post(reader, text).post.post_id for text in "12345"]

    scroll = client.iter_home_feed(reader, start_post_id=posts[2], page_size=1)

    assert texts(scroll) == ["3", "2", "1"]
    assert texts(client.iter_home_feed(reader, refresh_token=scroll.refresh_token)) == ["5", "4"]


async def test_feeds_authors_and_keywords_are_iterated_past_one_page(async_client, reader):
    client, names = async_client, [f"{reader}-{number}" for number in range(3)]
    for name in names:
        await client.create_feed(reader, name, pb.FEED_KIND_LIST)
        await client.follow(reader, feed_id=name, approved=True)
        await client.add_to_feed(reader, names[0], author_id=name)
        await client.mute_keyword(reader, name)

    listed = [
        [it.feed_id async for it in client.iter_feeds(reader, page_size=2)],
        [it.feed_id async for it in client.iter_followed_feeds(reader, page_size=2)],
        [it async for it in client.iter_feed_authors(names[0], page_size=2)],
        [it.keyword async for it in client.iter_muted_keywords(reader, page_size=2)],
    ]

    assert listed == [names[::-1]] * 4


def test_a_feed_whose_reply_is_lost_is_created_once(proxy, proxied, client, bakery):
    proxy.faults.append(lose_reply)
    feed = proxied.create_feed(bakery, f"{bakery}-pins", pb.FEED_KIND_COLLECTION).feed

    first, second = proxy.requests
    assert first == second
    assert list(client.iter_feeds(bakery)) == [feed]


def test_a_lone_string_is_one_value_and_an_edit_keeps_what_it_is_not_given(client, bakery, reader):
    topic = f"#{bakery}"
    post = client.create_post(
        bakery, "Rye.", feed_ids=topic, labels="photo", mentioned_user_ids=reader
    ).post
    assert (post.feed_ids, post.labels, post.mentioned_user_ids) == ([topic], ["photo"], [reader])

    post = client.edit_post(bakery, post.post_id, labels=[]).post
    assert (post.text, post.labels, post.mentioned_user_ids) == ("Rye.", [], [reader])


def test_a_mute_ends_at_a_time_that_has_a_zone(client, reader, bakery):
    end = datetime.now(UTC).replace(microsecond=0) + timedelta(hours=1)
    client.mute(reader, bakery, expire_time=end)
    client.mute_keyword(reader, "rye", expire_time=end)

    mutes = [*client.iter_mutes(reader), *client.iter_muted_keywords(reader)]
    assert [it.expire_time.ToDatetime(UTC) for it in mutes] == [end, end]
    with pytest.raises(ValueError, match="expire_time needs a time zone"):
        client.mute(reader, bakery, expire_time=end.replace(tzinfo=None))
