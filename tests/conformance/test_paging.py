"""Every protocol gives the same replies, and takes the others' tokens."""

from datetime import UTC, datetime

import grpc

from fanfold.v1 import admin_pb2, feed_pb2
from tests.support.site import Api, ids


async def test_a_scroll_gives_each_post_once_and_a_refresh_gives_the_rest(site):
    api = await site.start(timeline_cap=8, celebrity_threshold=3)
    await api.make_famous("star")
    await api.follow("reader", "bakery", "star")
    await api.post_many("bakery", 12)
    await api.post_many("star", 3)
    await api.settle()

    pages = await api.pages("reader", page_size=4)
    news = await api.post_many("bakery", 5, prefix="new")
    await api.settle()

    assert [*news, *ids(*pages)] == await site.expected_feed("reader")
    assert await api.scroll("reader", page_size=2, refresh_token=pages[-1].refresh_token) == news


async def test_each_reply_equals_the_one_over_grpc(api):
    await api.call("UpdateUser", user_id="bakery", payload=bytes(range(256)))
    await api.follow("reader", "bakery")
    await api.post(
        *("bakery", "rye", 'é "quoted" \\ \n \x01 \u2028 🙂'),
        create_time=datetime(2020, 2, 29, 1, 2, 3, 4_000, UTC),
        source_version=2**53 + 1,
        attachments=[{"url": "https://cdn.example/rye.png", "content_type": "image/png"}],
    )
    await api.reply("reader", "rye")
    await api.react("reader", "rye", kind="love")
    await api.call("WaitForFanout")
    include = [feed_pb2.INCLUDE_USERS, feed_pb2.INCLUDE_PARENT]

    async with grpc.aio.insecure_channel(api.parts.address) as channel:
        over_grpc = Api(api.parts, channel)
        token = (await over_grpc.home("reader", page_size=1)).next_page_token
        for method, fields in [
            ("GetThread", {"post_id": "rye", "viewer_id": "reader", "include": include}),
            ("GetProfileFeed", {"author_id": "reader", "include": include}),
            ("BatchGetPosts", {"post_ids": ["rye", "absent"]}),
            ("ListFollows", {"user_id": "reader"}),
            ("ListEvents", {}),
            ("ExportRecords", {"kind": admin_pb2.RECORD_KIND_POSTS}),
        ]:
            expected = await over_grpc.call(method, **fields)
            assert expected.ListFields() and await api.call(method, **fields) == expected

    assert ids(await api.home("reader", page_token=token)) == ["rye"]


async def test_a_repeated_request_id_posts_once(api):
    first, again = [await api.post("bakery", request_id="once") for _ in range(2)]

    assert await api.profile("bakery") == [first] == [again]
