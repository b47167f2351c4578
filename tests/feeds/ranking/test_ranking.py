"""The first stage. In each test of a signal, that signal alone overturns the order by age."""

import pytest

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.timelines.segments import floor_of
from tests.support.ranking import RANKED, first_page, see
from tests.support.site import ids, refusal
from tests.support.waiting import eventually

HOUR = 3_600_000 << 20


@pytest.fixture
async def api(site):
    return await two_posts(await site.start(celebrity_threshold=3))


async def two_posts(api):
    await api.follow("reader", "ann", "bob")
    await api.post("ann", "older")
    await api.post("bob", "newer")
    assert await first_page(api) == ["newer", "older"]
    return api


async def backdate(site, api, post_id, hours):
    await api.settle()
    move = "UPDATE fanfold.posts SET position = position - $2 WHERE post_id = $1"
    await site.sql.execute(move, post_id, int(hours * HOUR))
    await site.redis.flushall()


async def explanations(api, reader="reader"):
    await api.settle()
    page = await api.home(reader, explain=True, **RANKED)
    return {item.post.post_id: item.explanation for item in page.items}


@pytest.mark.parametrize("how", ["react", "reply", "repost"])
async def test_engagement_alone_lifts_a_post(api, how):
    await getattr(api, how)("stranger", "older")

    assert await first_page(api) == ["older", "newer"]


async def test_taking_engagement_back_restores_the_order(api):
    await api.react("stranger", "older")
    await api.react("stranger", "older", kind="wow")
    await api.call("Unreact", user_id="stranger", post_id="older")
    await api.delete("stranger", await api.reply("stranger", "older"))

    assert await first_page(api) == ["newer", "older"]


@pytest.mark.parametrize(("hours", "order"), [(2.9, ["older", "newer"]), (3.1, ["newer", "older"])])
async def test_age_alone_outweighs_a_doubling_of_affinity_at_half_a_half_life(
    site, api, hours, order
):
    await api.relate("UpdateFollow", "reader", "ann", affinity=1)
    await backdate(site, api, "older", hours)

    assert await first_page(api) == order


async def test_the_first_hours_engagement_counts_most(site):
    api = await two_posts(await site.start(rank_half_life_hours=1000))
    await backdate(site, api, "older", 0.99)
    await backdate(site, api, "newer", 1.01)
    await api.post("bob", "newest")
    for post_id in ("older", "newer"):
        await api.react("stranger", post_id)
    await api.react("another", "newer")

    assert await first_page(api) == ["older", "newer", "newest"]
    points = await explanations(api)
    assert points["older"].engagement == pytest.approx(0.5)
    assert 2 ** (2 * points["newer"].engagement) == pytest.approx(1 + 2 * 0.25)


async def test_earned_affinity_alone_lifts_an_authors_other_posts(site):
    api = await site.start(rank_engagement_weight=0)
    await api.post("ann", "liked")
    await api.follow("reader", "ann", "bob")
    await api.post("ann", "older")
    await api.post("bob", "newer")
    assert await first_page(api) == ["newer", "older", "liked"]

    await api.react("reader", "liked")

    assert await first_page(api) == ["older", "liked", "newer"]


@pytest.mark.parametrize(
    ("target", "change"),
    [("ann", {"affinity": 0.5}), ("bob", {"affinity": -0.5}), ("ann", {"close_friend": True})],
)
async def test_the_apps_affinity_or_a_close_friend_alone_changes_the_order(api, target, change):
    await api.relate("UpdateFollow", "reader", target, **change)

    assert ids(await api.home("reader", **RANKED)) == ["older", "newer"]


async def test_having_seen_a_post_alone_demotes_it_at_once_on_every_server_for_that_reader(
    site, api
):
    other = await site.start()
    await api.follow("neighbour", "ann", "bob")
    assert await first_page(other) == ["newer", "older"]

    await see(api, "reader", "newer")

    assert ids(await other.home("reader", **RANKED)) == ["older", "newer"]
    assert await first_page(other, "neighbour") == ["newer", "older"]
    await site.redis.flushall()
    assert await first_page(other) == ["older", "newer"]


async def test_a_repost_has_its_originals_engagement_and_is_seen_with_it(site):
    api = await site.start()
    await api.follow("reader", "ann", "bob")
    await api.post("stranger", "original")
    await api.repost("ann", "original", "repost")
    await api.post("bob", "newer")
    assert await first_page(api) == ["repost", "newer"]

    await see(api, "reader", "original")

    assert await first_page(api) == ["newer", "repost"]


async def test_seen_reposts_do_not_crowd_an_unseen_post_off_the_page(site):
    api = await site.start(rank_author_share=1)
    await api.follow("reader", "ann")
    await api.post("ann", "unseen")
    originals = await api.post_many("stranger", 2)
    reposts = [await api.repost("ann", original) for original in originals]

    await see(api, "reader", *reposts, *originals)
    await see(api, "reader", *originals)

    assert await first_page(api, page_size=2) == ["unseen", reposts[-1]]


async def test_weights_are_settings(site, api):
    await api.react("stranger", "older")
    await api.relate("UpdateFollow", "reader", "ann", affinity=9, close_friend=True)
    await see(api, "reader", "newer")
    names = ["engagement_weight", "affinity_weight", "close_friend_boost", "seen_penalty"]
    flat = await site.start(**{f"rank_{name}": 0 for name in names})

    assert await first_page(flat) == ["newer", "older"]


async def test_no_author_floods_a_page_while_others_have_posts(site):
    api = await site.start()
    friends = [f"friend{n}" for n in range(17)]
    await api.follow("reader", "loud", *friends)
    for friend in friends * 2:
        await api.post(friend)
    await api.post_many("loud", 30)
    await api.settle()

    pages = await api.pages("reader", explain=True, **RANKED)

    by_loud = [[item.post.author_id for item in page.items].count("loud") for page in pages]
    assert by_loud == [3, 3, 20, 4]
    assert [it.explanation.put_off for it in pages[1].items[:4]] == [True, True, True, False]


async def test_authors_who_are_too_few_to_keep_to_their_share_divide_a_page_evenly(site):
    api = await site.start()
    await api.follow("reader", "ann", "loud")
    await api.post_many("ann", 10)
    await api.post_many("loud", 10)

    assert sum("loud" in post_id for post_id in await first_page(api, page_size=10)) == 5


async def test_each_item_explains_its_score_and_its_source(site):
    api = await site.start(celebrity_threshold=3, rank_candidates=4, rank_shortlist=3)
    await api.make_famous("star")
    await api.follow("reader", "ann", "star")
    await api.relate("UpdateFollow", "reader", "ann", affinity=3, close_friend=True)
    for author, post_id in [("ann", "old"), ("reader", "own"), ("star", "seen"), ("star", "star")]:
        await api.post(author, post_id)
    await api.post("ann", "best")
    await api.reply("stranger", "best")
    await see(api, "reader", "seen")
    await api.settle()

    pages = await api.pages("reader", page_size=1, explain=True, **RANKED)

    assert ids(*pages) == ["best", "star", "own", "seen", "old"]
    best, star, own, seen, old = (page.items[0].explanation for page in pages)
    assert (best.engagement, best.affinity, best.close_friend, best.seen) == (1, 1, 2, 0)
    assert -0.01 < best.recency <= 0 and best.score == pytest.approx(4 + best.recency)
    assert (best.source, star.source, own.source) == (
        pb.ITEM_SOURCE_PUSHED,
        pb.ITEM_SOURCE_PULLED,
        pb.ITEM_SOURCE_OWN,
    )
    assert (own.stage, seen.stage, seen.seen) == (
        pb.RANKING_STAGE_SHORTLIST,
        pb.RANKING_STAGE_CANDIDATE,
        -4,
    )
    assert old == pb.Explanation(source=pb.ITEM_SOURCE_PUSHED, stage=pb.RANKING_STAGE_CHRONOLOGICAL)
    assert not (await api.home("reader", **RANKED)).items[0].HasField("explanation")


async def test_only_a_ranked_feed_is_explained(api):
    assert "explain" in (await refusal(api.home("reader", explain=True))).details()


async def test_a_warm_ranked_read_makes_no_postgres_query(site, api):
    await api.react("reader", "older")
    await see(api, "reader", "newer")
    await first_page(api)

    async with site.tables_locked("follows, posts, hides, reactions, impressions"):
        pages = await api.pages("reader", page_size=1, timeout=5, **RANKED)

    assert ids(*pages) == ["older", "newer"] and not any(page.degraded for page in pages)


@pytest.mark.parametrize(
    ("how", "settings"),
    [
        ("Mute", {}),
        ("Unfollow", {"exact_follows": 0}),
        ("Unfollow", {"timeline_cap": 12}),
    ],
    ids=["past the window", "behind a Bloom filter", "past the cap"],
)
async def test_posts_behind_a_flood_that_the_reader_has_shut_out_are_ranked(site, how, settings):
    api = await two_posts(await site.start(rank_candidates=6, **settings))
    await api.follow("reader", "loud")
    await api.post_many("loud", 12)
    await api.react("stranger", "older")
    await api.settle()

    await api.relate(how, "reader", "loud")

    assert await first_page(api, page_size=2) == ["older", "newer"]

    async def is_cached():
        segment = await api.parts.caches.timelines.peek("reader")
        return segment and floor_of(segment) == 0

    await eventually(is_cached)
