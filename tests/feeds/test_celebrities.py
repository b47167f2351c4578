"""The pulled route: outboxes, the 30 that a read may fetch, and the catching up of the rest."""

import asyncio

import pytest

from tests.support.site import assert_in_order_but_for_catch_up, ids


def outboxes_fetched(commands):
    return [
        word for command in commands if command[0] == "MGET" for word in command if "outbox" in word
    ]


async def test_a_celebritys_post_writes_to_no_followers_timeline(site, api):
    fans = ["fan-0", "fan-1", "fan-2"]
    await api.make_famous("star")
    await api.make_famous("almost", fans=2)
    await api.settle()
    for fan in fans:
        await api.home(fan)

    async with site.redis_commands() as commands:
        await api.post("star", "pulled")
        await api.settle()

    assert not [command for command in commands if any("{fan-" in word for word in command)]
    assert not [command for command in commands if command[0] == "SETRANGE"]
    await api.post("almost", "pushed")
    await api.settle()
    assert [len(await api.timeline(fan)) for fan in fans] == [1, 1, 0]
    assert await api.scroll("fan-0") == ["pushed", "pulled"]


async def test_a_promotion_costs_no_write_to_a_followers_keys(site, api):
    await api.make_famous("star")
    await api.settle()
    await api.home("fan-0")
    record = await site.redis.get(api.keys.viewer("fan-0"))

    await api.post("star", "first-pulled")
    await api.settle()

    assert await api.scroll("fan-0") == ["first-pulled"]
    assert await site.redis.get(api.keys.viewer("fan-0")) == record


@pytest.fixture
async def few_outboxes(site):
    return await site.start(celebrity_threshold=1, max_outboxes=2)


async def test_the_first_page_reads_by_affinity_and_then_by_the_newer_follow(site, few_outboxes):
    api = few_outboxes
    await api.follow("reader", "loved", "older", "newer")
    await site.sql.execute(
        "UPDATE fanfold.follows SET affinity = 1 WHERE followee = $1", await site.number("loved")
    )
    await api.home("reader")
    for author in ("loved", "newer", "older"):
        await api.post(author, author)
    await api.settle()

    first, second = await api.pages("reader")

    assert (ids(first), first.deferred_outboxes) == (["newer", "loved"], 1)
    assert [(item.post.post_id, item.catch_up) for item in second.items] == [("older", True)]
    assert not (first.degraded or second.deferred_outboxes)


async def test_only_deferred_posts_newer_than_the_scroll_are_marked(few_outboxes):
    api = few_outboxes
    await api.follow("reader", "deferred", "a", "b")
    for post_id in ["deferred-old", "a-1", "deferred-new", "b-1"]:
        await api.post(post_id.split("-")[0], post_id)
    await api.settle()

    _, second = await api.pages("reader")

    marks = [(item.post.post_id, item.catch_up) for item in second.items]
    assert marks == [("deferred-new", True), ("deferred-old", False)]


async def test_a_scroll_keeps_its_outboxes_when_affinities_change(site, few_outboxes):
    api = few_outboxes
    stars = [f"star{n}" for n in range(5)]
    await api.follow("reader", *stars)
    for author in stars * 4:
        await api.post(author)
    await api.settle()
    first = await api.home("reader", page_size=3)

    await site.sql.execute("UPDATE fanfold.follows SET affinity = -followee")
    await site.redis.delete(api.keys.viewer("reader"))

    pages = await api.pages("reader", first, page_size=3)
    assert_in_order_but_for_catch_up(pages, await site.expected_feed("reader"))


async def test_a_scroll_outlives_its_overflow_and_the_caps(site):
    api = await site.start(celebrity_threshold=1, max_outboxes=2, timeline_cap=4, outbox_cap=3)
    stars = [f"star{n}" for n in range(7)]
    await api.follow("reader", *stars)
    for author in [*stars, "reader"] * 5:
        await api.post(author)
    await api.settle()

    pages = [await api.home("reader", page_size=3)]
    while token := pages[-1].next_page_token:
        for key in await site.redis.keys("*fold*"):
            await site.redis.delete(key)
        pages.append(await api.home("reader", page_size=3, page_token=token))

    assert_in_order_but_for_catch_up(pages, await site.expected_feed("reader"))


@pytest.mark.extended
async def test_a_reader_of_5000_accounts_gets_every_post_once_from_30_outboxes_a_read(site):
    api = await site.start(celebrity_threshold=3, outbox_cache_seconds=0)
    stars = [f"star{n}" for n in range(200)]
    friends = [f"friend{n}" for n in range(4_800)]
    await api.make_famous(*stars)
    await api.import_follows(("reader", author) for author in [*stars, *friends])
    await api.settle()
    await api.home("reader")
    authors = [*stars, *friends[::5], *stars]
    for start in range(0, len(authors), 20):
        await asyncio.gather(*map(api.post, authors[start : start + 20]))
    await api.settle()

    pages, fetches = [], []
    while not pages or pages[-1].next_page_token:
        token = pages[-1].next_page_token if pages else ""
        async with site.redis_commands() as commands:
            pages.append(await api.home("reader", page_size=100, page_token=token))
        fetches.append([len(outboxes_fetched([command])) for command in commands])

    expected = await site.expected_feed("reader")
    assert len(expected) == len(authors)
    assert_in_order_but_for_catch_up(pages, expected)
    assert pages[0].deferred_outboxes == 170
    # The second page also merges the other 170 into the overflow, at most 30 at a time.
    assert [sum(counts) for counts in fetches] == [30, 30 + 170] + [30] * (len(pages) - 2)
    assert max(fetches[1]) == 30
