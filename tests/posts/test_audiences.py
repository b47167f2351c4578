"""Whom a post is for: its audience, its mentions, and those of its thread."""

import pytest

from fanfold.v1 import feed_pb2 as pb
from tests.support.site import code_of

READERS = "author", "follower", "member", "owner", "mentioned", "stranger", ""


async def cast(api):
    # These read before they exist, so their cached records have no number.
    for reader in READERS[:-1]:
        await api.home(reader)
    await api.create_feed("owner", "club", visibility="PRIVATE", post_policy="POST_POLICY_ANYONE")
    await api.create_feed("author", "square")
    await api.join("club", "member", "author")
    await api.follow("follower", "author")


async def readers_of(api, post_id):
    """Also checks that writes, which Postgres judges, agree with reads."""
    readers = {reader for reader in READERS if await api.can_get(post_id, reader)}
    reactions = [{"react": {"user_id": it, "post_id": post_id}} for it in READERS[:-1]]
    results = (await api.call("BatchWrite", requests=reactions)).results
    reactors = {it for it, result in zip(READERS, results, strict=False) if not result.error.code}
    assert reactors == readers - {""}
    return readers


@pytest.mark.parametrize(
    ("is_private", "fields", "audience", "others"),
    [
        (False, {}, "PUBLIC", READERS),
        (True, {"feed_ids": ["#topic"]}, "PUBLIC", ["follower"]),
        (
            False,
            {"audience": "AUDIENCE_FOLLOWERS", "feed_ids": ["club"]},
            "FOLLOWERS",
            ["follower"],
        ),
        (True, {"feed_ids": ["club"]}, "FEEDS", ["member", "owner"]),
        (False, {"feed_ids": ["club", "#topic"]}, "FEEDS", ["member", "owner"]),
        (True, {"feed_ids": ["club", "square"]}, "FEEDS", READERS),
        (True, {"audience": "AUDIENCE_FEEDS", "feed_ids": ["#topic"]}, "FEEDS", READERS),
    ],
)
async def test_a_post_and_its_replies_are_seen_by_its_audience(
    api, is_private, fields, audience, others
):
    await cast(api)
    await api.set_private("author", is_private)
    made = await api.call(
        "CreatePost",
        author_id="author",
        post_id="post",
        text="x",
        mentioned_user_ids=["mentioned"],
        **fields,
    )
    await api.post("mentioned", "reply", reply_to_post_id="post", mentioned_user_ids=["stranger"])
    await api.post(
        "author",
        "second-part",
        reply_to_post_id="post",
        audience="AUDIENCE_FEEDS",
        feed_ids=["#all"],
    )

    assert made.post.audience == pb.Audience.Value(f"AUDIENCE_{audience}")
    for post_id in "post", "reply", "second-part":
        assert await readers_of(api, post_id) == {"author", "mentioned", *others}


@pytest.mark.parametrize("method", ["RemoveFromFeed", "DeleteFeed"])
async def test_a_hashtag_opens_no_post_of_a_private_group_even_once_it_has_left_that(api, method):
    await cast(api)
    await api.join("#topic", "stranger")
    await api.post("author", "post", feed_ids=["#topic", "club"])
    await api.settle()
    assert await api.feed("#topic", "member") == ["post"]
    assert await api.feed("#topic", "stranger") == await api.scroll("stranger") == []

    await api.on_feed(method, "owner", "club", **({"post_id": "post"} if "From" in method else {}))

    assert await readers_of(api, "post") == {"author"}
    await api.settle()
    assert await readers_of(api, "post") == {"author"}
    assert not (await api.call("GetPost", post_id="post", viewer_id="author")).post.feed_ids


async def test_a_reply_can_be_narrower_than_its_thread(api):
    await cast(api)
    await api.post("stranger", "post")
    await api.post("author", "reply", reply_to_post_id="post", audience="AUDIENCE_FOLLOWERS")

    assert await readers_of(api, "reply") == {"author", "follower"}
    assert await api.replies("post", viewer_id="member") == []


async def test_a_thread_keeps_its_audience_when_its_first_post_is_deleted(api):
    await cast(api)
    await api.post("author", "post", feed_ids=["club"], mentioned_user_ids=["mentioned"])
    await api.reply("member", "post", "reply")
    assert "mentioned" in await readers_of(api, "reply")

    await api.delete("author", "post")

    assert await readers_of(api, "reply") == {"author", "member", "owner"}


async def test_a_removed_member_loses_the_threads_that_they_began_and_cannot_open_them(api):
    await cast(api)
    await api.post("author", "post", feed_ids=["club"], mentioned_user_ids=["author"])
    await api.reply("member", "post", "reply")
    assert await readers_of(api, "reply") == {"author", "member", "owner"}

    await api.on_feed("RemoveFollower", "owner", "club", target_id="author")

    assert await readers_of(api, "reply") == {"member", "owner"}
    assert await api.replies("post", viewer_id="author") == []
    edit = {"author_id": "author", "post_id": "post", "text": "edited"}
    opening = api.call("EditPost", mentioned_user_ids=["stranger"], **edit)
    assert await code_of(opening) == "PERMISSION_DENIED"
    assert (await api.call("EditPost", **edit)).post.text == "edited"


async def test_an_edit_of_the_mentions_reaches_the_whole_thread(api):
    await cast(api)
    await api.post(
        "author", "post", audience="AUDIENCE_FOLLOWERS", mentioned_user_ids=["mentioned"]
    )
    await api.reply("follower", "post", "reply")
    assert await api.can_get("reply", "mentioned")

    edited = await api.call(
        "EditPost", author_id="author", post_id="post", mentioned_user_ids=["stranger"]
    )

    assert (edited.post.text, edited.post.audience) == ("text", pb.AUDIENCE_FOLLOWERS)
    for post_id in "post", "reply":
        assert await readers_of(api, post_id) == {"author", "follower", "stranger"}
    await api.relate("Block", "stranger", "author")
    assert await readers_of(api, "post") == {"author", "follower"}


async def test_only_a_public_post_can_be_reposted_or_quoted_by_others(api):
    await cast(api)
    await api.post("author", "post", audience="AUDIENCE_FOLLOWERS")
    await api.reply("author", "post", "reply")
    await api.follow("stranger", "follower")

    for post_id in "post", "reply":
        for text in "", "a quote":
            sharing = api.post("follower", text=text, repost_of_post_id=post_id)
            assert await code_of(sharing) == "FAILED_PRECONDITION"
    await api.repost("author", "post", "repost")
    await api.post("author", "quote", repost_of_post_id="post")
    assert await readers_of(api, "repost") == {"author", "follower"}
    assert not (await api.call("GetPost", post_id="quote")).HasField("original")


async def test_a_mention_shows_a_reposted_post_whose_author_has_just_gone_private(site):
    api = await site.start(run_workers=False)
    await api.post("author", "post", mentioned_user_ids=["mentioned"])
    await api.repost("friend", "post", "repost")
    await api.set_private("author")

    assert await api.can_get("repost", "mentioned")
    assert not await api.can_get("repost", "stranger")


async def test_an_audience_that_does_not_fit_the_feeds_is_refused(api):
    await cast(api)
    await api.post("author", "original")

    for fields in (
        {"audience": "AUDIENCE_PUBLIC", "feed_ids": ["#topic", "club"]},
        {"audience": "AUDIENCE_FEEDS"},
        {"audience": 9},
        {"text": "", "repost_of_post_id": "original", "labels": ["label"]},
    ):
        assert await code_of(api.post("author", **fields)) == "INVALID_ARGUMENT"
    assert await api.profile("author", viewer_id="author") == ["original"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"audience": "AUDIENCE_FOLLOWERS"}),
        ({}, {"feed_ids": ["club"]}),
        ({"feed_ids": ["club", "square"]}, {"feed_ids": ["club"]}),
        ({"audience": "AUDIENCE_FEEDS", "feed_ids": ["#topic"]}, {"feed_ids": ["club", "#topic"]}),
    ],
)
async def test_a_later_version_cannot_put_its_text_before_an_earlier_audience(api, first, second):
    await cast(api)
    await api.post("author", "post", text="open", source_version=2, **first)

    later = api.post("author", "post", text="secret", source_version=3, **second)
    assert await code_of(later) == "ALREADY_EXISTS"
    await api.post("author", "post", text="secret", source_version=1, **second)

    assert (await api.call("GetPost", post_id="post")).post.text == "open"


@pytest.mark.parametrize("hashtags", [([], ["#topic"]), (["#topic"], [])])
async def test_a_later_version_may_differ_in_hashtags_that_add_no_reader(api, hashtags):
    await cast(api)

    for version, topics in enumerate(hashtags, 1):
        feed_ids = ["club", *topics]
        await api.post("author", "post", f"{version}", source_version=version, feed_ids=feed_ids)

    assert (await api.call("GetPost", post_id="post", viewer_id="member")).post.text == "2"
    assert not await api.can_get("post", "stranger")


async def test_a_request_id_covers_the_audience(api):
    await api.post("author", "post", request_id="one")
    retry = api.post("author", "post", request_id="one", audience="AUDIENCE_FOLLOWERS")
    assert await code_of(retry) == "INVALID_ARGUMENT"
