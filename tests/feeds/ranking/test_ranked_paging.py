"""A ranked scroll gives the posts that a chronological one gives, each once."""

import pytest

from fanfold.v1 import feed_pb2 as pb
from tests.support.ranking import RANKED, first_page, ranked_scroll, see
from tests.support.site import code_of, ids
from tests.support.waiting import eventually

AUTHORS = ["ann", "bob", "cy"]


async def network(site, rounds=20, **settings):
    api = await site.start(celebrity_threshold=3, **settings)
    await api.make_famous("cy")
    await api.follow("reader", *AUTHORS)
    posts = [await api.post(author, f"{author}{n}") for n in range(rounds) for author in AUTHORS]
    await api.settle()
    return api, posts[::-1]


async def test_scores_that_move_during_a_scroll_repeat_and_skip_nothing(site):
    api, posts = await network(site, rank_author_share=1)
    first = await api.home("reader", **RANKED)
    assert ids(first) == posts[:20]

    await see(api, "reader", *ids(first))
    await api.react("stranger", posts[-1])
    await api.post("ann", "news")
    assert (await first_page(api))[0] == posts[-1]

    other = await site.start()
    assert ids(*await other.pages("reader", first, **RANKED)) == posts


@pytest.mark.parametrize("page_size", [1, 4, 10, 11])
async def test_after_the_candidates_it_goes_on_by_age_past_the_cap_in_full_pages(site, page_size):
    api, posts = await network(
        site, rounds=10, rank_candidates=11, rank_author_share=1, timeline_cap=16
    )
    await api.react("stranger", posts[10])
    await api.react("stranger", posts[11])
    await api.settle()

    pages = await api.pages("reader", page_size=page_size, **RANKED)

    assert ids(*pages) == [posts[10], *posts[:10], *posts[11:]]
    assert {len(page.items) for page in pages[:-1]} == {page_size}


async def test_the_celebrities_that_were_left_out_catch_up_after_the_candidates(site):
    api = await site.start(celebrity_threshold=3, max_outboxes=1, rank_candidates=3)
    await api.make_famous("deferred", "star")
    await api.follow("reader", "deferred", "star")
    posts = [await api.post(who, f"{who}{n}") for n in range(4) for who in ("deferred", "star")]
    await api.settle()

    pages = await api.pages("reader", page_size=2, **RANKED)

    assert pages[0].deferred_outboxes == 1
    assert sorted(ids(*pages)) == sorted(posts) and ids(*pages)[:3] == ["star3", "star2", "star1"]
    caught_up = [item.post.post_id for page in pages for item in page.items if item.catch_up]
    assert caught_up[:2] == ["deferred3", "deferred2"] and "star1" not in caught_up


@pytest.mark.parametrize("exact_follows", [256, 0], ids=["exact", "bloom"])
@pytest.mark.parametrize("how", ["Unfollow", "Mute", "Block"])
async def test_each_page_is_filtered_again(site, how, exact_follows):
    api, posts = await network(site, rounds=6, exact_follows=exact_follows, bloom_error_rate=0.9)
    first = await api.home("reader", page_size=3, **RANKED)

    await api.relate(how, "reader", "ann")
    await api.delete("bob", "bob0")
    rest = (await api.pages("reader", first, page_size=3, **RANKED))[1:]

    assert ids(*rest) == [it for it in posts[3:] if "ann" not in it and it != "bob0"]
    assert [len(page.items) for page in rest] == [3, 3, 3]


@pytest.mark.parametrize("best", ["ann", "bob"])
async def test_a_reposted_post_shows_once_whichever_copy_ranks_best(site, best):
    api = await site.start()
    await api.follow("reader", *AUTHORS)
    await api.relate("UpdateFollow", "reader", best, close_friend=True)
    await api.post("ann", "by ann")
    await api.repost("bob", "by ann", "by bob")
    await api.repost("cy", "by ann")

    assert await ranked_scroll(api, page_size=1) == [f"by {best}"]
    (item,) = (await api.home("reader", **RANKED)).items
    assert item.reposted_by == {"ann": [], "bob": ["bob", "cy"]}[best]


async def test_reposted_by_names_those_whose_reposts_rank_under_the_original(site):
    api = await site.start()
    await api.follow("reader", *AUTHORS)
    for author, affinity in (("bob", 9), ("ann", 3)):
        await api.relate("UpdateFollow", "reader", author, affinity=affinity)
    await api.post("ann", "by ann")
    for author in ("bob", "cy"):
        await api.repost(author, "by ann")
    await api.settle()

    (item,) = (await api.home("reader", **RANKED)).items

    assert item.reposted_by == ["bob", "cy"]


@pytest.mark.parametrize("exact_follows", [256, 0], ids=["exact", "bloom"])
@pytest.mark.parametrize("change", [("Unfollow", "ann"), ("Unfollow", "cy"), ("Mute", "cy")])
async def test_a_repost_is_not_skipped_for_an_original_that_is_filtered_out(
    site, change, exact_follows
):
    api = await site.start(exact_follows=exact_follows, bloom_error_rate=0.9)
    await api.follow("reader", *AUTHORS)
    for author, affinity in (("cy", 99), ("ann", 9)):
        await api.relate("UpdateFollow", "reader", author, affinity=affinity)
    await api.reply("ann", await api.post("cy", "question"), "answer")
    await api.repost("bob", "answer", "repost")
    assert await ranked_scroll(api, page_size=1) == ["question", "answer"]
    first = await api.home("reader", page_size=1, **RANKED)

    how, target = change
    await api.relate(how, "reader", target)

    # A mute also reaches the repost of a reply.
    rest = [] if how == "Mute" else ["repost"]
    assert ids(*await api.pages("reader", first, page_size=1, **RANKED)) == ["question", *rest]


@pytest.mark.parametrize("loss", ["expiry", "flush", "newer scrolls"])
async def test_a_scroll_whose_order_is_gone_starts_again_by_age_and_says_so(site, loss):
    lifetime = 0.05 if loss == "expiry" else 300
    api, posts = await network(site, rounds=3, ranked_scroll_seconds=lifetime)
    await api.react("stranger", posts[-1])
    await api.settle()
    first = await api.home("reader", page_size=2, **RANKED)
    if loss == "flush":
        await site.redis.flushall()
    elif loss == "newer scrolls":
        for _ in range(8):
            await api.home("reader", page_size=2, **RANKED)
    else:

        async def has_expired():
            return not await site.redis.exists(api.keys.orders("reader"))

        await eventually(has_expired)

    rest = (await api.pages("reader", first, page_size=2, **RANKED))[1:]

    assert ids(*rest) == posts
    assert all(page.may_repeat for page in rest) and not first.may_repeat
    assert {tuple(page.degraded) for page in rest} == {(pb.DEGRADED_REASON_RANKING_EXPIRED,)}


async def test_a_scroll_in_use_outlasts_newer_ones(site):
    api, posts = await network(site, rounds=4)
    pages = [await api.home("reader", page_size=1, **RANKED)]
    while token := pages[-1].next_page_token:
        await api.home("reader", page_size=1, **RANKED)
        pages.append(await api.home("reader", page_size=1, page_token=token, **RANKED))

    assert ids(*pages) == posts


async def test_without_redis_the_scroll_is_by_age_and_says_so(site):
    redis = await site.proxy("redis_url")
    api, posts = await network(site, rounds=2, redis_url=redis.url)
    await redis.cut()

    pages = await api.pages("reader", page_size=4, **RANKED)

    assert ids(*pages) == posts
    assert all(pb.DEGRADED_REASON_RANKING_UNAVAILABLE in page.degraded for page in pages)


async def test_a_ranked_refresh_is_a_chronological_ones_posts_ranked(site):
    api, _ = await network(site, rounds=2)
    token = (await api.home("reader", **RANKED)).refresh_token
    unchanged = await api.home("reader", refresh_token=token, **RANKED)
    assert unchanged.not_modified and not unchanged.items and not unchanged.next_page_token

    news = [await api.post(author) for author in AUTHORS]
    await api.react("stranger", news[0])
    await api.settle()
    pages = await api.pages("reader", refresh_token=token, page_size=2, **RANKED)

    assert ids(*pages) == [news[0], news[2], news[1]] and not pages[0].not_modified
    assert (await api.home("reader", refresh_token=pages[-1].refresh_token)).not_modified


async def test_a_page_token_serves_only_its_own_kind_of_request(site):
    api, _ = await network(site, rounds=1)
    kinds = [{}, RANKED, {**RANKED, "explain": True}]
    for kind in kinds:
        token = (await api.home("reader", page_size=1, **kind)).next_page_token
        for other in (other for other in kinds if other is not kind):
            read = api.home("reader", page_token=token, **other)
            assert await code_of(read) == "INVALID_ARGUMENT"


@pytest.mark.parametrize("cap", [800, 16], ids=["cached", "past the cap"])
@pytest.mark.parametrize("threshold", [1_000, 1], ids=["pushed", "pulled"])
async def test_five_friends_are_on_the_first_page_behind_a_flood(site, cap, threshold):
    api = await site.start(
        rank_candidates=12, timeline_cap=cap, outbox_cap=cap, celebrity_threshold=threshold
    )
    friends = [f"friend{n}" for n in range(5)]
    await api.follow("reader", "loud", *friends)
    for friend in friends:
        await api.post(friend, friend)
    flood = await api.post_many("loud", 30)

    scroll = await ranked_scroll(api, page_size=6)

    assert scroll == [flood[0], *friends[::-1], *flood[1:]]


async def test_an_unknown_reader_has_an_empty_ranked_feed_in_a_batch_too(site):
    api, posts = await network(site, rounds=1)
    requests = [{"user_id": user_id, **RANKED} for user_id in ("nobody", "reader")]

    empty, full = (await api.call("BatchGetHomeFeeds", requests=requests)).results

    assert not (empty.feed.items or empty.feed.next_page_token or empty.feed.degraded)
    assert ids(full.feed) == posts and not full.feed.next_page_token
