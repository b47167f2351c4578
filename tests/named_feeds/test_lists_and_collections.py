"""Lists of authors, and collections of posts."""

import asyncio

import pytest

from tests.support.site import code_of, ids, refusal


async def add(api, feed_id, *post_ids, owner="owner"):
    for post_id in post_ids:
        await api.on_feed("AddToFeed", owner, feed_id, post_id=post_id)


async def test_removing_one_of_a_lists_authors_leaves_the_others_posts(api):
    await api.make_famous("star")
    await api.create_feed("owner", "people", "LIST")
    assert await api.feed("people") == []
    await api.post("ann", "earlier")
    for author in "ann", "bob", "star":
        await api.on_feed("AddToFeed", "owner", "people", author_id=author)
        await api.post(author, author)
    await api.post("owner", "not-listed")
    await api.reply("bob", "not-listed", "reply")
    await api.settle()
    assert await api.feed("people", page_size=2) == ["reply", "star", "bob", "ann", "earlier"]

    await api.on_feed("RemoveFromFeed", "owner", "people", author_id="bob")

    assert await api.feed("people") == ["star", "ann", "earlier"]
    assert (await api.call("ListFeedAuthors", feed_id="people")).author_ids == ["star", "ann"]


async def test_a_list_is_no_follower_and_opens_no_private_account(api):
    await api.set_private("shy")
    await api.post("shy", "private")
    await api.post("open", "for-followers", audience="AUDIENCE_FOLLOWERS")
    await api.post("open", "public")
    await api.follow("friend", "shy", "open", approved=True)
    await api.create_feed("owner", "people", "LIST")
    for author in "shy", "open":
        await api.on_feed("AddToFeed", "owner", "people", author_id=author)
    await api.join("people", "subscriber")
    await api.settle()

    assert await api.feed("people", "owner") == await api.feed("people") == ["public"]
    assert await api.feed("people", "friend") == ["public", "for-followers", "private"]
    assert await api.scroll("owner") == await api.scroll("subscriber") == []
    followers = await api.call("ListFollowers", user_id="open")
    assert [it.user_id for it in followers.follows] == ["friend"]
    assert not (await api.call("ListFollows", user_id="subscriber")).follows


async def test_a_list_of_more_authors_than_a_record_holds_is_exact(site):
    api = await site.start(exact_follows=2, bloom_error_rate=0.5, timeline_cap=4)
    await api.create_feed("owner", "people", "LIST")
    authors = [f"author-{n}" for n in range(12)]
    await api.feed("people")
    for author in authors:
        await api.on_feed("AddToFeed", "owner", "people", author_id=author)
        await api.post(author, author)
    await api.settle()
    for author in authors[::2]:
        await api.on_feed("RemoveFromFeed", "owner", "people", author_id=author)

    for _ in "from Postgres", "from Redis":
        assert await api.feed("people", page_size=2) == authors[::-2]


async def test_a_collection_has_the_last_added_first_whatever_the_posts_ages(site):
    api = await site.start(outbox_cap=2)
    await api.create_feed("owner", "saved", "COLLECTION", "PRIVATE")
    await api.post("author", "ancient", create_time={"seconds": 1})
    old, middle, new = reversed(await api.post_many("author", 3))
    await add(api, "saved", new, old, "ancient", await api.repost("other", middle), new)

    assert await api.feed("saved", "owner", page_size=1) == [middle, "ancient", old, new]
    ranked = await api.feed("saved", "owner", order="FEED_ORDER_RANKED", page_size=3)
    assert sorted(ranked) == sorted([middle, "ancient", old, new])
    assert await code_of(api.feed("saved", "author")) == "NOT_FOUND"
    await api.on_feed("RemoveFromFeed", "owner", "saved", post_id=old)
    assert await api.feed("saved", "owner") == [middle, "ancient", new]


async def test_a_refresh_of_a_collection_gives_what_was_added_since(api):
    await api.create_feed("owner", "saved", "COLLECTION")
    await api.post("author", "back-dated", create_time={"seconds": 1_700_000_000})
    old, new = reversed(await api.post_many("author", 2))
    await add(api, "saved", new)
    first = await api.call("GetFeed", feed_id="saved")
    await add(api, "saved", old, "back-dated")

    second = await api.call("GetFeed", feed_id="saved", refresh_token=first.refresh_token)
    third = await api.call("GetFeed", feed_id="saved", refresh_token=second.refresh_token)
    assert (ids(first), ids(second), third.not_modified) == ([new], ["back-dated", old], True)


@pytest.mark.parametrize("order", ["FEED_ORDER_RANKED", "FEED_ORDER_POPULAR"])
@pytest.mark.parametrize("cached_entries", [1, 200])
async def test_a_removed_post_leaves_a_scroll_whose_order_is_fixed(site, order, cached_entries):
    api = await site.start(outbox_cap=cached_entries)
    await api.create_feed("owner", "saved", "COLLECTION")
    made = await api.post_many("author", 4)
    for post_id in made:
        await add(api, "saved", post_id)
        await api.react("fan", post_id)
    await api.settle()
    asked = {"order": order, "page_size": 1}
    first = await api.call("GetFeed", feed_id="saved", viewer_id="owner", **asked)
    removed, *kept = [it for it in made if it not in ids(first)]

    await api.on_feed("RemoveFromFeed", "owner", "saved", post_id=removed)

    going_on = await api.feed_pages("saved", "owner", first, **asked)
    anew = await api.feed("saved", "owner", **asked)
    assert sorted(ids(*going_on)) == sorted(anew) == sorted([*ids(first), *kept])


async def test_a_deleted_pin_is_gone_and_takes_up_no_room(site):
    api = await site.start(max_collection_posts=2)
    await api.create_feed("owner", "pins", "COLLECTION")
    first, second, third = await api.post_many("owner", 3)
    await add(api, "pins", first, second, second)
    full = await refusal(add(api, "pins", third))
    assert full.code().name == "FAILED_PRECONDITION" and "at most 2 posts" in full.details()

    await api.delete("owner", first)

    assert await api.feed("pins") == [second]
    await add(api, "pins", third)
    assert await api.feed("pins") == [third, second]


async def test_concurrent_adds_do_not_pass_the_limit(site):
    servers = [await site.start(max_collection_posts=3) for _ in range(2)]
    await servers[0].create_feed("owner", "pins", "COLLECTION")
    made = await servers[0].post_many("owner", 10)

    adds = [add(servers[at % 2], "pins", post_id) for at, post_id in enumerate(made)]
    outcomes = await asyncio.gather(*adds, return_exceptions=True)

    assert outcomes.count(None) == len(await servers[0].feed("pins")) == 3


async def test_a_public_collection_widens_no_audience(api):
    await api.follow("owner", "author")
    await api.post("author", "for-followers", audience="AUDIENCE_FOLLOWERS")
    await api.post("stranger", "unseen", audience="AUDIENCE_FOLLOWERS")
    await api.create_feed("owner", "favourites", "COLLECTION")
    await add(api, "favourites", "for-followers")
    await api.join("favourites", "subscriber")

    assert await api.feed("favourites", "owner") == ["for-followers"]
    assert await api.feed("favourites", "subscriber") == await api.feed("favourites") == []
    assert await code_of(add(api, "favourites", "unseen")) == "NOT_FOUND"


async def test_an_owners_mutes_hide_nothing_that_they_saved(api):
    await api.post("author", "saved", text="a spoiler")
    await api.create_feed("owner", "favourites", "COLLECTION")
    await add(api, "favourites", "saved")
    for user in "owner", "visitor":
        await api.call("MuteKeyword", user_id=user, keyword="spoiler")

    assert await api.feed("favourites", "owner") == ["saved"]
    assert await api.feed("favourites", "visitor") == []


async def test_a_block_with_the_owner_hides_their_lists_and_collections(api):
    for kind in "LIST", "COLLECTION", "GROUP":
        await api.create_feed("owner", kind, kind)
    await api.relate("Block", "owner", "pest")

    for kind in "LIST", "COLLECTION":
        assert await code_of(api.feed(kind, "pest")) == "NOT_FOUND"
        assert await code_of(api.call("GetFeedInfo", feed_id=kind, viewer_id="pest")) == "NOT_FOUND"
    assert await api.feed("GROUP", "pest") == []
    for kind in "LIST", "COLLECTION", "GROUP":
        assert await code_of(api.on_feed("Follow", "pest", kind)) == "PERMISSION_DENIED"
    await api.relate("Block", "critic", "owner")
    assert await code_of(api.on_feed("Follow", "critic", "LIST")) == "PERMISSION_DENIED"
    await api.on_feed("Follow", "critic", "GROUP")
    adding = api.on_feed("AddToFeed", "owner", "LIST", author_id="pest")
    assert await code_of(adding) == "PERMISSION_DENIED"
