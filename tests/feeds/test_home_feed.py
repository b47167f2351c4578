"""Paging a chronological feed: complete, once, in order."""

import itertools

import pytest

from tests.support.site import ids
from tests.support.waiting import eventually


async def test_pushed_pulled_and_own_posts_merge_newest_first(api):
    await api.make_famous("star")
    await api.follow("reader", "friend", "star")
    await api.home("reader")
    for number, author in enumerate(["friend", "star", "reader", "stranger", "star", "friend"]):
        await api.post(author, f"p{number}", text=f"by {author}")
    await api.settle()

    page = await api.home("reader")

    assert ids(page) == ["p5", "p4", "p2", "p1", "p0"]
    assert all(item.post.text == f"by {item.post.author_id}" for item in page.items)
    assert not (page.next_page_token or page.degraded or page.deferred_outboxes)


async def test_an_unknown_reader_has_an_empty_feed_and_is_not_created(api, site):
    page = await api.home("nobody")

    assert not (page.items or page.next_page_token or page.degraded)
    assert page.refresh_token
    assert await site.number("nobody") is None


async def test_a_reader_who_read_before_existing_sees_their_first_post(api):
    await api.home("newcomer")
    await api.profile("newcomer")

    await api.post("newcomer", "first")

    assert await api.scroll("newcomer") == await api.profile("newcomer") == ["first"]


@pytest.mark.parametrize(("posts", "sizes"), [(1, [1]), (20, [10, 10]), (25, [10, 10, 5])])
async def test_the_last_page_says_that_it_is_the_last(api, posts, sizes):
    await api.post_many("reader", posts)

    assert [len(page.items) for page in await api.pages("reader", page_size=10)] == sizes


async def test_page_size_defaults_to_20_and_stops_at_100(api):
    await api.post_many("reader", 105)

    assert len((await api.home("reader")).items) == 20
    assert len((await api.home("reader", page_size=5_000)).items) == 100


@pytest.mark.parametrize("page_size", [1, 7, 100])
async def test_paging_goes_past_the_caps_into_postgres(site, page_size):
    api = await site.start(celebrity_threshold=3, timeline_cap=8, outbox_cap=5)
    await api.make_famous("star")
    await api.follow("reader", "friend", "star")
    await api.home("reader")
    for author in itertools.islice(itertools.cycle(["friend", "star", "friend", "reader"]), 60):
        await api.post(author)
    await api.settle()

    assert await api.scroll("reader", page_size=page_size) == await site.expected_feed("reader")
    assert len(await site.expected_feed("reader")) == 60
    assert len(await api.timeline("reader")) <= 8


async def test_posts_made_during_a_scroll_do_not_disturb_it(api):
    old = await api.post_many("reader", 6)
    first = await api.home("reader", page_size=2)

    await api.post_many("reader", 3, prefix="new")

    assert ids(*await api.pages("reader", first, page_size=2)) == old


async def test_a_scroll_goes_on_through_another_server_and_a_restart(site):
    async with site.serving() as api:
        posts = await api.post_many("reader", 5)
        first = await api.home("reader", page_size=2)

    api = await site.start()

    assert ids(*await api.pages("reader", first, page_size=2)) == posts


async def test_own_posts_show_on_every_server_before_any_job_runs(site):
    writer = await site.start(celebrity_threshold=3, run_workers=False, outbox_cache_seconds=60)
    other = await site.start(celebrity_threshold=3, run_workers=False, outbox_cache_seconds=60)
    await writer.make_famous("star")
    for author in ("star", "friend"):
        await other.home(author)
        await other.profile(author, viewer_id=author)

        await writer.post(author, f"by-{author}")

        assert await other.scroll(author) == [f"by-{author}"]
        assert await other.profile(author, viewer_id=author) == [f"by-{author}"]


async def test_a_follow_backfills_both_routes_into_their_places(api):
    await api.follow("reader", "friend")
    await api.post("rising", "pushed")
    await api.post("friend", "between")
    await api.make_famous("rising")
    await api.post("rising", "pulled")
    await api.settle()
    assert await api.scroll("reader") == ["between"]

    await api.follow("reader", "rising")
    await api.settle()

    assert await api.scroll("reader") == ["pulled", "between", "pushed"]


async def test_a_backfill_larger_than_the_cap_leaves_no_hole(site):
    api = await site.start(timeline_cap=4)
    await api.follow("reader", "quiet")
    oldest = await api.post_many("quiet", 1)
    newer = await api.post_many("busy", 10)
    await api.home("reader")

    await api.follow("reader", "busy")
    await api.settle()

    assert await api.scroll("reader", page_size=3) == newer + oldest


async def test_an_unfollow_holds_at_once_on_every_server_and_touches_no_timeline(site, api):
    other = await site.start(celebrity_threshold=3)
    await api.make_famous("star")
    await api.follow("reader", "friend", "star", "kept")
    for author in ("friend", "star", "kept"):
        await api.post(author, author)
    await other.settle()
    assert await other.scroll("reader") == ["kept", "star", "friend"]
    before = await api.timeline("reader")

    await api.unfollow("reader", "friend")
    await api.unfollow("reader", "star")

    assert await other.scroll("reader") == ["kept"]
    await api.settle()
    assert await api.timeline("reader") == before


async def test_a_deleted_post_goes_at_once_here_and_after_the_lru_elsewhere(site, api):
    other = await site.start(post_lru_seconds=0.05)
    await api.follow("reader", "friend")
    posts = await api.post_many("friend", 3)
    await api.settle()
    assert await api.scroll("reader") == await other.scroll("reader") == posts

    await api.delete("friend", posts.pop(1))

    async def gone_elsewhere():
        return await other.scroll("reader") == posts

    assert await api.scroll("reader") == await api.profile("friend") == posts
    await eventually(gone_elsewhere)
    assert len(await api.timeline("reader")) == 3


@pytest.mark.parametrize("exact_follows", [256, 0])
async def test_a_page_is_full_behind_a_whole_timeline_of_dead_entries(site, exact_follows):
    api = await site.start(timeline_cap=200, exact_follows=exact_follows)
    await api.follow("reader", "friend", "flood")
    posts = await api.post_many("friend", 25)
    await api.post_many("flood", 210)
    await api.settle()
    await api.home("reader")

    await api.unfollow("reader", "flood")

    assert ids(await api.home("reader")) == posts[:20]

    async def rebuilt():
        return len(await api.timeline("reader") or ()) == 25

    await eventually(rebuilt)


async def test_an_outbox_and_a_profile_of_dead_entries_are_filled_again(site):
    api = await site.start(celebrity_threshold=1, outbox_cap=4)
    await api.follow("reader", "star")
    posts = await api.post_many("star", 8)
    await api.settle()
    assert await api.scroll("reader") == await api.profile("star") == posts
    for post_id in posts[:4]:
        await api.delete("star", post_id)

    assert await api.scroll("reader") == await api.profile("star") == posts[4:]

    async def both_dropped():
        outbox = api.keys.outbox(await site.number("star"))
        return not await site.redis.exists(outbox, api.keys.profile("star"))

    await eventually(both_dropped)


async def test_an_import_reaches_live_readers(api):
    posts = await api.post_many("friend", 2)
    assert await api.scroll("reader") == []

    reply = await api.import_follows([("reader", "friend")] * 2 + [("reader", "reader")])

    assert (reply.loaded, reply.duplicates, reply.refused[0].reason) == (1, 1, "SAME_USER")
    assert await api.scroll("reader") == posts
    assert (await api.import_follows([("reader", "friend")])).duplicates == 1
    assert (await api.import_follows([])).loaded == 0


@pytest.mark.parametrize("page_size", [1, 3, 50])
async def test_a_profile_holds_both_routes_and_pages_past_its_cap(site, page_size):
    api = await site.start(celebrity_threshold=3, outbox_cap=4)
    await api.profile("rising")
    pushed = await api.post_many("rising", 5, prefix="pushed")
    await api.make_famous("rising")
    pulled = await api.post_many("rising", 5, prefix="pulled")
    await api.post("other")

    assert await api.profile("rising", page_size=page_size) == pulled + pushed
    assert await api.profile("nobody") == []
