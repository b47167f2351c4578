"""What a read adds to its posts, and the reads of many posts or users at once."""

import pytest

from fanfold.v1 import feed_pb2
from tests.support.moderation import moderate
from tests.support.screens import EVERYTHING, user
from tests.support.site import code_of, ids
from tests.support.waiting import eventually


async def conversation(api):
    """The reader follows bob, who has answered himself, and has reposted a quote."""
    await api.follow("reader", "bob")
    await api.post("bob", "first")
    await api.post("bob", "second", reply_to_post_id="first", feed_ids=["#news"])
    for n, author in enumerate(["r0", "r1", "r2", "r3"]):
        await api.reply(author, "second", f"reply-{n}")
    await api.post("eve", "quoted")
    await api.post("dan", "quote", repost_of_post_id="quoted")
    await api.repost("bob", "quote", "repost")
    await api.call("UpdateUser", user_id="bob", payload=b"Bob")
    await api.call("WaitForFanout")


async def test_every_read_of_posts_takes_includes_and_a_warm_one_needs_no_postgres(site, api):
    await conversation(api)
    as_reader = {"viewer_id": "reader", "include": EVERYTHING}
    reads = [
        *(
            ("GetHomeFeed", {"user_id": "reader", "order": order, "include": EVERYTHING})
            for order in feed_pb2.FeedOrder.values()
        ),
        ("GetProfileFeed", {"author_id": "bob", **as_reader}),
        ("GetFeed", {"feed_id": "#news", **as_reader}),
        ("ListReplies", {"post_id": "first", **as_reader}),
        ("GetThread", {"post_id": "first", **as_reader}),
        ("BatchGetPosts", {"post_ids": ["second"], **as_reader}),
        ("GetPost", {"post_id": "second", **as_reader}),
    ]

    async def check_all():
        for method, asked in reads:
            reply = await api.call(method, timeout=5, **asked)
            items = getattr(reply, "items", None) or getattr(reply, "results", [reply])
            (item,) = (it for it in items if it.post.post_id == "second")
            assert item.parent.post_id == "first", method
            assert [it.post_id for it in item.replies] == ["reply-3", "reply-2", "reply-1"]
            bob = reply.users["bob"]
            assert (bob.payload, bob.following) == (b"Bob", feed_pb2.FOLLOW_STATE_FOLLOWING)
            assert {"r1", "r2", "r3"} <= set(reply.users)
            assert not reply.degraded

    await check_all()
    api.parts.caches.lru.clear()
    async with site.tables_locked("follows, posts, hides, reactions, user_counts"):
        await check_all()
    plain = await api.home("reader")
    assert not (plain.users or plain.items[1].HasField("parent") or plain.items[1].replies)
    assert await code_of(api.home("reader", include=[0])) == "INVALID_ARGUMENT"


async def test_what_is_included_is_judged_for_the_reader(api):
    await conversation(api)

    async def screen(**fields):
        page = await api.home("reader", include=EVERYTHING, **fields)
        repost, second = page.items[:2]
        previewed = [it.post_id for it in second.replies]
        return repost.quoted.post_id, second.parent.post_id, previewed, sorted(page.users)

    shown = ["bob", "dan", "eve", "r1", "r2", "r3"]
    assert await screen() == ("quoted", "first", ["reply-3", "reply-2", "reply-1"], shown)
    assert (await api.call("GetPost", post_id="repost")).quoted.post_id == "quoted"

    await api.call("EditPost", author_id="eve", post_id="quoted", labels=["nsfw"])
    assert (await screen(filter={"excluded_labels": ["nsfw"]}))[0] == ""

    await api.set_private("eve")
    await api.relate("Block", "r3", "reader")
    await moderate(api, "AUTHOR_ONLY", user_id="r2")
    await api.delete("bob", "first")
    assert await screen() == ("", "", ["reply-1", "reply-0"], ["bob", "dan", "r0", "r1"])


async def test_a_quote_of_an_excluded_label_is_no_parent_and_is_in_no_preview(api):
    await api.post("eve", "marked", labels=["nsfw"])
    await api.post("dan", "parent", repost_of_post_id="marked")
    await api.reply("bob", "parent", "answer")
    await api.post("dan", "reply", reply_to_post_id="answer", repost_of_post_id="marked")
    await api.call("WaitForFanout")

    async def around(**chosen):
        page = await api.call("GetProfileFeed", author_id="bob", include=EVERYTHING, filter=chosen)
        (item,) = page.items
        return item.parent.post_id, [it.post_id for it in item.replies]

    assert await around(excluded_labels=["other"]) == ("parent", ["reply"])
    assert await around(excluded_labels=["nsfw"]) == ("", [])


async def test_an_include_that_cannot_be_read_is_left_out_and_the_page_says_so(site):
    postgres = await site.proxy("postgres_url")
    api = await site.start(postgres_url=postgres.url)
    await conversation(api)
    plain = await api.home("reader")

    await postgres.cut()

    page = await api.home("reader", include=EVERYTHING)
    assert ids(page) == ids(plain)
    assert list(page.degraded) == [feed_pb2.DEGRADED_REASON_INCLUDES_UNAVAILABLE]


async def test_each_id_of_a_batch_has_its_own_result_in_order(api):
    await api.post("ann", "open")
    await api.post("ann", "closed", audience="AUDIENCE_FOLLOWERS")
    await api.react("bob", "open")
    await api.relate("Block", "cat", "bob")

    asked = ["closed", "open", "", "unknown", "open"]
    posts = (await api.call("BatchGetPosts", viewer_id="bob", post_ids=asked)).results
    assert [it.error.reason or it.reaction for it in posts] == [
        *("POST_NOT_FOUND", "like", "INVALID_FIELD", "POST_NOT_FOUND", "like")
    ]
    assert posts[0] == posts[3]

    asked = ["cat", "ann", "x" * 129, "nobody"]
    users = (await api.call("BatchGetUsers", viewer_id="bob", user_ids=asked)).results
    assert [it.error.reason or it.user.user_id for it in users] == [
        *("USER_NOT_FOUND", "ann", "INVALID_FIELD", "USER_NOT_FOUND")
    ]
    await api.post("nobody")
    assert await user(api, "nobody")
    for method, field in ("BatchGetPosts", "post_ids"), ("BatchGetUsers", "user_ids"):
        assert not (await api.call(method)).results
        assert await code_of(api.call(method, **{field: ["a"] * 101})) == "INVALID_ARGUMENT"


@pytest.mark.parametrize("exact_follows", [1, 256])
async def test_a_user_has_a_payload_counts_and_the_viewers_follow(site, exact_follows):
    api = await site.start(exact_follows=exact_follows, post_lru_seconds=0.05)
    other = await site.start(post_lru_seconds=0.05)

    async def following(user_id):
        return feed_pb2.FollowState.Name((await user(api, user_id, "bob")).following)[13:]

    async def counts(user_id):
        await api.call("WaitForFanout")
        found = (await user(api, user_id)).counts
        assert found == (await api.call("GetUser", user_id=user_id)).user.counts
        return found.followers, found.follows, found.posts

    await api.call("UpdateUser", user_id="ann", payload=b"Ann", private=True)
    await api.follow("bob", "cat", "dan")
    await api.relate("Mute", "bob", "cat")
    assert [await following(it) for it in ("ann", "cat", "bob")] == [
        "NONE",
        "FOLLOWING",
        "UNSPECIFIED",
    ]
    await api.follow("bob", "ann")
    assert (await following("ann"), await counts("ann")) == ("REQUESTED", (0, 0, 0))

    await api.relate("ApproveFollowRequest", "ann", "bob")
    await api.create_feed("bob", "list", "LIST")
    await api.on_feed("AddToFeed", "bob", "list", author_id="cat")
    await api.join("#topic", "bob")
    await api.post_many("ann", 3)
    await api.delete("ann", "ann-0")
    assert [await counts(it) for it in ("ann", "bob", "cat")] == [(1, 0, 2), (0, 3, 0), (1, 0, 0)]

    assert (await user(other, "ann")).private
    await api.call("UpdateUser", user_id="ann", payload=b"Anna")
    assert (await user(api, "ann")).payload == b"Anna"

    async def has_reached_the_other():
        return (await user(other, "ann")).payload == b"Anna"

    await eventually(has_reached_the_other)
    too_large = api.call("UpdateUser", user_id="ann", payload=bytes(8_193))
    assert await code_of(too_large) == "INVALID_ARGUMENT"

    await api.relate("Block", "ann", "eve")
    blocked = (await api.call("GetUser", user_id="ann", viewer_id="eve")).user
    assert blocked == feed_pb2.User(user_id="ann", private=True)
    await api.call("DeleteUser", user_id="ann")
    assert (await user(api, "ann"), await counts("bob")) == (None, (0, 2, 0))
    assert await site.sql.fetchval("SELECT payload FROM fanfold.users WHERE user_id = 'ann'") == b""


async def test_a_reaction_is_counted_for_its_own_user_before_any_job_runs(site):
    api = await site.start(run_workers=False)
    await api.post("ann", "post")
    await api.repost("bob", "post", "repost")
    await api.call("GetPost", post_id="post")

    assert (await api.call("React", user_id="cat", post_id="post")).counts.reactions == 1
    counts = (await api.call("React", user_id="bob", post_id="repost")).counts
    assert (counts.reactions, counts.reposts, dict(counts.reactions_by_kind)) == (2, 1, {"like": 2})

    item = (await api.home("bob")).items[0]
    assert (item.reaction, item.original.counts.reactions) == ("like", 1)
    own = (await api.call("GetPost", post_id="post", viewer_id="cat")).post.counts
    assert (own.reactions, dict(own.reactions_by_kind)) == (1, {"like": 1})
    await site.run_jobs(api)
    assert (await api.home("bob")).items[0].original.counts == counts

    assert (await api.call("Unreact", user_id="cat", post_id="post")).counts.reactions == 1
    await api.relate("Block", "ann", "bob")
    assert not (await api.call("Unreact", user_id="bob", post_id="post")).HasField("counts")


async def test_a_reply_that_a_client_would_refuse_ends_its_page_early(api):
    """Each post takes 16 kB, and comes with a parent, and a reply, of that size."""
    line = [f"post-{n}" for n in range(130)]
    writes = [
        {"create_post": {"author_id": "ann", "post_id": it, "text": "x" * 16_000, **link}}
        for it, link in zip(line, [{}, *({"reply_to_post_id": it} for it in line)], strict=False)
    ]
    await api.call("BatchWrite", requests=writes)
    large = {"page_size": 100, "include": EVERYTHING}

    for order in feed_pb2.FeedOrder.values():
        pages = await api.pages("ann", order=order, **large)
        assert sorted(ids(*pages)) == sorted(line)
        assert 50 < len(pages[0].items) < 100
    assert await api.profile("ann", **large) == line[::-1]
    pages = await api.to_the_end("GetThread", None, post_id="post-70", **large)
    assert ids(*pages) == line[71:]
    assert (pages[0].ancestors[0].post.post_id, pages[0].more_ancestors) == ("post-0", True)

    small = await api.call("GetThread", post_id="post-110", page_size=5, include=EVERYTHING)
    assert (ids(small), len(small.ancestors) < 100) == (line[111:116], True)

    results = (await api.call("BatchGetPosts", post_ids=line[:100], include=EVERYTHING)).results
    fitting = [it.post.post_id for it in results if it.HasField("post")]
    assert fitting == line[: len(fitting)]
    assert {it.error.reason for it in results[len(fitting) :]} == {"REPLY_FULL"}
