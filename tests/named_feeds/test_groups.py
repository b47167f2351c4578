"""Groups and topics: who may read and post, and how their posts reach home feeds."""

import pytest

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.timelines.timelines import Timelines
from tests.support.site import code_of, ids, refusal


async def test_a_group_has_the_posts_made_in_it_at_once_and_newest_first(site):
    api = await site.start(run_workers=False, outbox_cap=3)
    await api.create_feed("owner", "chess", post_policy="POST_POLICY_ANYONE")
    assert await api.feed("chess") == []

    made = [await api.post(f"author-{n}", f"post-{n}", feed_ids=["chess"]) for n in range(7)]
    await api.post("author-0", "elsewhere")

    assert await api.feed("chess", page_size=2) == made[::-1]


async def test_topics_match_in_any_letter_case_and_unicode_form(api):
    assert await api.feed("#unused") == []
    spellings = ["#Café", "#CAFE\u0301", "#\uff43\uff41\uff46\u00e9"]
    await api.on_feed("Follow", "reader", "#CAFÉ")
    made = [await api.post("author", feed_ids=[spelling]) for spelling in spellings]
    both = await api.call(
        "CreatePost", author_id="author", text="x", feed_ids=["#Straße", "#STRASSE"]
    )
    await api.settle()

    assert await api.feed("#café") == await api.scroll("reader") == made[::-1]
    assert await api.feed("#cafe") == []
    assert both.post.feed_ids == ["#strasse"]
    await api.post("author", "turkish", feed_ids=["#İstan\u00adbul"])
    assert await api.feed("#ISTANBUL") == ["turkish"]


@pytest.mark.parametrize(
    ("layout", "pulled"),
    [
        ("zset", ()),
        ("packed", ["author"]),
        ("zset", ["#one"]),
        ("packed", ["author", "#one", "#two"]),
    ],
)
async def test_a_post_comes_once_and_stays_while_one_of_its_sources_is_followed(
    site, layout, pulled
):
    api = await site.start(celebrity_threshold=3, timeline_layout=layout)
    for source in pulled:
        for fan in "fan-1", "fan-2":
            await (api.join(source, fan) if "#" in source else api.follow(fan, source))
    await api.follow("reader", "author")
    for topic in "#one", "#two":
        await api.join(topic, "reader")
    await api.join("#two", "author")
    for user in "reader", "author":
        await api.home(user)
    await api.post("author", "post", feed_ids=["#one", "#two"])
    await api.settle()

    async def brought_by():
        return [(it.post.post_id, it.feed_id) for it in (await api.home("reader")).items]

    assert await api.scroll("author") == ["post"]
    assert await brought_by() == [("post", "")]
    await api.unfollow("reader", "author")
    assert await brought_by() == [("post", "#one")]
    await api.on_feed("Unfollow", "reader", "#one")
    assert await brought_by() == [("post", "#two")]
    assert (await api.call("VerifyFeeds")).difference_count == 0
    await site.redis.unlink(api.keys.timeline("reader"))
    assert await brought_by() == [("post", "#two")]
    await api.on_feed("Unfollow", "reader", "#two")
    assert await brought_by() == []


async def test_a_large_group_is_pulled_and_shares_the_outboxes_of_a_first_page(site):
    api = await site.start(celebrity_threshold=1, max_outboxes=2)
    topics = [f"#topic-{n}" for n in range(4)]
    for topic in topics:
        await api.join(topic, "reader")
    await api.home("reader")
    # Each is in two topics, so some have both an early and a late source.
    made = [
        await api.post("author", feed_ids=[topics[n % 4], topics[(n + 1) % 4]]) for n in range(8)
    ]
    await api.settle()

    assert await api.timeline("reader") == []
    for order in "FEED_ORDER_CHRONOLOGICAL", "FEED_ORDER_RANKED":
        pages = await api.pages("reader", page_size=4, order=order)
        assert pages[0].deferred_outboxes == 2
        assert sorted(ids(*pages)) == sorted(made)


async def test_joining_brings_earlier_posts_and_a_refresh_brings_later_ones(site):
    api = await site.start(fanout_chunk=2, timeline_cap=4)
    earlier = [await api.post(f"author-{n}", feed_ids=["#a", "#b"]) for n in range(6)]
    readers = [f"reader-{n}" for n in range(5)]
    for reader in readers:
        await api.home(reader)
        await api.join("#b", reader)
    await api.join("#a", *readers[:3])
    await api.settle()
    firsts = {reader: await api.pages(reader, page_size=2) for reader in readers}
    of_topic = await api.call("GetFeed", feed_id="#a")
    await api.post("author-0", "later", feed_ids=["#a", "#b"])
    await api.settle()

    for reader, pages in firsts.items():
        assert ids(*pages) == earlier[::-1]
        assert await api.scroll(reader, refresh_token=pages[-1].refresh_token) == ["later"]
    assert await api.feed("#a", refresh_token=of_topic.refresh_token) == ["later"]
    assert await code_of(api.feed("#b", refresh_token=of_topic.refresh_token)) == "INVALID_ARGUMENT"


@pytest.mark.parametrize(
    ("policy", "allowed"),
    [
        ("POST_POLICY_UNSPECIFIED", {"owner", "member"}),
        ("POST_POLICY_OWNER", {"owner"}),
        ("POST_POLICY_ANYONE", {"owner", "member", "asker", "stranger"}),
    ],
)
async def test_the_post_policy_says_who_may_post(api, policy, allowed):
    await api.create_feed("owner", "club", visibility="PRIVATE", post_policy=policy)
    await api.join("club", "member")
    await api.on_feed("Follow", "asker", "club")

    for user in "owner", "member", "asker", "stranger":
        posting = api.post(user, user, feed_ids=["club"])
        if user in allowed:
            await posting
        else:
            assert await code_of(posting) == "PERMISSION_DENIED"
    assert set(await api.feed("club", "owner")) == allowed


async def test_a_private_group_takes_requests_which_only_its_owner_answers(api):
    feed = await api.call("CreateFeed", owner_id="owner", feed_id="club", kind="FEED_KIND_GROUP")
    assert feed.feed.visibility == pb.FEED_VISIBILITY_PRIVATE
    states = [(await api.on_feed("Follow", user, "club")).state for user in ("owner", "ann", "bob")]
    assert states == [pb.FOLLOW_STATE_FOLLOWING, *[pb.FOLLOW_STATE_REQUESTED] * 2]
    asked = await api.on_feed("ListFollowRequests", "owner", "club")
    assert [(it.user_id, it.feed_id, it.target_id) for it in asked.follows] == [
        ("bob", "club", ""),
        ("ann", "club", ""),
    ]
    for method in "ApproveFollowRequest", "RejectFollowRequest", "RemoveFollower":
        assert (
            await code_of(api.on_feed(method, "bob", "club", target_id="ann"))
            == "PERMISSION_DENIED"
        )
    assert await code_of(api.on_feed("ListFollowRequests", "bob", "club")) == "NOT_FOUND"

    await api.on_feed("ApproveFollowRequest", "owner", "club", target_id="ann")
    await api.on_feed("RejectFollowRequest", "owner", "club", target_id="bob")

    members = await api.call("ListFollowers", feed_id="club", viewer_id="ann")
    assert [it.user_id for it in members.follows] == ["ann", "owner"]
    assert await api.feed("club", "ann") == []
    assert await code_of(api.on_feed("ListFollowRequests", "ann", "club")) == "PERMISSION_DENIED"
    unknown = await refusal(api.feed("nothing", "bob"))
    for viewer in "bob", "":
        hidden = await refusal(api.feed("club", viewer))
        assert (hidden.code().name, hidden.details()) == ("NOT_FOUND", unknown.details())
    for method in "ListFollowers", "GetFeedInfo":
        assert await code_of(api.call(method, feed_id="club", viewer_id="bob")) == "NOT_FOUND"


@pytest.mark.parametrize(("way", "exact_follows"), [("Unfollow", 256), ("RemoveFollower", 1)])
async def test_leaving_a_private_group_holds_on_every_server_by_every_way_of_reading(
    site, way, exact_follows
):
    one, other = [await site.start(exact_follows=exact_follows) for _ in range(2)]
    await one.create_feed("owner", "club", visibility="PRIVATE")
    await one.join("club", "leaver", "poster", "replier")
    await one.follow("leaver", "poster", "replier")
    await one.post("poster", "post", feed_ids=["club", "#open"])
    await one.reply("replier", "post", "reply")
    await one.reply("poster", "post", "own-reply")
    await one.reply("poster", "reply", "deep-reply")
    await one.post("poster", "quote", repost_of_post_id="post")
    await one.create_feed("leaver", "saved", "COLLECTION")
    await one.create_feed("leaver", "people", "LIST")
    secret = {"post", "reply", "own-reply", "deep-reply"}
    for post_id in secret:
        await one.on_feed("AddToFeed", "leaver", "saved", post_id=post_id)
    for author in "poster", "replier":
        await one.on_feed("AddToFeed", "leaver", "people", author_id=author)
    await one.react("replier", "post")
    await one.settle()

    async def seen():
        pages = [
            page
            for order in ("FEED_ORDER_CHRONOLOGICAL", "FEED_ORDER_RANKED", "FEED_ORDER_POPULAR")
            for scroll in (
                await other.pages("leaver", order=order),
                *[
                    await other.feed_pages(feed_id, "leaver", order=order)
                    for feed_id in ("#open", "saved", "people", "")
                ],
            )
            for page in scroll
        ]
        for author in "poster", "replier":
            pages += await other.profile_pages(author, viewer_id="leaver")
        originals = {item.original.post_id for page in pages for item in page.items}
        by_id = {post_id for post_id in secret if await other.can_get(post_id, "leaver")}
        return (set(ids(*pages)) | originals) & secret, by_id

    assert await seen() == (secret, secret)
    if way == "Unfollow":
        await one.on_feed(way, "leaver", "club")
    else:
        await one.on_feed(way, "owner", "club", target_id="leaver")

    assert await seen() == (set(), set())
    for call in (
        lambda: other.feed("club", "leaver"),
        lambda: other.replies("post", viewer_id="leaver"),
        lambda: other.react("leaver", "deep-reply"),
        lambda: other.reply("leaver", "own-reply"),
    ):
        assert await code_of(call()) == "NOT_FOUND"


async def test_the_owner_or_the_author_can_take_a_post_out_of_a_group(api):
    await api.create_feed("owner", "club", visibility="PRIVATE")
    await api.join("club", "author", "reader")
    await api.post("author", "spam", feed_ids=["club"])
    await api.reply("author", "spam", "reply")
    await api.post("author", "mistake", feed_ids=["#a", "#b"])
    await api.settle()
    assert await api.scroll("reader") == await api.feed("club", "reader") == ["spam"]
    assert await api.can_get("reply", "reader")

    removal = api.on_feed("RemoveFromFeed", "reader", "club", post_id="spam")
    assert await code_of(removal) == "PERMISSION_DENIED"
    await api.on_feed("RemoveFromFeed", "owner", "club", post_id="spam")
    await api.on_feed("RemoveFromFeed", "author", "#a", post_id="mistake")

    assert await api.scroll("reader") == await api.feed("club", "author") == []
    assert not await api.can_get("spam", "reader") and not await api.can_get("reply", "reader")
    assert await api.can_get("spam", "author")
    assert (await api.feed("#a"), await api.feed("#b")) == ([], ["mistake"])
    assert (await api.call("GetPost", post_id="mistake")).post.feed_ids == ["#b"]
    adding = api.on_feed("AddToFeed", "owner", "club", post_id="mistake")
    assert await code_of(adding) == "FAILED_PRECONDITION"


async def test_a_muted_group_leaves_the_home_feed_but_can_still_be_read(api):
    await api.create_feed("owner", "club", visibility="PRIVATE")
    await api.join("club", "reader")
    await api.follow("reader", "friend")
    await api.post("owner", "in-club", feed_ids=["club"])
    await api.post("friend", "spoiler", feed_ids=["#finale"])
    for feed_id in "club", "#Finale":
        await api.on_feed("Mute", "reader", feed_id)
    await api.settle()

    assert await api.scroll("reader") == await api.feed("", "reader") == []
    assert await api.feed("club", "reader") == ["in-club"]
    assert await api.feed("#finale", "reader") == ["spoiler"]
    mutes = await api.call("ListMutes", user_id="reader")
    assert [(it.target_id, it.feed_id) for it in mutes.accounts] == [("", "#finale"), ("", "club")]
    await api.on_feed("Unmute", "reader", "club")
    await api.settle()
    assert await api.scroll("reader") == ["in-club"]


async def test_a_blocked_or_muted_author_does_not_come_through_a_group(api):
    await api.join("#topic", "reader")
    for author in "blocked", "muted", "other":
        await api.post(author, author, feed_ids=["#topic"])
    await api.relate("Block", "blocked", "reader")
    await api.relate("Mute", "reader", "muted")
    await api.settle()

    assert await api.scroll("reader") == await api.feed("#topic", "reader") == ["other"]


async def test_a_watcher_hears_of_a_post_in_a_followed_topic_that_passes_its_filter(site):
    api = await site.start(watch_seconds=0.02)
    await api.join("#topic", "reader")
    await api.settle()
    asked = {"user_id": "reader", "filter": {"labels": ["news"]}}
    asked["refresh_token"] = (await api.call("GetHomeFeed", **asked)).refresh_token
    watch = api.call("WatchHomeFeed", **asked)
    assert (await watch.read()).new_posts.count == 0

    await api.post("stranger", "other", feed_ids=["#topic"])
    await api.post("stranger", "news", feed_ids=["#topic"], labels=["news"])
    assert (await watch.read()).new_posts.count == 1
    await api.on_feed("RemoveFromFeed", "stranger", "#topic", post_id="news")
    assert (await watch.read()).new_posts.count == 0
    watch.cancel()


async def test_a_fan_out_resumes_in_the_group_where_it_stopped(site, monkeypatch):
    api = await site.start(run_workers=False, fanout_chunk=2)
    readers = {topic: [f"{topic}-{n}" for n in range(3)] for topic in ("#a", "#b", "#c")}
    for topic, users in readers.items():
        await api.join(topic, *users)
        for user in users:
            await api.home(user)
    await site.run_jobs(api)
    await api.post("author", "post", feed_ids=list(readers))
    add, reached = Timelines.add, []

    async def stop_in_the_second_group(self, deliveries, *rest):
        given = [user for users, _ in deliveries for user in users if user != "author"]
        if given == ["#b-0"] and "stopped" not in reached:
            reached.append("stopped")
            raise ConnectionError
        reached.extend(given)
        await add(self, deliveries, *rest)

    monkeypatch.setattr(Timelines, "add", stop_in_the_second_group)
    with pytest.raises(ConnectionError):
        await site.run_jobs(api)
    await site.sql.execute("UPDATE fanfold.jobs SET run_at = '-infinity'")
    await site.run_jobs(api)

    everyone = [user for users in readers.values() for user in users]
    assert sorted(reached) == [*everyone, "stopped"]
    assert [await api.scroll(user) for user in everyone] == [["post"]] * 9


@pytest.mark.parametrize("visibility", ["PUBLIC", "PRIVATE"])
async def test_someone_whom_the_owner_blocks_cannot_post_to_a_group_for_anyone(api, visibility):
    await api.create_feed("owner", "club", visibility=visibility, post_policy="POST_POLICY_ANYONE")
    await api.relate("Block", "owner", "troll")
    await api.relate("Block", "critic", "owner")

    assert await code_of(api.post("troll", feed_ids=["club"])) == "PERMISSION_DENIED"
    await api.post("critic", feed_ids=["club"])
    await api.relate("Unblock", "owner", "troll")
    await api.post("troll", feed_ids=["club"])


async def test_a_removed_member_cannot_reply_to_their_own_posts_in_a_private_group(api):
    await api.create_feed("owner", "club", visibility="PRIVATE")
    await api.join("club", "troll")
    first = await api.post("troll", feed_ids=["club"])
    own_posts = first, await api.reply("troll", await api.post("owner", feed_ids=["club"]))
    for_followers = await api.post("troll", audience="AUDIENCE_FOLLOWERS")

    await api.on_feed("RemoveFollower", "owner", "club", target_id="troll")

    for post_id in own_posts:
        assert await code_of(api.reply("troll", post_id)) == "PERMISSION_DENIED"
    await api.reply("troll", for_followers)
    await api.join("club", "troll")
    await api.reply("troll", first)
