import asyncio

import pytest

from tests.support.site import code_of, ids


def shown(page):
    return [(item.post.post_id, item.original.post_id, item.reposted_by) for item in page.items]


async def test_a_repost_of_an_old_post_ends_a_page_and_the_next_goes_on_from_the_repost(api):
    await api.follow("reader", "friend")
    await api.post("stranger", "old")
    between = await api.post_many("friend", 3)
    await api.repost("friend", "old", "repost")
    await api.post("friend", "newest")
    await api.settle()

    pages = await api.pages("reader", page_size=2)

    assert shown(pages[0]) == [("newest", "", []), ("repost", "old", ["friend"])]
    assert ids(*pages[1:]) == between


async def test_a_repost_goes_with_its_original_and_a_quote_stays_without_it(api):
    await api.follow("reader", "b")
    await api.post("a", "original")
    await api.post("b", "other")
    await api.post("b", "quote", repost_of_post_id="original")
    await api.repost("b", "original", "repost")
    await api.settle()
    assert [item.original.text for item in (await api.home("reader")).items] == ["text", "text", ""]

    await api.delete("a", "original")

    page = await api.home("reader", page_size=2)
    assert shown(page) == [("quote", "", []), ("other", "", [])] and not page.degraded
    assert page.items[0].post.repost_of_post_id == "original"
    assert not await api.can_get("repost")


@pytest.mark.parametrize("famous", [[], ["a"], ["b", "c"]])
async def test_one_copy_shows_as_reposts_are_undone_and_the_original_ends_in_its_place(api, famous):
    await api.make_famous(*famous)
    await api.follow("reader", "a", "b", "c", "d")
    await api.post("a", "original")
    await api.post("d", "later")
    await api.repost("c", "original", "by-c")
    await api.repost("b", "original", "by-b")
    await api.settle()
    assert shown(await api.home("reader")) == [("by-b", "original", ["b", "c"]), ("later", "", [])]
    assert await api.scroll("reader", page_size=1) == ["by-b", "later"]

    await api.delete("b", "by-b")
    assert shown(await api.home("reader")) == [("by-c", "original", ["c"]), ("later", "", [])]

    await api.call("UndoRepost", user_id="c", post_id="original")
    assert await api.scroll("reader", page_size=1) == ["later", "original"]
    assert (await api.counts("original")).reposts == 0


async def test_a_refresh_shows_no_second_copy_until_enough_other_reposts_have_shown(site):
    api = await site.start(repost_memory=2)
    await api.follow("reader", "b", "c", "d")
    await api.post_many("a", 3)
    token = (await api.home("reader")).refresh_token

    async def refresh_after(author, original):
        nonlocal token
        await api.repost(author, original, f"{author}:{original}")
        await api.settle()
        page = await api.home("reader", refresh_token=token)
        token = page.refresh_token
        return ids(page)

    assert await refresh_after("b", "a-0") == ["b:a-0"]
    assert await refresh_after("b", "a-1") == ["b:a-1"]
    assert await refresh_after("c", "a-0") == []
    assert await refresh_after("b", "a-2") == ["b:a-2"]
    assert await refresh_after("d", "a-0") == ["d:a-0"]


async def test_a_page_is_full_behind_many_reposts_of_one_post(api):
    await api.import_follows(("reader", f"fan{n}") for n in range(60))
    older = await api.post_many("fan0", 5)
    await api.post("a", "viral")
    await asyncio.gather(*(api.repost(f"fan{n}", "viral") for n in range(60)))
    await api.settle()

    page = await api.home("reader", page_size=4)

    assert len(set(page.items[0].reposted_by)) == 60 and ids(page)[1:] == older[:3]


async def test_a_user_has_one_repost_of_a_post_and_a_repost_stands_for_its_original(api):
    await api.post("a", "original")
    made = await asyncio.gather(*(api.repost("b", "original") for _ in range(4)))
    assert len(set(made)) == 1
    assert await code_of(api.repost("b", "original", "another")) == "ALREADY_EXISTS"

    await api.repost("c", made[0], "second-hand")
    await api.reply("d", made[0], "reply")
    await api.react("e", made[0])

    assert (await api.call("GetPost", post_id="second-hand")).original.post_id == "original"
    assert await api.replies("original") == await api.replies(made[0]) == ["reply"]
    counts = await api.counts("original")
    assert (counts.reposts, counts.replies, counts.reactions, counts.quotes) == (2, 1, 1, 0)


async def test_a_profile_collapses_nothing(api):
    await api.post("a", "original")
    await api.repost("a", "original", "again")

    assert await api.profile("a") == ["again", "original"]


async def test_a_retry_gets_its_repost_after_the_original_is_gone_and_undoes_no_later_one(api):
    await api.post("a", "original")
    request = {"author_id": "b", "repost_of_post_id": "original", "request_id": "1"}
    first = await api.call("CreatePost", **request)
    await api.call("UndoRepost", user_id="b", post_id="original", request_id="2")
    await api.repost("b", "original", "later")

    await api.call("UndoRepost", user_id="b", post_id="original", request_id="2")
    assert await api.profile("b") == ["later"]

    await api.delete("a", "original")
    first.post.deleted = True
    assert await api.call("CreatePost", **request) == first
    assert await code_of(api.repost("c", "original")) == "NOT_FOUND"


async def test_a_retry_of_a_call_that_found_the_repost_made_does_not_bring_it_back(api):
    await api.post("a", "original")
    await api.repost("b", "original", "repost")
    request = {"author_id": "b", "repost_of_post_id": "original", "request_id": "again"}
    found = await api.call("CreatePost", **request)
    await api.call("UndoRepost", user_id="b", post_id="original")

    found.post.deleted = True
    assert await api.call("CreatePost", **request) == found
    assert await api.profile("b") == [] and (await api.counts("original")).reposts == 0
    assert await code_of(api.post("b", request_id="again")) == "INVALID_ARGUMENT"


@pytest.mark.parametrize(
    ("method", "fields"),
    [("Block", {"target_id": "reader"}), ("UpdateUser", {"private": True}), ("DeleteUser", {})],
)
async def test_a_hidden_repost_does_not_stand_for_its_original(site, method, fields):
    api = await site.start(run_workers=False)
    await api.post("a", "original")
    await api.repost("b", "original", "repost")

    await api.call(method, user_id="b", **fields)

    for write in (api.reply, api.repost, api.react):
        assert await code_of(write("reader", "repost")) == "NOT_FOUND"
        await write("reader", "original")


async def test_a_page_stops_before_a_repost_whose_original_cannot_be_read(site):
    postgres = await site.proxy("postgres_url")
    api = await site.start(postgres_url=postgres.url, post_lru_seconds=0)
    await api.post("a", "original")
    await api.repost("reader", "original", "repost")
    await api.post("reader", "newest")
    await api.settle()
    assert await api.scroll("reader") == ["newest", "repost"]
    await site.redis.delete(api.keys.post(await site.position("original")))

    await postgres.cut()
    page = await api.home("reader")

    assert ids(page) == ["newest"] and page.degraded and page.next_page_token
