"""Creating, listing, updating, deleting and erasing feeds, and their limits and caches."""

import pytest

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.infra.feed_ids import account_of
from tests.support.site import code_of, ids, refusal
from tests.support.waiting import eventually


async def listed(api, method, user, **fields):
    found, token = [], ""
    while True:
        page = await api.call(method, user_id=user, page_size=1, page_token=token, **fields)
        found += [feed.feed_id for feed in page.feeds]
        if not (token := page.next_page_token):
            return found


async def one_of_each(api):
    """Each holds the post `post`."""
    await api.create_feed("owner", "group", visibility="PRIVATE", payload=b"secret")
    await api.create_feed("owner", "list", "LIST", "PRIVATE", payload=b"secret")
    await api.create_feed("owner", "collection", "COLLECTION", "PRIVATE", payload=b"secret")
    for feed_id in "group", "list", "collection", "#topic":
        await api.join(feed_id, "member", "author")
    await api.post("author", "post", feed_ids=["group", "#topic"])
    await api.on_feed("AddToFeed", "owner", "list", author_id="author")
    await api.on_feed("AddToFeed", "owner", "collection", post_id="post")
    await api.settle()
    return ["group", "list", "collection", "#topic"]


async def test_a_feed_is_created_once_and_only_its_owner_changes_it(api):
    # A reader who was unknown at their first read must still be recognised as the owner.
    assert await code_of(api.feed("club", "owner")) == "NOT_FOUND"
    made = await api.create_feed(
        "owner", "club", "GROUP", "PRIVATE", payload=b"\0a", request_id="r"
    )
    again = await api.create_feed(
        "owner", "club", "GROUP", "PRIVATE", payload=b"\0a", request_id="r"
    )
    assert again == made and made.post_policy == pb.POST_POLICY_MEMBERS
    assert await api.feed("club", "owner") == []
    assert await code_of(api.create_feed("owner", "club")) == "ALREADY_EXISTS"
    for method in "UpdateFeed", "DeleteFeed":
        assert await code_of(api.on_feed(method, "other", "club")) == "PERMISSION_DENIED"

    await api.on_feed("UpdateFeed", "owner", "club", post_policy="POST_POLICY_OWNER")
    kept = (await api.call("GetFeedInfo", feed_id="club")).feed
    emptied = (await api.on_feed("UpdateFeed", "owner", "club", payload=b"")).feed

    assert (kept.payload, kept.post_policy) == (b"\0a", pb.POST_POLICY_OWNER)
    assert (emptied.payload, emptied.create_time) == (b"", made.create_time)


async def test_a_feed_and_a_user_can_have_the_same_id(api):
    await api.create_feed("same", "same")
    await api.follow("of-user", "same")
    await api.join("same", "of-feed")
    await api.post("same", "post")
    await api.settle()

    assert (await api.scroll("of-user"), await api.scroll("of-feed")) == (["post"], [])
    assert await code_of(api.follow("reader", account_of("same"))) == "INVALID_ARGUMENT"


async def test_a_batch_can_create_a_feed_and_use_it(api):
    member = {"user_id": "member", "feed_id": "club"}
    post = {"author_id": "member", "text": "x", "feed_ids": ["club"]}
    reply = await api.call(
        "BatchWrite",
        requests=[
            {"follow": member},
            {"create_feed": {"owner_id": "owner", "feed_id": "club", "kind": "FEED_KIND_GROUP"}},
            {"follow": member},
            {"create_post": post | {"post_id": "early"}},
            {
                "approve_follow_request": {
                    "user_id": "owner",
                    "feed_id": "club",
                    "target_id": "member",
                }
            },
            {"create_post": post | {"post_id": "kept"}},
            {"unfollow": member},
            {"create_post": post | {"post_id": "late"}},
        ],
    )

    refused = "CANNOT_POST_TO_FEED"
    reasons = [result.error.reason for result in reply.results]
    assert reasons == ["FEED_NOT_FOUND", "", "", refused, "", "", "", refused]
    assert await api.feed("club", "owner") == ["kept"]


async def test_lists_of_feeds_leave_out_what_the_viewer_may_not_read(api):
    await one_of_each(api)
    await api.create_feed("owner", "open")

    assert await listed(api, "ListFeeds", "owner") == ["open", "collection", "list", "group"]
    assert await listed(api, "ListFeeds", "owner", kind="FEED_KIND_LIST") == ["list"]
    assert await listed(api, "ListFeeds", "owner", viewer_id="stranger") == ["open"]
    followed = ["#topic", "collection", "list", "group"]
    assert await listed(api, "ListFollowedFeeds", "member", viewer_id="author") == followed
    assert await listed(api, "ListFollowedFeeds", "member", viewer_id="stranger") == ["#topic"]
    await api.set_private("member")
    hidden = listed(api, "ListFollowedFeeds", "member", viewer_id="stranger")
    assert await code_of(hidden) == "PERMISSION_DENIED"


async def test_deleting_a_group_hides_what_was_only_for_it_before_any_job_runs(site):
    api = await site.start(run_workers=False)
    await api.create_feed("owner", "club", visibility="PRIVATE", payload=b"secret")
    await api.join("club", "author", "member")
    await api.post("author", "post", feed_ids=["club"])
    await api.reply("author", "post", "reply")
    await site.run_jobs(api)

    async def seen():
        readers = "member", "owner"
        by_id = [await api.can_get(it, reader) for it in ("post", "reply") for reader in readers]
        return await api.scroll("member"), set(by_id)

    assert await seen() == (["post"], {True})
    for _ in range(2):
        await api.on_feed("DeleteFeed", "owner", "club")
    assert await seen() == ([], {False})
    assert await code_of(api.feed("club", "owner")) == "NOT_FOUND"

    await site.run_jobs(api)
    await site.sql.execute("DELETE FROM fanfold.changed_accounts")
    later = await site.start()
    for post_id in "post", "reply":
        assert not await later.can_get(post_id, "owner") and await later.can_get(post_id, "author")
    assert await code_of(later.create_feed("other", "club")) == "ALREADY_EXISTS"
    left = "SELECT (SELECT payload FROM fanfold.feeds), (SELECT count(*) FROM fanfold.group_posts)"
    assert tuple(await site.sql.fetchrow(left)) == (b"", 0)


async def test_a_deleted_users_lists_collections_and_keywords_go_and_their_groups_stay(api, site):
    await one_of_each(api)
    await api.call("MuteKeyword", user_id="owner", keyword="secret")
    await api.post("owner", "own", labels=["secret"], mentioned_user_ids=["member"])
    for feed_id in "list", "collection":
        assert await api.feed(feed_id, "member") == ["post"]

    await api.call("DeleteUser", user_id="owner")

    for feed_id in "list", "collection":
        assert await code_of(api.feed(feed_id, "member")) == "NOT_FOUND"
    await api.settle()
    assert await api.feed("group", "member") == ["post"]
    assert await listed(api, "ListFollowedFeeds", "member") == ["#topic", "group"]
    left = """SELECT (SELECT count(*) FROM fanfold.collected_posts)
                   + (SELECT count(*) FROM fanfold.muted_keywords)
                   + (SELECT count(*) FROM fanfold.follows WHERE fanfold.is_feed(follower_id))
                   + (SELECT count(coalesce(labels, mentions)) FROM fanfold.posts)
                   + (SELECT count(*) FROM fanfold.feeds WHERE kind <> 'group' AND payload <> '')"""
    assert await site.sql.fetchval(left) == 0
    await api.on_feed("DeleteFeed", "owner", "group")
    assert await code_of(api.feed("group", "member")) == "NOT_FOUND"


async def test_a_warm_page_of_any_named_feed_makes_no_postgres_query(site):
    api = await site.start(post_lru_seconds=0, popular_seconds=3_600)
    feed_ids = await one_of_each(api)
    reads = [
        {"feed_id": feed_id, "viewer_id": "member", "order": order}
        for feed_id in feed_ids
        for order in ("FEED_ORDER_CHRONOLOGICAL", "FEED_ORDER_POPULAR")
    ]
    for read in reads:
        await api.call("GetFeed", **read)

    async def has_reactions():
        return await site.redis.exists(api.keys.reactions("member"))

    await eventually(has_reactions)
    async with site.tables_locked("follows, posts, hides, feeds, group_posts, collected_posts"):
        for read in reads:
            page = await api.call("GetFeed", timeout=10, **read)
            assert (ids(page), page.degraded) == (["post"], [])


@pytest.mark.parametrize("damage", [None, b"junk"])
async def test_any_key_of_a_feed_can_be_lost_or_damaged(api, site, damage):
    feed_ids = await one_of_each(api)
    await api.react("member", "post")
    await api.settle()

    async def read_all():
        orders = "FEED_ORDER_CHRONOLOGICAL", "FEED_ORDER_POPULAR"
        return [await api.feed(it, "member", order=order) for it in feed_ids for order in orders]

    assert await read_all() == [["post"]] * 8
    names = b"feed1", b"entries1", b"popular1", b"ranking1", b"{feed:"
    keys = [key for key in await site.redis.keys() if any(name in key for name in names)]
    assert len(keys) > 10 and min([await site.redis.ttl(key) for key in keys]) > 0
    for key in keys:
        await (site.redis.set(key, damage) if damage else site.redis.unlink(key))
    assert await read_all() == [["post"]] * 8


async def test_verify_finds_and_repairs_a_feeds_keys(api, site):
    for feed_id in await one_of_each(api):
        await api.feed(feed_id, "member")
    assert (await api.call("VerifyFeeds", user_ids=["member"])).difference_count == 0
    for feed_id in "group", "collection":
        await site.redis.set(api.keys.entries(feed_id), bytes(8))
    # This makes the list public.
    await site.redis.setrange(api.keys.feed("list"), 1, b"\0")
    await site.sql.execute("DELETE FROM fanfold.follows WHERE fanfold.is_feed(follower_id)")

    found = await api.call("VerifyFeeds", repair=True)

    parts = {(it.user_id, it.part) for it in found.differences}
    assert parts == {("owner", part) for part in ("group", "collection", "feed", "follows")}
    assert await api.feed("group", "member") == await api.feed("collection", "member") == ["post"]
    assert await code_of(api.feed("list", "stranger")) == "NOT_FOUND"


async def test_each_limit_has_a_refusal_that_states_it(site):
    api = await site.start(max_owned_feeds=2, max_list_authors=1, max_muted_keywords=1)
    await api.create_feed("owner", "list", "LIST")
    await api.create_feed("owner", "spare")
    await api.on_feed("AddToFeed", "owner", "list", author_id="ann")
    await api.call("MuteKeyword", user_id="owner", keyword="one")

    def many(count):
        return [f"#name-{n}" for n in range(count)]

    for call, code, limit in [
        (lambda: api.create_feed("owner", "third"), "FAILED_PRECONDITION", "2 feeds"),
        (
            lambda: api.on_feed("AddToFeed", "owner", "list", author_id="bob"),
            "FAILED_PRECONDITION",
            "1 authors",
        ),
        (
            lambda: api.call("MuteKeyword", user_id="owner", keyword="two"),
            "FAILED_PRECONDITION",
            "1 keywords",
        ),
        (lambda: api.post("ann", feed_ids=many(11)), "INVALID_ARGUMENT", "10 items"),
        (lambda: api.post("ann", labels=many(33)), "INVALID_ARGUMENT", "32 items"),
        (lambda: api.post("ann", labels=["x" * 65]), "INVALID_ARGUMENT", "64 bytes"),
        (lambda: api.post("ann", mentioned_user_ids=many(101)), "INVALID_ARGUMENT", "100 items"),
        (lambda: api.home("ann", filter={"labels": many(101)}), "INVALID_ARGUMENT", "100 items"),
        (
            lambda: api.create_feed("ann", "big", payload=bytes(8_193)),
            "INVALID_ARGUMENT",
            "8,192 bytes",
        ),
        (
            lambda: api.call("MuteKeyword", user_id="ann", keyword="x" * 257),
            "INVALID_ARGUMENT",
            "256 bytes",
        ),
    ]:
        error = await refusal(call())
        assert error.code().name == code and f"at most {limit}" in error.details()

    await api.post("ann", feed_ids=many(10), labels=many(32), mentioned_user_ids=many(100))
    await api.on_feed("AddToFeed", "owner", "list", author_id="ann")
    await api.call("MuteKeyword", user_id="owner", keyword="ONE")
    await api.on_feed("DeleteFeed", "owner", "spare")
    await api.create_feed("owner", "third")


async def test_a_bad_request_about_a_feed_is_refused_and_stores_nothing(api, site):
    await api.create_feed("owner", "list", "LIST")
    accounts = await site.sql.fetchval("SELECT count(*) FROM fanfold.users")

    for call, code in [
        (lambda: api.create_feed("owner", "#topic"), "INVALID_ARGUMENT"),
        (lambda: api.create_feed("owner", "new", "UNSPECIFIED"), "INVALID_ARGUMENT"),
        (
            lambda: api.call("CreateFeed", owner_id="owner", feed_id="new", kind=9),
            "INVALID_ARGUMENT",
        ),
        (lambda: api.feed("#"), "INVALID_ARGUMENT"),
        (lambda: api.feed("#" + "\ufdfa" * 20), "INVALID_ARGUMENT"),
        (lambda: api.feed("list", order="FEED_ORDER_RANKED"), "INVALID_ARGUMENT"),
        (lambda: api.on_feed("Follow", "new", "list", target_id="owner"), "INVALID_ARGUMENT"),
        (lambda: api.on_feed("AddToFeed", "owner", "list"), "INVALID_ARGUMENT"),
        (lambda: api.on_feed("AddToFeed", "owner", "list", post_id="post"), "FAILED_PRECONDITION"),
        (lambda: api.on_feed("AddToFeed", "new", "list", author_id="new"), "PERMISSION_DENIED"),
        (lambda: api.post("owner", feed_ids=["#new", "list"]), "FAILED_PRECONDITION"),
        (lambda: api.post("new", feed_ids=["#new", "unknown"]), "NOT_FOUND"),
        *[
            (lambda method=method: api.on_feed(method, "new", "unknown"), "NOT_FOUND")
            for method in ("Follow", "Unfollow", "Mute", "UpdateFeed", "DeleteFeed")
        ],
    ]:
        assert await code_of(call()) == code
    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.users") == accounts
